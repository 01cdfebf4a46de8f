"""Wrappers that turn Gymnasium's spaces into the few that SB3's algorithms take."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space

from zoo.engine.spaces import Space, bounds, is_plain, leaves
from zoo.engine.wrappers import Env
from zoo.errors import BadInput

DEFAULT_BINS = 5
DEFAULT_LIMIT = 10.0
MAX_CHOICES = 2**16
_AS_GOOD_AS_UNBOUNDED = 1e15
_MIN_IMAGE_SIDE = 36  # what NatureCNN's three convolutions need


class ActionNumbers:
    """An action space of any nesting, as one flat list of numbers that each have a range."""

    def __init__(self, space: Space, limit: float = DEFAULT_LIMIT) -> None:
        if not 0 < limit < _AS_GOOD_AS_UNBOUNDED:
            raise ValueError(f"limit takes a number above 0, and not {limit!r}")
        self.space = space
        parts = [part for _, part in leaves(space)]
        if not parts or not all(bounds(part) for part in parts):
            raise TypeError(f"it takes actions that are a fixed count of numbers, and not {space}")
        self.low, self.high = np.concatenate([_ranges(part, limit) for part in parts], axis=1)
        self.is_whole = np.concatenate(
            [np.full(math.prod(part.shape or ()), _is_whole(part)) for part in parts]
        )

    def choices(self, bins: int) -> list[int]:
        """How many values each number can take, where a real one takes `bins`."""
        if not isinstance(bins, int) or bins < 2:
            raise ValueError(f"bins takes a whole number of at least 2, and not {bins!r}")
        counts = np.where(self.is_whole | (self.low == self.high), self.high - self.low + 1, bins)
        return [int(count) for count in counts]

    def chosen(self, indices: Any, choices: Any) -> Any:
        steps = np.where(self.is_whole, 1, (self.high - self.low) / np.maximum(choices - 1, 1))
        return self.action(self.low + np.asarray(indices) * steps)

    def action(self, numbers: np.ndarray) -> Any:
        return _assemble(self.space, iter(numbers))


class BoxActions(gym.ActionWrapper[Any, Any, Any]):
    """Actions as a flat Box from -1 to 1. Each value of a whole number gets an equal share.

    A number with no bound stays within `limit` of its other bound, or of 0.
    """

    def __init__(self, env: Env, limit: float = DEFAULT_LIMIT) -> None:
        super().__init__(env)
        self.numbers = ActionNumbers(env.action_space, limit)
        self.action_space = spaces.Box(-1, 1, self.numbers.low.shape, np.float32)

    def action(self, action: Any) -> Any:
        low, high, is_whole = self.numbers.low, self.numbers.high, self.numbers.is_whole
        share = (np.asarray(action, np.float64).clip(-1, 1) + 1) / 2
        offset = np.where(is_whole, np.floor(share * (high - low + 1)), share * (high - low))
        return self.numbers.action(np.minimum(low + offset, high))


class MultiDiscreteActions(gym.ActionWrapper[Any, Any, Any]):
    """Actions as one choice, counted from 0, for each number. A real one has `bins` values."""

    def __init__(self, env: Env, bins: int = DEFAULT_BINS, limit: float = DEFAULT_LIMIT) -> None:
        super().__init__(env)
        self.numbers = ActionNumbers(env.action_space, limit)
        choices = self.numbers.choices(bins)
        _check_choices(sum(choices))
        self.choices = np.array(choices)
        self.action_space = spaces.MultiDiscrete(self.choices)

    def action(self, action: Any) -> Any:
        return self.numbers.chosen(action, self.choices)


class DiscreteActions(gym.ActionWrapper[Any, Any, Any]):
    """Actions as one choice, counted from 0, among all combinations. A real number has `bins`."""

    def __init__(self, env: Env, bins: int = DEFAULT_BINS, limit: float = DEFAULT_LIMIT) -> None:
        super().__init__(env)
        self.numbers = ActionNumbers(env.action_space, limit)
        choices = self.numbers.choices(bins)
        _check_choices(math.prod(choices))
        self.choices = np.array(choices)
        self.action_space = spaces.Discrete(math.prod(choices))

    def action(self, action: Any) -> Any:
        return self.numbers.chosen(np.unravel_index(int(action), self.choices), self.choices)


class FlatDictObservation(gym.ObservationWrapper[Any, Any, Any]):
    """Nested Dicts and Tuples as one Dict. An entry that SB3 cannot read as it is gets flattened.

    Unlike Gymnasium's FlattenObservation, it keeps the entries apart, and images whole.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.entries: dict[str, tuple[tuple[Any, ...], bool]] = {}
        parts = []
        for path, part in leaves(env.observation_space):
            if not has_fixed_size(part):
                raise TypeError(f"it takes entries of a fixed size, and not {part}")
            key = "_".join(map(str, path)).replace(".", "_") or "observation"
            while key in self.entries or not names_a_layer(key):
                key += "_"
            is_kept = is_plain(part) and not is_scalar_box(part) and not is_small_image(part)
            is_kept &= not isinstance(part, spaces.MultiDiscrete)  # the same one-hot input
            self.entries[key] = path, is_kept
            parts.append((key, part if is_kept else spaces.flatten_space(part)))
        self.observation_space = spaces.Dict(parts)

    def observation(self, observation: Any) -> dict[str, Any]:
        flat = {}
        for key, (path, is_kept) in self.entries.items():
            value: Any = observation
            space: Any = self.env.observation_space
            for step in path:
                value, space = value[step], space[step]
            flat[key] = value if is_kept else spaces.flatten(space, value)
        return flat

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        if not self.entries["achieved_goal"][1]:
            raise BadInput("HER cannot use goals that were flattened. Make the env's goals a Box.")
        return self.env.get_wrapper_attr("compute_reward")(achieved_goal, desired_goal, info)


