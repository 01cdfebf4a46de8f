"""From the scores of seeds to a ranking of trials."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from zoo.results import statistics
from zoo.tuning.results import Finalist, Interval
from zoo.tuning.settings import Finals

_MANY_TIES = 3

log = logging.getLogger("zoo")


def aggregate(scores: Sequence[float]) -> float:
    return float(_statistic(len(scores))([np.asarray(scores, float)]))


def interval(scores: Sequence[float]) -> Interval:
    return Interval(*statistics.estimate([scores], _statistic(len(scores))))


def best_trials(trials: list[FrozenTrial], *, minimise: bool = False) -> list[FrozenTrial]:
    """The complete ones, best first, and of equals the earliest."""
    complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    return sorted(complete, key=lambda trial: trial.values[0], reverse=not minimise)


def candidates(trials: list[FrozenTrial], n_best: int) -> list[int]:
    """The best sampled trials, and the config's own values to compare them with."""
    ranked = [trial.number for trial in best_trials(trials)]
    return [*([0] if 0 in ranked else []), *[number for number in ranked if number][:n_best]]


def ranked_finalists(finals: Finals) -> list[Finalist]:
    """Best first. A tie goes to the higher lower bound, and then to the earlier trial."""
    finalists = []
    for number, scores in sorted(finals.scores.items()):
        kept = [score for score in scores if score is not None]
        result = interval(kept) if len(kept) == len(scores) else None
        finalists.append(Finalist(number, scores, result))

    def rank(finalist: Finalist) -> tuple[float, float]:
        result = finalist.result
        return (result.value, result.low or 0.0) if result else (-np.inf, 0.0)

    return sorted(finalists, key=rank, reverse=True)


def gain(winner: Finalist, finalists: list[Finalist]) -> Interval | None:
    """Over the config's own values, seed by seed."""
    first = next((finalist for finalist in finalists if finalist.number == 0), None)
    if first is None or first is winner or not (first.result and winner.result):
        return None
    return interval((np.array(winner.scores) - np.array(first.scores)).tolist())


def warn_of_ties(trials: list[FrozenTrial]) -> None:
    values = [trial.values[0] for trial in best_trials(trials)]
    counts = Counter(values)
    for value, count in counts.items():
        if count >= _MANY_TIES and (value == values[0] or 4 * count >= len(values)):
            log.warning(
                "%s of %s complete trials score exactly %g, so the score cannot tell them apart. "
                "If that is the env's ceiling, shorten the runs with -n; if they learnt nothing, "
                "lengthen them. More --eval-episodes or --n-seeds also help.",
                *(count, len(values), value),
            )
            return


def _statistic(count: int) -> statistics.Statistic:
    """Of fewer than four, the interquartile mean would drop none."""
    return statistics.iqm if count >= 4 else statistics.median_of_runs
