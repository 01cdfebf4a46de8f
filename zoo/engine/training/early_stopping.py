"""SB3's callbacks that stop on an EvalCallback's scores, driven by the run's own evaluations."""

from __future__ import annotations

import logging
import math
import numbers
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import msgspec
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import (
    BaseCallback,
    CallbackList,
    StopTrainingOnNoModelImprovement,
    StopTrainingOnRewardThreshold,
)

from zoo.errors import BadInput
from zoo.spec.run_spec import RunSpec

_NUMBERS = ("reward_threshold", "max_no_improvement_evals", "min_evals")

log = logging.getLogger("zoo")


def is_stop_rule(callback: BaseCallback) -> bool:
    return isinstance(callback, StopTrainingOnRewardThreshold | StopTrainingOnNoModelImprovement)


def with_stop_rules_on_top(callbacks: Sequence[BaseCallback]) -> Iterator[BaseCallback]:
    """Opens each CallbackList that holds a stop rule."""
    for callback in callbacks:
        inner = callback.callbacks if type(callback) is CallbackList else ()
        opened = list(with_stop_rules_on_top(inner))
        yield from opened if any(map(is_stop_rule, opened)) else [callback]


def checked_for_stop_rules(spec: RunSpec, callbacks: Sequence[BaseCallback]) -> RunSpec:
    rules = list(filter(is_stop_rule, callbacks))
    if not rules:
        return spec
    for rule in rules:
        for key in vars(rule).keys() & _NUMBERS:
            if not isinstance(value := vars(rule)[key], numbers.Real) or math.isnan(value):
                raise BadInput(f"{type(rule).__name__}: {key} takes a number, and not {value!r}.")
    name, eval_freq = type(rules[0]).__name__, spec.reporting.eval_freq
    if eval_freq <= 0:
        raise BadInput(f"{name} reads the run's evaluations, which are off. Set --eval-freq.")
    if eval_freq >= spec.n_timesteps:
        log.warning(
            "%s cannot stop this run early: its first evaluation is at step %s. Lower --eval-freq.",
            *(name, f"{eval_freq:,}"),
        )
    return msgspec.structs.replace(spec, stops_on_evaluation=True)


class StopRules:
    def __init__(self, spec: RunSpec, callbacks: Sequence[BaseCallback]) -> None:
        self._rules = [
            each for each in callbacks if spec.stops_on_evaluation and is_stop_rule(each)
        ]
        self.others = [each for each in callbacks if each not in self._rules]
        """The callbacks that run at every step."""

    def start(self, model: BaseAlgorithm) -> None:
        for rule in self._rules:
            rule.init_callback(model)
            rule.on_training_start({}, {})

    def reason_to_stop(self, mean_rewards: Sequence[float]) -> str | None:
        """Call it after each evaluation, with the means of all so far."""
        best = max([-math.inf, *mean_rewards])  # NaN is never greater
        scores: Any = SimpleNamespace(best_mean_reward=best, last_mean_reward=mean_rewards[-1])
        for rule in self._rules:
            rule.parent = scores
            goes_on, rule.parent = rule.on_step(), None
            if not goes_on:
                return f"Stopped early at step {rule.num_timesteps:,}: {_why(rule, best)}."
        return None


def _why(rule: BaseCallback, best: float) -> str:
    if type(rule) is StopTrainingOnRewardThreshold:
        return f"the mean reward of {best:g} reached the threshold of {rule.reward_threshold:g}"
    if type(rule) is StopTrainingOnNoModelImprovement:
        count = rule.no_improvement_evals
        last = f"the last {count} evaluations" if count > 1 else "the last evaluation"
        return f"{last} did not beat the best mean reward, {best:g}"
    return f"{type(rule).__name__} asked to, with a best mean reward of {best:g}"
