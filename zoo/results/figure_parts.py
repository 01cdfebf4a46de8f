"""The pieces that figures share: panels, bands, axes and legends."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator

from zoo.errors import BadInput
from zoo.results.scores import percent
from zoo.results.statistics import Band
from zoo.results.style import literal

MAX_PANELS = 64

_CHARACTERS_IN_AN_INCH = 14  # of a legend, at the default font size
_LEGEND_ROW = 0.19


@dataclass(frozen=True)
class Drawing:
    """The options that apply to every figure."""

    confidence: float = 0.95
    statistic: str = "mean"
    size: tuple[float, float] | None = None

    @property
    def interval(self) -> str:
        return f"{percent(self.confidence)} bootstrap interval"

    def figure(self, width: float, height: float) -> Figure:
        """Unless a size was asked for, the figure grows with the font."""
        return Figure(figsize=self.size or (width * _font_scale(), height * _font_scale()))

    def panels(self, titles: list[str], width: float, height: float) -> tuple[Figure, list[Axes]]:
        if len(titles) > MAX_PANELS:
            raise BadInput(
                f"These runs cover {len(titles)} envs, and a figure holds {MAX_PANELS}. Choose "
                "some with --env."
            )
        columns = len(titles) if len(titles) <= 3 else math.ceil(math.sqrt(len(titles)))
        rows = math.ceil(len(titles) / columns)
        figure = self.figure(max(columns * width, 5.5), rows * height + 0.5)
        axes = [figure.add_subplot(rows, columns, index + 1) for index in range(len(titles))]
        for panel, title in zip(axes, titles, strict=True):
            panel.set_title(wrapped(title, 60 if len(titles) == 1 else 30))
        return figure, axes

    def legend(self, figure: Figure, entries: list[tuple[str, dict[str, Any]]], note: str) -> None:
        """Below the panels, where it hides no data."""
        width, height = figure.get_size_inches()
        room = int(width / _font_scale() * _CHARACTERS_IN_AN_INCH)
        texts = [wrapped(text, max(room - 8, 10)) for text, _ in entries]
        widest = max(len(line) for text in texts for line in text.split("\n"))
        columns = max(1, min(len(texts), room // (widest + 7)))
        lines = math.ceil(sum(text.count("\n") + 1 for text in texts) / columns)
        if self.size is None:
            figure.set_size_inches(width, height + (lines + 1) * _LEGEND_ROW * _font_scale())
        figure.legend(
            [Line2D([], [], linewidth=2.2, **style) for _, style in entries],
            texts,
            loc="outside lower center",
            ncols=columns,
            title=wrapped(note, max(room, 10)) or None,
            title_fontsize=matplotlib.rcParams["legend.fontsize"],
        )


def draw_band(panel: Axes, x: np.ndarray, band: Band, style: dict[str, Any]) -> None:
    """A lone point has no line, so it gets a marker and an error bar."""
    if np.count_nonzero(~np.isnan(band.value)) == 1:
        panel.vlines(x, band.low, band.high, color=style["color"], alpha=0.5)
        panel.plot(x, band.value, marker="o", **style)
    else:
        panel.fill_between(x, band.low, band.high, color=style["color"], alpha=0.18, linewidth=0)
        panel.plot(x, band.value, **style)


def count_along_x(panel: Axes) -> None:
    """Ticks such as 250k and 1M."""
    panel.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10], integer=True))
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    panel.set_xlim(left=0)


def as_percentages(axis: Any) -> None:
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{share:.0%}"))


def wrapped(text: str, width: int) -> str:
    return literal(textwrap.fill(text, width, max_lines=4, placeholder="…"))


def _font_scale() -> float:
    return matplotlib.rcParams["font.size"] / 10
