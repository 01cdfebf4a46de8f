"""One key of a search space, and how Optuna's parameter for it becomes a config value."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from zoo.errors import BadInput
from zoo.spec.hyperparams import LINEAR

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

_PARAMETER_NAMES = {"near_one": "one_minus_{}", "powers_of_two": "{}_pow"}


class Choices(msgspec.Struct, frozen=True, tag=True, forbid_unknown_fields=True):
    choices: list[Any]

    def parameter(self, key: str) -> str:
        return key

    def distribution(self) -> BaseDistribution:
        from optuna.distributions import CategoricalDistribution

        return CategoricalDistribution(self._labels())

    def value(self, parameter: Any) -> Any:
        return json.loads(parameter)

    def nearest(self, value: Any) -> Any:
        numbers = [choice for choice in self.choices if type(choice) in (int, float)]
        if numbers and type(value) in (int, float):
            value = min(numbers, key=lambda number: abs(number - value))
        return self._labels()[self.choices.index(value) if value in self.choices else 0]

    def examples(self) -> list[Any]:
        return self.choices

    def check(self, key: str) -> None:
        if not self.choices:
            raise BadInput(f"{key} has no choices. Give at least one.")

    def _labels(self) -> list[str]:
        """Optuna stores only scalars, and takes 1 and true for the same."""
        return [json.dumps(choice, sort_keys=True) for choice in self.choices]


class Range(msgspec.Struct, frozen=True, tag=True, forbid_unknown_fields=True):
    low: float
    high: float
    scale: Literal["linear", "log", "near_one", "powers_of_two"] = "linear"
    share_of: str | None = None
    """The value is this share of that key's, rounded, and at least 1."""
    whole: bool = False

    def parameter(self, key: str) -> str:
        name = _PARAMETER_NAMES.get(self.scale, "{}").format(key)
        return f"{name}_share" if self.share_of else name

    def distribution(self) -> BaseDistribution:
        from optuna.distributions import FloatDistribution, IntDistribution

        low, high = self._bounds()
        if self.whole or self.scale == "powers_of_two":
            return IntDistribution(round(low), round(high), log=self.scale == "log")
        return FloatDistribution(low, high, log=self.scale != "linear")

    def value(self, parameter: Any) -> Any:
        if self.scale == "powers_of_two":
            return 2**parameter
        if self.whole:
            return parameter
        short = float(f"{parameter:.4g}")  # further digits only make a config hard to read
        value = round(1 - short, 15) if self.scale == "near_one" else short
        return min(max(value, self.low), self.high)

    def nearest(self, value: Any) -> Any:
        low, high = self._bounds()
        if isinstance(value, str) and value.startswith(LINEAR):
            value = float(value.removeprefix(LINEAR))
        if type(value) not in (int, float):
            value = (self.low + self.high) / 2
        parameter = min(max(self._on_scale(min(max(value, self.low), self.high)), low), high)
        return round(parameter) if self.whole or self.scale == "powers_of_two" else parameter

    def examples(self) -> list[Any]:
        bounds = [self.low, self.high]
        return list(map(round, bounds)) if self.whole or self.scale == "powers_of_two" else bounds

    def check(self, key: str) -> None:
        low, high, problem = self.low, self.high, None
        if not -1e15 < low <= high < 1e15:
            problem = "finite bounds, with low not above high"
        elif self.scale == "log" and low <= 0:
            problem = "a low above 0 on a log scale"
        elif self.scale == "near_one" and (high >= 1 or self.whole):
            problem = "fractions below 1 on the scale near_one"
        elif self.scale == "powers_of_two" and (
            low < 1 or math.log2(low) % 1 or math.log2(high) % 1
        ):
            problem = "bounds that are powers of two, such as 32 and 256"
        elif self.whole and (low % 1 or high % 1):
            problem = "whole numbers as bounds"
        if problem:
            raise BadInput(f"The range of {key} needs {problem}, and has {low:g} to {high:g}.")

    def _bounds(self) -> list[float]:
        return sorted(map(self._on_scale, (self.low, self.high)))

    def _on_scale(self, value: float) -> float:
        if self.scale == "powers_of_two":
            return math.log2(value)
        return 1 - value if self.scale == "near_one" else value


Space = dict[str, Choices | Range]
