"""Action masks, as sb3-contrib defines them: the env's `action_masks()` says what is allowed."""

from __future__ import annotations

import inspect
import logging
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from zoo.engine.spaces import Space
from zoo.errors import BadInput
from zoo.spec.algorithms import MASKING_ALGORITHM
from zoo.spec.run_spec import RunSpec

MASKS = "action_masks"
"""The name of the env's method, of `predict`'s argument and of the ONNX graph's input."""

log = logging.getLogger("zoo")


def takes_masks(model_class: type[BaseAlgorithm]) -> bool:
    """Whether its `predict`, or one that it overrides, has that argument."""
    methods = (vars(base).get("predict") for base in model_class.__mro__)
    return any(MASKS in inspect.signature(method).parameters for method in methods if method)


def has_masks(venv: VecEnv) -> bool:
    with suppress(NotImplementedError, TypeError):  # few native vector envs implement get_attr
        return venv.has_attr(MASKS)
    return False


def check_env_masks(spec: RunSpec, model: BaseAlgorithm, venv: VecEnv) -> None:
    """Refuse an env without masks if the model needs them."""
    if takes_masks(type(model)) and not has_masks(venv):
        raise BadInput(
            f"{spec.algo} needs action masks, and {spec.env} has no {MASKS}() method. Add one "
            "that returns true for each allowed action. If the env gives info['action_mask'], "
            "use -params env_wrapper:zoo.wrappers.MasksFromInfo."
        )


def warn_of_unused_masks(spec: RunSpec, model: BaseAlgorithm, venv: VecEnv) -> None:
    if not takes_masks(type(model)) and has_masks(venv):
        log.warning(
            "%s has action masks, which %s ignores, so it may take actions that are not allowed. "
            "--algo %s uses them.",
            *(spec.env, spec.algo, MASKING_ALGORITHM),
        )


def env_masks(venv: VecEnv) -> np.ndarray:
    """A row for each env."""
    return np.stack(venv.env_method(MASKS)).reshape(venv.num_envs, -1).astype(bool)


def choice_counts(space: Space) -> list[int]:
    """A mask has this many entries for each of the action's choices, end to end."""
    if isinstance(space, spaces.MultiBinary):
        return [2] * int(np.prod(space.shape))
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    raise BadInput(f"Action masks need discrete actions, and not {space}. Use another algorithm.")


def checked_masks(masks: Any, space: Space, size: int | None) -> np.ndarray:
    """A caller's masks, with a batch axis. `size` is None for a single observation."""
    counts = choice_counts(space)
    shape = (sum(counts),) if size is None else (size, sum(counts))
    expected = f"true or false for each action, in the shape {shape}"
    if masks is None:
        raise BadInput(
            f"This agent was trained with action masks. Pass {MASKS}: {expected}, as the env's "
            f"{MASKS}() returns it."
        )
    try:
        array = np.asarray(masks, float)
        if array.size != np.prod(shape) or (size is not None and array.shape[:1] != (size,)):
            raise ValueError
        if not np.isin(array, (0, 1)).all():
            raise ValueError
    except (TypeError, ValueError, OverflowError):
        raise BadInput(f"{MASKS} takes {expected}.") from None
    rows = array.reshape(size or 1, -1).astype(bool)
    if not all(part.any(axis=1).all() for part in np.split(rows, np.cumsum(counts)[:-1], axis=1)):
        raise BadInput(f"{MASKS} allows no action. Allow at least one.")
    return rows
