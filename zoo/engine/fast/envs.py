"""SB3's vector envs with less overhead in each step, and the same results bit for bit."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import numpy as np
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

_IMMUTABLE = frozenset(
    {bool, int, float, str, type(None), np.bool_, np.int32, np.int64, np.float32, np.float64}
)


class LeanDummyVecEnv(DummyVecEnv):
    """Returns copies, as its parent does, but skips `deepcopy` when all values are scalars."""

    def step_wait(self) -> Any:
        for index, (env, action) in enumerate(zip(self.envs, self.actions, strict=False)):
            observation, reward, terminated, truncated, info = env.step(action)
            info["TimeLimit.truncated"] = truncated and not terminated
            if done := terminated or truncated:
                info["terminal_observation"] = observation
                observation, self.reset_infos[index] = env.reset()
            self.buf_rews[index], self.buf_dones[index], self.buf_infos[index] = reward, done, info
            self._save_obs(index, observation)
        infos = [_copy_of(info) for info in self.buf_infos]
        return self._obs_from_buf(), self.buf_rews.copy(), self.buf_dones.copy(), infos

    def _obs_from_buf(self) -> Any:
        whole = self.buf_obs.get(None)  # type: ignore[call-overload]
        return super()._obs_from_buf() if whole is None else whole.copy()


def _copy_of(info: dict[str, Any]) -> dict[str, Any]:
    if type(info) is dict and _IMMUTABLE.issuperset(map(type, info.values())):
        return info.copy()
    return deepcopy(info)


class LeanVecNormalize(VecNormalize):
    """The same arithmetic as its parent, with one copy less and a fast path for one env."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.ret_rms = _Moments()
        if self.norm_obs and isinstance(self.obs_rms, dict):
            self.obs_rms = {
                key: _Moments(shape=rms.mean.shape) for key, rms in self.obs_rms.items()
            }
        elif self.norm_obs:
            self.obs_rms = _Moments(shape=self.obs_rms.mean.shape)

    def normalize_obs(self, obs: Any) -> Any:
        if self.norm_obs and isinstance(self.obs_rms, RunningMeanStd):
            return self._normalize_obs(obs, self.obs_rms).astype(np.float32)
        return super().normalize_obs(obs)


class _Moments(RunningMeanStd):
    """Snapshots store this class's name, so it must not change."""

    def update(self, arr: np.ndarray) -> None:
        if len(arr) > 1:
            super().update(arr)
            return
        # A single sample is its own mean and has no variance.
        delta, count = arr[0] - self.mean, self.count + 1
        self.mean = self.mean + delta / count
        self.var = (self.var * self.count + delta * delta * self.count / count) / count
        self.count = count
