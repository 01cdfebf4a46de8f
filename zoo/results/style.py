"""The style of every figure, and saving it. Nothing here needs a display."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from zoo.agent import atomic

# Okabe and Ito's colours, which stay apart under colour blindness. Their yellow is lost on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#666666"
_DASHES = ("-", "--", "-.")
# Without a date in it, the same data gives the same file.
_METADATA: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def paper_style(font_size: float = 10) -> Iterator[None]:
    """Make, draw and save a figure inside this. The caller's own settings come back after it."""
    settings = {
        "font.size": font_size,
        "axes.titlesize": "medium",
        "axes.titleweight": "bold",
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#e6e6e6",
        "figure.constrained_layout.use": True,
        "figure.constrained_layout.h_pad": 0.07,
        "figure.constrained_layout.w_pad": 0.07,
        "figure.labelsize": "medium",
        "legend.frameon": False,
        "legend.fontsize": 0.9 * font_size,
        "xtick.labelsize": 0.9 * font_size,
        "ytick.labelsize": 0.9 * font_size,
        "lines.linewidth": 1.6,
        "savefig.dpi": 200,
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
        "svg.hashsalt": "sb3-zoo",
    }
    with matplotlib.style.context(["default", settings]):
        yield


def line_style(index: int) -> dict[str, Any]:
    """The colour of the line with this number, and its dashes once the colours are used up."""
    turn, colour = divmod(index, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": _DASHES[turn % len(_DASHES)]}


def literal(text: str) -> str:
    """Escape a user's text, in which Matplotlib would read $...$ as a formula."""
    return text.replace("$", r"\$")


def encode(figure: Figure, file_format: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=file_format, metadata=_METADATA.get(file_format))
    return content.getvalue()


def save(figure: Figure, path: Path) -> None:
    """Write PNG, SVG or PDF, by the ending of `path`."""
    atomic.write_bytes(path, encode(figure, path.suffix[1:].lower()))
