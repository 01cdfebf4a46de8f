"""A Gymnasium VectorEnv as an SB3 VecEnv, which starts an episode in the step that ends one."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

ONLY_RESETS = "only_resets"
"""In the info of a step in which the env ignored its action and began a new episode."""


class FromGymnasium(VecEnv):
    """A vector that resets at the next step, and cannot reset single envs, uses up that step.

    The learner then sees an episode of one step that is truncated at once, so that no return and
    no frame stack spans two real episodes.
    """

    def __init__(self, vector: VectorEnv[Any, Any, Any]) -> None:
        self.vector = vector
        self._mode = AutoresetMode(vector.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        # Only these are known to respect `reset_mask`. Any other might reset all its envs.
        self._resets_single_envs = self._mode == AutoresetMode.DISABLED or (
            self._mode == AutoresetMode.NEXT_STEP
            and type(vector) in (SyncVectorEnv, AsyncVectorEnv)
        )
        self._last_observations: dict[int, Any] = {}
        spaces = (vector.single_observation_space, vector.single_action_space)
        super().__init__(vector.num_envs, *spaces)

    def reset(self) -> Any:
        observations, _ = self.vector.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._last_observations = {}
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, batched = self.vector.step(self._actions)
        rewards, dones = np.array(rewards), np.logical_or(terminated, truncated)
        infos = [_info_of(batched, index, self.num_envs) for index in range(self.num_envs)]
        resetting, self._last_observations = self._last_observations, {}
        for index in dones.nonzero()[0].tolist():
            info = infos[index]
            last = info.pop("final_obs") if "final_obs" in info else _row(observations, index)
            info |= info.pop("final_info", None) or {}
            info["terminal_observation"] = last
            info["TimeLimit.truncated"] = not terminated[index]
            if self._mode == AutoresetMode.NEXT_STEP and not self._resets_single_envs:
                self._last_observations[index] = last
        if self._resets_single_envs and dones.any():
            observations, _ = self.vector.reset(options={"reset_mask": dones.copy()})
        for index, last in resetting.items():
            dones[index] = True
            truncation = {"terminal_observation": last, "TimeLimit.truncated": True}
            infos[index] = {ONLY_RESETS: True, **truncation}
        return observations, rewards, dones, infos

    def close(self) -> None:
        self.vector.close()

    def get_images(self) -> Any:
        return self.vector.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        owner = self.vector if hasattr(self.vector, attr_name) else self.vector.unwrapped
        return [getattr(owner, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.vector.unwrapped, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        inner = self.vector.unwrapped
        if isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
            results = inner.call(method_name, *args, **kwargs)
        else:
            results = (getattr(inner, method_name)(*args, **kwargs),) * self.num_envs
        return [results[index] for index in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _row(batch: Any, index: int) -> Any:
    if isinstance(batch, Mapping):
        return {key: _row(part, index) for key, part in batch.items()}
    return copy.copy(batch[index])


def _info_of(batched: Mapping[str, Any], index: int, size: int) -> dict[str, Any]:
    """One env's entries. Gymnasium marks under `_key` which envs have `key`."""
    info = {}
    for key, values in batched.items():
        has_key = batched.get(f"_{key}")
        if str(key).startswith("_") or (has_key is not None and not has_key[index]):
            continue
        if isinstance(values, Mapping):
            info[key] = _info_of(values, index, size)
        else:
            is_batch = isinstance(values, list | tuple) or getattr(values, "ndim", 0) > 0
            info[key] = values[index] if is_batch and len(values) == size else values
    return info
