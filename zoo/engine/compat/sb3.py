"""The private APIs of Stable-Baselines3 and sb3-contrib.

Subclasses, such as the fast algorithms, use the protected members that they inherit directly.
tests/engine/compat/test_sb3.py lists those members with their signatures.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import TensorBoardOutputFormat
from stable_baselines3.common.save_util import recursive_getattr
from stable_baselines3.her import HerReplayBuffer

PRIVATE_PROGRESS = (
    *("_n_updates", "_n_calls", "_episode_num", "_current_progress_remaining"),
    *("_last_obs", "_last_original_obs", "_last_episode_starts"),
)
"""The private attributes of a model that carry over between rollouts. Snapshots use these keys."""


def networks_and_optimisers(model: BaseAlgorithm) -> dict[str, Any]:
    """Each part of the model that has a state dict, by its dotted attribute name."""
    return {name: recursive_getattr(model, name) for name in model._get_torch_save_params()[0]}


def tensor_attributes(model: BaseAlgorithm) -> list[str]:
    """The names of the model's tensors that are in no state dict."""
    return model._get_torch_save_params()[1]


def lstm_states(model: BaseAlgorithm) -> list[list[torch.Tensor]] | None:
    """The hidden and cell states of the actor and the critic, if the model has LSTMs."""
    states = getattr(model, "_last_lstm_states", None)
    return states and [list(pair) for pair in states]


def set_lstm_states(model: Any, states: list[list[torch.Tensor]]) -> None:
    pairs = (tuple(state.to(model.device, copy=True) for state in pair) for pair in states)
    model._last_lstm_states = type(model._last_lstm_states)(*pairs)


def count_fps_from_here(model: BaseAlgorithm) -> None:
    """Leave the steps made so far out of the logged speed."""
    model._num_timesteps_at_start = model.num_timesteps


def start_new_episodes(model: Any) -> None:
    """Reset the envs of a model that is in the middle of `learn`."""
    model._last_obs = model.env.reset()
    model._last_episode_starts = np.ones(model.n_envs, dtype=bool)
    if (normalizer := model.get_vec_normalize_env()) is not None:
        model._last_original_obs = normalizer.get_original_obs()
    if model.action_noise is not None:
        model.action_noise.reset()


def open_episode_starts(buffer: HerReplayBuffer) -> np.ndarray:
    """For each env, the row at which its unfinished episode began. This is not a copy."""
    return buffer._current_ep_start


def close_episode(buffer: HerReplayBuffer, env: int) -> None:
    """Let HER sample from the unfinished episode of the env with this index."""
    buffer._compute_episode_length(env)


def greedy_action(policy: Any, observation: Any, *lstm_inputs: Any, **masks: Any) -> Any:
    """`predict` on tensors, before clipping or scaling.

    An LSTM policy also takes its state and the episode starts, and also returns its next state.
    """
    return policy._predict(observation, *lstm_inputs, deterministic=True, **masks)


class ResumingTensorBoard(TensorBoardOutputFormat):
    """TensorBoard hides the events from `first_step` on that an earlier process wrote."""

    def __init__(self, folder: Path, first_step: int) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self.writer = SummaryWriter(str(folder), purge_step=first_step)
        self._is_closed = False
