"""Aggregates over seeds and envs, with seeded stratified bootstrap intervals.

The definitions are those of Agarwal et al., "Deep Reinforcement Learning at the Edge of the
Statistical Precipice" (2021). Scores come as one array for each env, with the runs on its last
axis, so envs may have different numbers of runs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Strata = Sequence[np.ndarray]
Statistic = Callable[[Strata], np.ndarray]

RESAMPLES = 10_000
CURVE_RESAMPLES = 2_000
_VALUES_PER_BATCH = 2_000_000


class Estimate(NamedTuple):
    value: float
    low: float | None
    """None where no env has two runs: one run says nothing about the spread."""
    high: float | None


class Band(NamedTuple):
    """An estimate at each point of a curve. It has NaN where `Estimate` has None."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def mean(scores: Strata) -> np.ndarray:
    return np.mean([runs.mean(-1) for runs in scores], axis=0)


def median(scores: Strata) -> np.ndarray:
    """The median of the envs' means."""
    return np.median([runs.mean(-1) for runs in scores], axis=0)


def median_of_runs(scores: Strata) -> np.ndarray:
    return np.median(np.concatenate(scores, axis=-1), axis=-1)


def iqm(scores: Strata) -> np.ndarray:
    """The interquartile mean: of all runs but the lowest and the highest quarter."""
    pooled = np.sort(np.concatenate(scores, axis=-1), axis=-1)
    cut = pooled.shape[-1] // 4
    return pooled[..., cut : pooled.shape[-1] - cut].mean(-1)


def optimality_gap(scores: Strata) -> np.ndarray:
    """How far the runs fall short of a normalised score of 1."""
    return 1 - mean([np.minimum(runs, 1) for runs in scores])


def estimate(
    scores: Sequence[ArrayLike], statistic: Statistic = mean, confidence: float = 0.95
) -> Estimate:
    """`estimate([rewards])` is the mean over the seeds of one env, with its interval."""
    return _as_estimate(band(scores, statistic, confidence, RESAMPLES))


def band(
    scores: Sequence[ArrayLike],
    statistic: Statistic,
    confidence: float = 0.95,
    resamples: int = CURVE_RESAMPLES,
) -> Band:
    """Percentile intervals from resampling each env's runs with replacement."""
    strata = [np.asarray(runs, float) for runs in scores]
    generator = np.random.default_rng(0)
    batch_size = max(1, _VALUES_PER_BATCH // sum(runs.size for runs in strata))
    drawn = []
    for done in range(0, resamples, batch_size):
        count = min(batch_size, resamples - done)
        picks = (generator.integers(s.shape[-1], size=(count, s.shape[-1])) for s in strata)
        drawn.append(statistic([s[..., pick] for s, pick in zip(strata, picks, strict=True)]))
    has_spread = any(runs.shape[-1] > 1 for runs in strata)
    return _percentiles(statistic(strata), np.concatenate(drawn, axis=-1), confidence, has_spread)


def mean_band(curves: np.ndarray, confidence: float = 0.95) -> Band:
    """The mean of `curves[point, run]` over the runs that are not NaN at each point."""
    present = ~np.isnan(curves)
    result = np.full((3, len(curves)), np.nan)
    # Runs start and end at few places, so long stretches of points share their set of runs.
    changes = np.flatnonzero((present[1:] != present[:-1]).any(axis=1)) + 1
    for points in np.split(np.arange(len(curves)), changes):
        values = curves[points][:, present[points[0]]]
        if runs := values.shape[1]:
            drawn = values @ _weights(np.random.default_rng(0), runs, CURVE_RESAMPLES).T
            result[:, points] = _percentiles(values.mean(1), drawn, confidence, runs > 1)
    return Band(*result)


def performance_profile(
    scores: Sequence[ArrayLike], thresholds: np.ndarray, confidence: float = 0.95
) -> Band:
    """The share of runs that score above each threshold."""
    return band([np.asarray(runs) > thresholds[:, None] for runs in scores], mean, confidence)


def probability_of_improvement(
    ours: Sequence[ArrayLike], theirs: Sequence[ArrayLike], confidence: float = 0.95
) -> Estimate:
    """The chance that a run of `ours` beats one of `theirs` on a random env. A tie is half."""
    generator = np.random.default_rng(0)
    chances, drawn, has_spread = [], [], False
    for x, y in zip(ours, theirs, strict=True):
        wins = (np.sign(np.subtract.outer(x, y)) + 1) / 2
        rows, columns = (_weights(generator, runs, RESAMPLES) for runs in wins.shape)
        chances.append(wins.mean())
        drawn.append((rows @ wins * columns).sum(1))
        has_spread |= wins.size > 1
    chance = _percentiles(np.mean(chances, axis=0), np.mean(drawn, axis=0), confidence, has_spread)
    return _as_estimate(chance)


def _weights(generator: np.random.Generator, runs: int, resamples: int) -> np.ndarray:
    """Each run's share of each resample, which makes a bootstrap of means one matrix product."""
    picks = generator.integers(runs, size=(resamples, runs)) + runs * np.arange(resamples)[:, None]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape) / runs


def _percentiles(value: np.ndarray, drawn: np.ndarray, confidence: float, has_spread: bool) -> Band:
    tail = (1 - confidence) / 2
    bounds = np.quantile(drawn, [tail, 1 - tail], axis=-1)
    return Band(value, *(bounds if has_spread else bounds * np.nan))


def _as_estimate(single: Band) -> Estimate:
    low, high = (None if np.isnan(bound) else float(bound) for bound in single[1:])
    return Estimate(float(single.value), low, high)
