"""`zoo plot`: figures and the table of final scores, from the logs of runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from zoo.agent.folders import output_file
from zoo.errors import BadInput, did_you_mean
from zoo.experiments.selection import SelectionOptions, references, selected_groups
from zoo.results import tables
from zoo.results.groups import GroupedRuns, grouped_files
from zoo.spec.options.declaration import Ref, absolute, option
from zoo.spec.options.keywords import takes_many
from zoo.spec.workspace import Workspace

if TYPE_CHECKING:
    from zoo.results.aggregates import Aggregate
    from zoo.results.scores import FinalScore

KINDS = (
    *("training", "evaluation", "bar", "box"),
    *("intervals", "profile", "improvement", "efficiency"),
)
FORMATS = ("png", "svg", "pdf")

_MOST_INCHES = 50


@dataclass(frozen=True, kw_only=True)
class PlotOptions(SelectionOptions):
    """The figure"""

    output: Ref = option("plot.png", "a .png, .svg or .pdf file", "-o", metavar="FILE")
    kind: Sequence[str] = option((), f"one or more of {', '.join(KINDS)} (default: training)")
    key: str = option(
        "reward", "reward, success, length or any logged key", "-y", "--y-axis", "-k", "--key"
    )
    x_axis: Literal["steps", "episodes", "time"] = option(
        "steps", "x axis of training curves", "-x"
    )
    window: int | None = option(
        None, "episodes in the moving average", "-w", "--episode-window", between=(1, 10**9)
    )
    min_timesteps: int = option(0, "leave out shorter runs", "-min")
    max_timesteps: int | None = option(None, "cut the runs at this step", "-max")
    statistic: Literal["mean", "median", "iqm"] = option("mean", "statistic of the table and bars")
    table: Ref | None = option(None, "write the table as .md, .csv or .tex", metavar="FILE")
    figsize: Sequence[float] | None = option(None, "width and height in inches", metavar="INCHES")
    fontsize: float = option(10, "font size in points", between=(4, 40))


@dataclass(frozen=True)
class Plots:
    figures: list[Path]
    source: str
    """Whether the final scores are from `training` or from `evaluation`."""
    scores: list[FinalScore]
    statistics: list[Aggregate]
    """The numbers in the figures `intervals` and `improvement`."""
    groups: list[GroupedRuns]


@takes_many("runs", PlotOptions)
def plot(options: PlotOptions, workspace: Workspace) -> Plots:
    """Draw run folders, the logs of SB3 or RL Zoo, or MLflow runs, with their seeds grouped.

    Several kinds give several files, each with its kind in its name.

    Example:
        >>> zoo.plot("runs", kind=["training", "bar"], table="scores.tex").figures
    """
    kinds, path = list(dict.fromkeys(options.kind)), absolute(options.output)
    x_axis, statistic, confidence = options.x_axis, options.statistic, options.confidence
    _check(kinds, path, x_axis, options.table)
    limits = {
        "x_axis": x_axis,
        "window": options.window,
        "min_timesteps": options.min_timesteps,
        "max_timesteps": max(options.max_timesteps or 0, 0) or None,
    }
    size = _size(options.figsize)
    with selected_groups(workspace, options, options.key) as groups:
        from zoo.results import style
        from zoo.results.figure_parts import Drawing
        from zoo.results.scores import final_scores, score_table
        from zoo.results.study import Study

        drawing = Drawing(confidence, statistic, size)
        study = Study(groups, references(workspace, options), drawing, options.key, limits)
        if not kinds:
            kinds = [
                study.either("training", "evaluation").source if x_axis == "steps" else KINDS[0]
            ]
        files = [path.with_stem(f"{path.stem}-{each}") for each in kinds] if kinds[1:] else [path]
        with style.paper_style(options.fontsize):
            # All are drawn first, so that a kind which cannot be drawn leaves no files behind.
            for figure, file in list(zip(map(study.draw, kinds), files, strict=True)):
                with output_file(file):
                    style.save(figure, file)
        final = study.training if kinds == ["training"] else study.final
    scores = final_scores(final, statistic, confidence)
    if options.table:
        tables.write_table(absolute(options.table), *score_table(scores, statistic, confidence))
    return Plots(files, final.source, scores, study.statistics, grouped_files(groups))


def _check(kinds: list[str], path: Path, x_axis: str, table: Ref | None) -> None:
    for kind in kinds:
        if kind not in KINDS:
            hint = did_you_mean(kind, KINDS)
            raise BadInput(f"--kind takes {', '.join(KINDS)}, and not {kind!r}.{hint}")
    if x_axis != "steps" and kinds and "training" not in kinds:
        raise BadInput(f"Only training curves can be drawn against {x_axis}. Use --kind training.")
    if path.suffix[1:].lower() not in FORMATS:
        raise BadInput(f"Cannot draw into {path.name}. End the name in .png, .svg or .pdf.")
    if table and Path(table).suffix.lower() not in tables.FORMATS:
        raise BadInput(f"Cannot write a table to {table}. End it in {', '.join(tables.FORMATS)}.")


def _size(figsize: Sequence[float] | None) -> tuple[float, float] | None:
    if figsize is None:
        return None
    if len(figsize) != 2 or not all(1 <= inches <= _MOST_INCHES for inches in figsize):
        raise BadInput(f"--figsize takes a width and a height, each of 1 to {_MOST_INCHES} inches.")
    return figsize[0], figsize[1]
