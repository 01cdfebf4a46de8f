"""What every fast algorithm adds to its SB3 class."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm

from zoo.engine.compat.torch import avoid_dynamo_import
from zoo.engine.fast.features import features, is_batch
from zoo.engine.fast.noise import StateDependentNoise
from zoo.engine.fast.parameters import Optimizer, Parameters
from zoo.errors import RunFailed


class FastAlgorithm(BaseAlgorithm):
    """Placed before an SB3 algorithm in a class's bases.

    All state that outlasts an iteration stays in SB3's own attributes, and random numbers
    come from SB3's generators in SB3's order.
    """

    _noise: StateDependentNoise  # Only under gSDE.

    def _setup_model(self) -> None:
        avoid_dynamo_import()
        super()._setup_model()  # type: ignore[safe-super]
        stock = set(vars(self))
        self._views: list[Parameters | Optimizer] = []
        self._build()
        self._unsaved = [*(set(vars(self)) - stock), "_unsaved"]

    @abstractmethod
    def _build(self) -> None:
        """Build the fast networks and optimisers on the weights of SB3's policy."""

    @abstractmethod
    def _act(self, rows: np.ndarray, deterministic: bool) -> np.ndarray:
        """A new array of the policy's actions, before they are clipped or scaled."""

    def _optimizer(self, original: torch.optim.Optimizer, parameters: Parameters) -> Optimizer:
        optimizer = Optimizer(original, parameters)
        self._views += [parameters, optimizer]
        return optimizer

    def _begin_training(self, *optimizers: torch.optim.Optimizer) -> None:
        self._update_learning_rate(list(optimizers))
        for view in self._views:
            view.sync()

    def _noise_is_due(self, step: int) -> bool:
        return self.use_sde and self.sde_sample_freq > 0 and step % self.sde_sample_freq == 0

    def _record(self, **metrics: float) -> None:
        for name, value in metrics.items():
            if name.endswith("loss") and math.isnan(value):
                raise RunFailed(
                    f"Training diverged: {name} is NaN at step {self.num_timesteps}. Check the "
                    "env's observations and rewards for NaN, or lower learning_rate."
                )
            self.logger.record(f"train/{name}", value)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, Any]:
        if not is_batch(self.observation_space, observation):
            return super().predict(observation, state, episode_start, deterministic)
        actions = self._act(features(self.observation_space, observation), deterministic)
        return self._into_bounds(self._shaped(actions)), state

    def _shaped(self, actions: np.ndarray) -> np.ndarray:
        return actions.reshape(-1, *(self.action_space.shape or ()))

    def _into_bounds(self, actions: np.ndarray) -> np.ndarray:
        if not isinstance(self.action_space, spaces.Box):
            return actions
        if self.policy.squash_output:
            return self.policy.unscale_action(actions)
        return actions.clip(self.action_space.low, self.action_space.high)

    def _excluded_save_params(self) -> list[str]:
        return super()._excluded_save_params() + self._unsaved
