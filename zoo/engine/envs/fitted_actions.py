"""Actions that SB3 gets right but for their type, or for a rounding error past a bound."""

from __future__ import annotations

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from zoo.engine.spaces import Space


def needs_fitting(space: Space) -> bool:
    """SB3 gives int64 choices and float32 numbers, and reaches `high` as `low + (high - low)`."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return bool(space.dtype != np.int64)
    if not isinstance(space, spaces.Box) or space.dtype.kind != "f":
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        highest = space.low + (space.high - space.low)
    overshoots = np.isfinite(highest) & (highest > space.high)
    return space.dtype == np.float16 or bool(overshoots.any())


def fitted(actions: np.ndarray, space: Space) -> np.ndarray:
    if isinstance(space, spaces.Box):
        actions = np.clip(actions, space.low, space.high)
    return np.asarray(actions, space.dtype)


class FittedActions(VecEnvWrapper):
    keeps_own_state = True

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_async(self, actions: np.ndarray) -> None:
        self.venv.step_async(fitted(actions, self.action_space))

    def step_wait(self) -> VecEnvStepReturn:
        return self.venv.step_wait()
