"""The table of final scores."""

from __future__ import annotations

import logging

import msgspec

from zoo.results import statistics
from zoo.results.comparison import Comparison, Seeds
from zoo.results.tables import Cell

STATISTICS = {"mean": statistics.mean, "median": statistics.median_of_runs, "iqm": statistics.iqm}
TITLES = {"mean": "Mean", "median": "Median", "iqm": "IQM"}

log = logging.getLogger("zoo")


class FinalScore(msgspec.Struct, frozen=True):
    env: str
    method: str
    seeds: int
    timesteps: int | None = None
    score: float | None = None
    """None where the runs logged no result."""
    low: float | None = None
    """None for one seed."""
    high: float | None = None


def final_score(seeds: Seeds, statistic: str, confidence: float) -> FinalScore:
    if not (completed := seeds.completed().series):
        return FinalScore(seeds.env, seeds.method, 0)
    estimate = statistics.estimate([seeds.final_scores()], STATISTICS[statistic], confidence)
    steps = round(max(series.steps[-1] for series in completed))
    return FinalScore(seeds.env, seeds.method, len(completed), steps, *estimate)


def final_scores(comparison: Comparison, statistic: str, confidence: float) -> list[FinalScore]:
    scores = [final_score(seeds, statistic, confidence) for seeds in comparison.groups]
    for seeds, score in zip(comparison.groups, scores, strict=True):
        if early := len(seeds.series) - score.seeds:
            log.warning(
                "The final score of %s on %s leaves out %s of %s runs, which stopped early.",
                *(seeds.method, seeds.env, early, len(seeds.series)),
            )
    return scores


def score_table(
    scores: list[FinalScore], statistic: str, confidence: float
) -> tuple[list[str], list[tuple[Cell, ...]]]:
    bounds = (f"{percent(confidence)} {side}" for side in ("low", "high"))
    header = ["Env", "Method", "Seeds", "Steps", TITLES[statistic], *bounds]
    return header, [msgspec.structs.astuple(score) for score in scores]


def percent(confidence: float) -> str:
    return f"{100 * confidence:g}%"
