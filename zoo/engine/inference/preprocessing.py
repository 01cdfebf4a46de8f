"""The steps between a raw observation and the policy: normalising, frame stacks, channel order.

It reads its settings from SB3's own wrappers and changes nothing in them, so an agent can be
evaluated on the statistics of a run that is still training.
"""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.vec_env import VecEnv, VecFrameStack, VecNormalize, VecTransposeImage
from stable_baselines3.common.vec_env.stacked_observations import StackedObservations

from zoo.engine.spaces import Space

Batch = Any
"""An array with one row for each env, or a dict of such arrays."""
_MOMENTS = ("mean", "var", "count")


class Preprocessing:
    def __init__(self, venv: VecEnv, raw: VecEnv) -> None:
        """The wrappers of `venv` that lie outside `raw`."""
        self.wrappers: list[Any] = []
        while venv is not raw:
            self.wrappers.insert(0, venv)
            venv = venv.venv  # type: ignore[attr-defined]
        normalizers = (wrapper for wrapper in self.wrappers if isinstance(wrapper, VecNormalize))
        self.normalizer = next(normalizers, None)

    def __call__(
        self, batch: Batch, stacks: tuple[Batch, ...], starts: np.ndarray
    ) -> tuple[Batch, tuple[Batch, ...]]:
        """The policy's input, and the frame stacks to pass in with the next batch."""
        earlier, updated = iter(stacks), []
        for wrapper in self.wrappers:
            if isinstance(wrapper, VecNormalize):
                batch = wrapper.normalize_obs(batch)
            elif isinstance(wrapper, VecFrameStack):
                batch = _stack(wrapper.stacked_obs, next(earlier, None), batch, starts)
                updated.append(batch)
            elif isinstance(wrapper, VecTransposeImage):
                batch = wrapper.transpose_observations(batch)
        return batch, tuple(updated)

    def before_normalising(self) -> Preprocessing:
        """The steps that give the normaliser's input, which is what a replay buffer stores."""
        inner = copy.copy(self)
        if self.normalizer:
            inner.wrappers = self.wrappers[: self.wrappers.index(self.normalizer)]
            inner.normalizer = None
        return inner

    def moments(self) -> dict[str, RunningMeanStd]:
        if self.normalizer is None:
            return {}
        moments = {"ret_rms": self.normalizer.ret_rms}
        observed = self.normalizer.obs_rms if self.normalizer.norm_obs else {}
        if isinstance(observed, dict):
            return moments | {f"obs_rms.{key}": part for key, part in observed.items()}
        return moments | {"obs_rms": observed}

    def statistics(self) -> dict[str, np.ndarray]:
        return {
            f"{name}.{moment}": np.array(getattr(running, moment), np.float64)
            for name, running in self.moments().items()
            for moment in _MOMENTS
        }

    def load_statistics(self, statistics: dict[str, np.ndarray]) -> None:
        shapes = {name: array.shape for name, array in self.statistics().items()}
        if shapes != {name: array.shape for name, array in statistics.items()}:
            raise ValueError("its normalisation statistics do not fit the normalize setting")
        for name, running in self.moments().items():
            running.mean, running.var = (statistics[f"{name}.{m}"].copy() for m in ("mean", "var"))
            running.count = float(statistics[f"{name}.count"])


def needs_transposing(space: Space) -> bool:
    """Whether a space has images with the channels last. torch wants them first."""
    if isinstance(space, spaces.Dict):
        return any(map(needs_transposing, space.values()))
    is_image = isinstance(space, spaces.Box) and is_image_space(space)
    return is_image and not is_image_space_channels_first(space)  # type: ignore[arg-type]


def _stack(layout: StackedObservations[Any], earlier: Batch, batch: Batch, starts: Any) -> Batch:
    if isinstance(batch, dict):
        parts = layout.sub_stacked_observations
        return {k: _stack(parts[k], earlier and earlier[k], batch[k], starts) for k in parts}
    axis = layout.stack_dimension
    if earlier is None:
        earlier = np.zeros((len(batch), *layout.stacked_shape), layout.stacked_obs.dtype)
    kept = np.take(earlier, range(batch.shape[axis], earlier.shape[axis]), axis)
    kept[starts] = 0
    return np.concatenate([kept, batch], axis, dtype=earlier.dtype, casting="unsafe")