def has_fixed_size(space: Space) -> bool:
    try:
        return space.is_np_flattenable
    except NotImplementedError:  # a class of the env's own
        return False


def names_a_layer(key: Any) -> bool:
    """SB3 keeps a Dict's extractors in a ModuleDict, under the same keys."""
    is_name = isinstance(key, str) and key != "" and "." not in key
    return is_name and not hasattr(torch.nn.ModuleDict(), key)


def is_bounded(box: spaces.Box) -> bool:
    return all(side.all() for side in _has_bounds(box))


def is_scalar_box(space: Space) -> bool:
    return isinstance(space, spaces.Box) and not space.shape


def is_small_image(space: Space) -> bool:
    shape = space.shape or ()
    if not is_image_space(space):
        return False
    return min(shape[1:] if np.argmin(shape) == 0 else shape[:2]) < _MIN_IMAGE_SIDE


def _is_whole(part: Space) -> bool:
    return np.dtype(part.dtype).kind != "f"


def _has_bounds(box: spaces.Box) -> tuple[np.ndarray, np.ndarray]:
    return (
        (box.bounded_below & (box.low.astype(float) > -_AS_GOOD_AS_UNBOUNDED)).ravel(),
        (box.bounded_above & (box.high.astype(float) < _AS_GOOD_AS_UNBOUNDED)).ravel(),
    )


def _ranges(part: Space, limit: float) -> np.ndarray:
    low, high = np.array(bounds(part), np.float64).reshape(2, -1)
    if isinstance(part, spaces.Box):
        limit = math.ceil(limit) if _is_whole(part) else limit
        has_low, has_high = _has_bounds(part)
        low, high = (
            np.maximum(low, np.where(has_low, low, np.where(has_high, high, 0) - limit)),
            np.minimum(high, np.where(has_high, high, np.where(has_low, low, 0) + limit)),
        )
    return np.array([low, high])


def _assemble(space: Space, numbers: Iterator[float]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _assemble(part, numbers) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_assemble(part, numbers) for part in space)
    shape = space.shape or ()
    values = np.fromiter(numbers, np.float64, math.prod(shape)).reshape(shape).astype(space.dtype)
    clipped = np.clip(values, *bounds(space) or ())
    return clipped if isinstance(space, spaces.Discrete) else np.asarray(clipped)


def _check_choices(count: int) -> None:
    if count > MAX_CHOICES:
        raise ValueError(f"it would have more than the limit of {MAX_CHOICES:,} choices")
