"""Methods compared over several envs at once, on normalised scores."""

from __future__ import annotations

import itertools
import logging
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from zoo.errors import BadInput
from zoo.results import statistics
from zoo.results.comparison import Comparison, Seeds
from zoo.results.references import FILE_NAME, References, reference_of

_AGGREGATES = {
    "Median": statistics.median,
    "IQM": statistics.iqm,
    "Mean": statistics.mean,
    "Optimality gap": statistics.optimality_gap,
}
_MAX_METHODS_FOR_ALL_PAIRS = 6
_EFFICIENCY_POINTS = 50

log = logging.getLogger("zoo")


class Aggregate(msgspec.Struct, frozen=True):
    statistic: str
    method: str
    value: float
    low: float | None
    high: float | None
    against: str | None = None
    """The other method, in a probability of improvement."""


@dataclass(frozen=True)
class Suite:
    """Each method's finished runs on the envs that all methods share."""

    by_method: dict[str, list[Seeds]]
    envs: list[str]
    quantity: str
    reaches_one: bool
    """Whether a score of 1 is the goal, so that there is an optimality gap."""

    def scores(self, method: str) -> list[np.ndarray]:
        return [seeds.final_scores() for seeds in self.by_method[method]]


def common_suite(comparison: Comparison, references: References) -> Suite:
    groups = {(seeds.method, seeds.env): seeds.completed() for seeds in comparison.drawn}
    methods = [m for m in comparison.methods if any((m, env) in groups for env in comparison.envs)]
    envs = [env for env in comparison.envs if all((method, env) in groups for method in methods)]
    if not envs:
        raise BadInput(
            f"No env has runs of all of {', '.join(methods)}. Choose among them with --algos or "
            "--keep-keys."
        )
    _warn_left_out(set(comparison.envs) - set(envs), "not every method has runs there")
    scales = {
        env: scale
        for env in envs
        if comparison.key == "reward" and (scale := reference_of(env.split(" / ")[-1], references))
    }
    if scales:
        _warn_left_out(set(envs) - set(scales), f"add their reference scores to {FILE_NAME}")
        by_method = {
            m: [_normalised(groups[m, env], *scale) for env, scale in scales.items()]
            for m in methods
        }
        return Suite(by_method, list(scales), "Normalised score", True)
    if len(envs) > 1 and comparison.key != "success":
        raise BadInput(
            f"The {comparison.key} of {', '.join(envs)} has no common scale. Choose one with "
            f"--env or, for rewards, add lines like `{envs[0]}: [LOW, HIGH]` to {FILE_NAME}."
        )
    by_method = {method: [groups[method, env] for env in envs] for method in methods}
    return Suite(by_method, envs, comparison.quantity, comparison.key == "success")


def aggregates(suite: Suite, confidence: float) -> list[Aggregate]:
    return [
        Aggregate(name, method, *statistics.estimate(suite.scores(method), statistic, confidence))
        for name, statistic in _AGGREGATES.items()
        if suite.reaches_one or statistic is not statistics.optimality_gap
        for method in suite.by_method
    ]


def improvements(comparison: Comparison, confidence: float) -> list[Aggregate]:
    """Ranks need no common scale, so each pair is compared on all the envs that it shares."""
    scores: dict[str, dict[str, np.ndarray]] = {}
    for seeds in comparison.drawn:
        scores.setdefault(seeds.method, {})[seeds.env] = seeds.final_scores()
    pairs = list(itertools.combinations(scores, 2))
    if len(scores) > _MAX_METHODS_FOR_ALL_PAIRS:
        pairs = pairs[: len(scores) - 1]
        log.info("Of %s methods, only the first is compared with the others.", len(scores))
    chances = []
    for a, b in pairs:
        if envs := [env for env in scores[a] if env in scores[b]]:
            ours, theirs = ([scores[method][env] for env in envs] for method in (a, b))
            chance = statistics.probability_of_improvement(ours, theirs, confidence)
            chances.append(Aggregate("Probability of improvement", a, *chance, against=b))
    if not chances:
        raise BadInput("A probability of improvement needs two methods with runs on one env.")
    return chances


def sample_efficiency(
    suite: Suite, method: str, confidence: float
) -> tuple[np.ndarray, statistics.Band]:
    """The IQM at each step that all of the method's runs cover."""
    by_env = [seeds.series for seeds in suite.by_method[method]]
    start = max(series.steps[0] for runs in by_env for series in runs)
    end = min(series.steps[-1] for runs in by_env for series in runs)
    if start > end:
        raise BadInput(
            f"Some runs of {method} end at step {end:,.0f}, and others log their first score at "
            f"{start:,.0f}. Choose envs of similar length with --env."
        )
    steps = np.unique(np.concatenate([series.steps for runs in by_env for series in runs]))
    steps = steps[(start <= steps) & (steps <= end)]
    if len(steps) > _EFFICIENCY_POINTS:
        steps = np.linspace(start, end, _EFFICIENCY_POINTS)
    scores = [np.stack([np.interp(steps, s.steps, s.y) for s in runs], axis=1) for runs in by_env]
    return steps, statistics.band(scores, statistics.iqm, confidence)


def _normalised(seeds: Seeds, low: float, high: float) -> Seeds:
    scaled = (replace(series, y=(series.y - low) / (high - low)) for series in seeds.series)
    return replace(seeds, series=tuple(scaled))


def _warn_left_out(envs: set[str], reason: str) -> None:
    if envs:
        log.warning("The aggregates leave out %s: %s.", ", ".join(sorted(envs)), reason)
