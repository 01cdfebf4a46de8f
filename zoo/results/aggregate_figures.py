"""The figures that compare methods over all envs at once."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from zoo.results.aggregates import Aggregate, Suite, sample_efficiency
from zoo.results.comparison import Comparison, count_text
from zoo.results.figure_parts import Drawing, as_percentages, count_along_x, draw_band, wrapped
from zoo.results.statistics import performance_profile
from zoo.results.style import GREY, line_style

_THRESHOLDS = 201


def intervals(rows: list[Aggregate], suite: Suite, methods: list[str], drawing: Drawing) -> Figure:
    names = list(dict.fromkeys(row.statistic for row in rows))
    labels = [wrapped(_label_with_count(suite, method), 34) for method in suite.by_method]
    width = 1.8 * len(names) + min(max(map(len, labels)), 34) / 14
    figure = drawing.figure(width, 1.1 + 0.36 * len(labels))
    panels = figure.subplots(1, len(names), sharey=True)
    for name, panel in zip(names, panels, strict=True):
        panel.set_title(name)
        panel.xaxis.set_major_locator(MaxNLocator(3))
        _draw_intervals(panel, [row for row in rows if row.statistic == name], labels, methods)
    caption = f"{suite.quantity} on {_envs(suite)}, with {drawing.interval}s"
    figure.supxlabel(wrapped(caption, 90))
    return figure


def improvement(rows: list[Aggregate], comparison: Comparison, drawing: Drawing) -> Figure:
    def counted(method: str | None) -> str:
        sets = [seeds.completed().series for seeds in comparison.drawn if seeds.method == method]
        return wrapped(f"{method} ({count_text(sets)})", 34)

    ours, theirs = [counted(row.method) for row in rows], [counted(row.against) for row in rows]
    margins = sum(min(max(map(len, side)), 34) for side in (ours, theirs)) / 14
    figure = drawing.figure(3.8 + margins, 1.1 + 0.36 * len(rows))
    panel = figure.add_subplot()
    _draw_intervals(panel, rows, ours, comparison.methods)
    panel.axvline(0.5, color=GREY, linestyle="--", linewidth=1)
    panel.set(xlim=(-0.02, 1.02), ylabel="Method X", title="Probability of improvement")
    panel.set_xlabel(f"Chance that a run of X beats a run of Y,\nwith its {drawing.interval}")
    as_percentages(panel.xaxis)
    right = panel.secondary_yaxis("right")
    right.set_ticks(range(len(rows)), theirs)
    right.set_ylabel("Method Y")
    return figure


def profile(suite: Suite, methods: list[str], drawing: Drawing) -> Figure:
    scores = {method: suite.scores(method) for method in suite.by_method}
    pooled = np.concatenate([runs for by_env in scores.values() for runs in by_env])
    margin = 0.05 * np.ptp(pooled) or 0.5
    thresholds = np.linspace(pooled.min() - margin, pooled.max() + margin, _THRESHOLDS)
    figure, (panel,) = drawing.panels([f"Performance profile on {_envs(suite)}"], 3.4, 3.0)
    for method, by_env in scores.items():
        shares = performance_profile(by_env, thresholds, drawing.confidence)
        draw_band(panel, thresholds, shares, line_style(methods.index(method)))
    panel.set_xlabel(wrapped(f"{suite.quantity}, \N{GREEK SMALL LETTER TAU}", 60))
    panel.set_ylabel("Share of runs that score above \N{GREEK SMALL LETTER TAU}")
    as_percentages(panel.yaxis)
    _legend(figure, suite, methods, drawing)
    return figure


def efficiency(suite: Suite, methods: list[str], drawing: Drawing) -> Figure:
    figure, (panel,) = drawing.panels([f"Sample efficiency on {_envs(suite)}"], 3.4, 3.0)
    for method in suite.by_method:
        steps, band = sample_efficiency(suite, method, drawing.confidence)
        draw_band(panel, steps, band, line_style(methods.index(method)))
    panel.set(xlabel="Environment steps", ylabel=wrapped(f"{suite.quantity} (IQM)", 42))
    count_along_x(panel)
    _legend(figure, suite, methods, drawing)
    return figure


def _draw_intervals(
    panel: Axes, rows: list[Aggregate], labels: list[str], methods: list[str]
) -> None:
    panel.use_sticky_edges = False
    for place, row in enumerate(rows):
        if row.low is not None and row.high is not None:
            colour = line_style(methods.index(row.method))["color"]
            panel.barh(place, row.high - row.low, 0.56, row.low, color=colour, alpha=0.65)
        panel.vlines(row.value, place - 0.28, place + 0.28, color="black", linewidth=1.8)
    panel.set_yticks(range(len(rows)), labels)
    panel.set_ylim(len(rows) - 0.5, -0.5)
    panel.grid(False, axis="y")


def _legend(figure: Figure, suite: Suite, methods: list[str], drawing: Drawing) -> None:
    entries = [
        (_label_with_count(suite, method), line_style(methods.index(method)))
        for method in suite.by_method
    ]
    has_bands = any(len(s.series) > 1 for by_env in suite.by_method.values() for s in by_env)
    drawing.legend(figure, entries, f"Bands: {drawing.interval}s" * has_bands)


def _label_with_count(suite: Suite, method: str) -> str:
    return f"{method} ({count_text([seeds.series for seeds in suite.by_method[method]])})"


def _envs(suite: Suite) -> str:
    return suite.envs[0] if len(suite.envs) == 1 else f"{len(suite.envs)} envs"
