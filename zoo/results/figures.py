"""The figures with one panel for each env: curves, bars and boxes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from zoo.results.comparison import Comparison, Seeds, count_text
from zoo.results.figure_parts import Drawing, as_percentages, count_along_x, draw_band, wrapped
from zoo.results.scores import TITLES, final_score
from zoo.results.statistics import Band, mean_band
from zoo.results.style import GREY, line_style, literal

_TIME_UNITS = (("hours", 3600), ("minutes", 60), ("seconds", 1))
_NEGLIGIBLE_TAIL = 0.03  # the last episodes of equal runs end at slightly different steps


def curves(comparison: Comparison, drawing: Drawing) -> Figure:
    envs, methods = comparison.envs, comparison.methods
    figure, panels = drawing.panels(envs, 3.4, 3.0 if len(envs) == 1 else 2.5)
    has_tails = False
    for env, panel in zip(envs, panels, strict=True):
        groups = [seeds for seeds in comparison.drawn if seeds.env == env]
        x_label, unit = _x_unit(comparison.x_axis, groups)
        for seeds in groups:
            style = line_style(methods.index(seeds.method))
            has_tails |= _draw_seeds(panel, seeds, unit, drawing.confidence, style)
        panel.set_xlabel(x_label)
        panel.set_xlim(left=0)
        if comparison.x_axis != "time":
            count_along_x(panel)
        if comparison.key == "success":
            panel.set_ylim(-0.03, 1.03)
            as_percentages(panel.yaxis)
    (panels[0].set_ylabel if len(envs) == 1 else figure.supylabel)(wrapped(comparison.quantity, 42))
    entries = [
        (f"{method} ({count_text(sets)})", line_style(index))
        for index, method in enumerate(methods)
        if (sets := [seeds.series for seeds in comparison.drawn if seeds.method == method])
    ]
    if has_tails:
        entries.append(("where only some seeds ran", {"color": GREY, "linestyle": ":"}))
    has_bands = any(len(seeds.series) > 1 for seeds in comparison.drawn)
    drawing.legend(figure, entries, f"Mean and {drawing.interval}" * has_bands)
    return figure


def bars(comparison: Comparison, drawing: Drawing) -> Figure:
    note = f"Bars: {TITLES[drawing.statistic]} and {drawing.interval}. Dots: single runs."
    figure, rows = _rows(comparison, drawing, note.replace("Bars: M", "Bars: m"))
    for panel, row, seeds, colour in rows:
        score = final_score(seeds, drawing.statistic, drawing.confidence)
        panel.barh(row, score.score or 0, height=0.64, color=colour, alpha=0.55)
        if score.low is not None and score.high is not None:
            ends = [score.low, score.high]
            panel.plot(ends, [row, row], color="black", marker="|", markersize=9, linewidth=1.3)
    return figure


def boxes(comparison: Comparison, drawing: Drawing) -> Figure:
    note = "Boxes: median and quartiles. Whiskers: range. Dots: single runs."
    figure, rows = _rows(comparison, drawing, note)
    for panel, row, seeds, colour in rows:
        panel.boxplot(
            seeds.final_scores(),
            positions=[row],
            orientation="horizontal",
            widths=0.64,
            whis=(0, 100),
            manage_ticks=False,
            patch_artist=True,
            boxprops={"facecolor": (colour, 0.55)},
            medianprops={"color": "black", "linewidth": 1.6},
        )
    return figure


def _draw_seeds(panel: Axes, seeds: Seeds, unit: int, confidence: float, style: dict) -> bool:
    """Draw the mean, dotted where some runs are missing. Returns whether any part is dotted."""
    x, values = seeds.aligned()
    band, complete = mean_band(values, confidence), ~np.isnan(values).any(axis=1)
    draw_band(panel, x / unit, Band(*(np.where(complete, part, np.nan) for part in band)), style)
    if complete.any() and x[-1] - x[complete][-1] <= _NEGLIGIBLE_TAIL * x[-1]:
        return False
    tail = slice(np.flatnonzero(complete)[-1] if complete.any() else 0, None)
    draw_band(
        panel, x[tail] / unit, Band(*(part[tail] for part in band)), style | {"linestyle": ":"}
    )
    return True


def _x_unit(x_axis: str, groups: list[Seeds]) -> tuple[str, int]:
    if x_axis != "time":
        return {"steps": "Environment steps", "episodes": "Episodes"}[x_axis], 1
    longest = max(series.x[-1] for seeds in groups for series in seeds.series)
    name, seconds = next((u for u in _TIME_UNITS if longest >= 3 * u[1]), _TIME_UNITS[-1])
    return f"Training time ({name})", seconds


def _rows(
    comparison: Comparison, drawing: Drawing, note: str
) -> tuple[Figure, list[tuple[Axes, int, Seeds, str]]]:
    """Panels with a labelled row for each method, and a dot for each run's final score."""
    by_env = {env: [s for s in comparison.drawn if s.env == env] for env in comparison.envs}
    most_rows = max(map(len, by_env.values()))
    longest = min(max(len(seeds.method) for seeds in comparison.drawn) + 10, 34)
    figure, panels = drawing.panels(list(by_env), 2.6 + longest / 14, 0.8 + 0.36 * most_rows)
    figure.supxlabel(f"{literal(comparison.quantity)}, at the end of training\n{note}")

    def filled() -> Iterator[tuple[Axes, int, Seeds, str]]:
        for panel, groups in zip(panels, by_env.values(), strict=True):
            names = [f"{s.method} ({count_text([s.completed().series])})" for s in groups]
            panel.set_yticks(range(len(groups)), [wrapped(name, 34) for name in names])
            panel.set_ylim(most_rows - 0.5, -0.5)
            panel.grid(False, axis="y")
            panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            if comparison.key == "success":
                as_percentages(panel.xaxis)
            for row, seeds in enumerate(groups):
                scores = seeds.final_scores()
                offsets = np.linspace(-0.26, 0.26, len(scores) + 2)[1:-1]
                panel.scatter(
                    scores, row + offsets, s=11, c="white", edgecolors="black", lw=0.6, zorder=3
                )
                yield panel, row, seeds, line_style(comparison.methods.index(seeds.method))["color"]

    return figure, list(filled())
