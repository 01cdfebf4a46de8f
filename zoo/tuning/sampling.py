"""Optuna's samplers and pruners, set up so that a study repeats itself and its trials do not."""

from __future__ import annotations

import hashlib
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from zoo.tuning.settings import Settings


def distributions(settings: Settings) -> dict[str, optuna.distributions.BaseDistribution]:
    return {part.parameter(key): part.distribution() for key, part in settings.space.items()}


def next_params(
    settings: Settings, trials: list[FrozenTrial], first_params: dict[str, Any]
) -> dict[str, Any]:
    """They follow from the seed and the trials so far, whichever process asks, and when.

    The sampler is shown a copy of the study. In it trial 0, whose values may lie outside the
    space, stands at `first_params`, and a failed trial ranks last, so that its kind is avoided.
    """
    digest = hashlib.sha256(f"{settings.seed} {len(trials)}".encode()).digest()
    seed, space = int.from_bytes(digest[:4]), distributions(settings)
    if settings.sampler == "random":
        sampler = optuna.samplers.RandomSampler(seed)
        return optuna.create_study(sampler=sampler).ask(space).params
    tpe = optuna.samplers.TPESampler(n_startup_trials=settings.n_startup_trials, seed=seed)
    copy = optuna.create_study(direction="maximize", sampler=tpe)
    for trial in trials:
        params = first_params if trial.number == 0 else trial.params
        has_failed = trial.state == TrialState.FAIL
        if params.keys() == space.keys():
            shown = optuna.trial.create_trial(
                state=TrialState.PRUNED if has_failed else trial.state,
                value=trial.value,
                params=params,
                distributions=space,
                intermediate_values={} if has_failed else trial.intermediate_values,
            )
            copy.add_trial(shown)
    return copy.ask(space).params


def pruner(settings: Settings) -> optuna.pruners.BasePruner:
    if settings.pruner == "halving":
        return optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=4)
    if settings.pruner == "median":
        warm_up = settings.n_evaluations // 3
        return optuna.pruners.MedianPruner(settings.n_startup_trials, warm_up)
    return optuna.pruners.NopPruner()
