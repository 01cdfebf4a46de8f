"""Soft actor-critic with a learned temperature (Haarnoja et al., 2018)."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections import defaultdict
from functools import partial, reduce
from statistics import fmean
from typing import Any

import numpy as np
from stable_baselines3 import SAC

from zoo.engine.fast.kernels import losses
from zoo.engine.fast.noise import StateDependentNoise
from zoo.engine.fast.off_policy import FastOffPolicy
from zoo.engine.fast.parameters import Parameters
from zoo.engine.fast.replay import Batch
from zoo.engine.fast.squashed import squashed_actors
from zoo.engine.fast.threads import in_parallel


class SoftActorCritic(FastOffPolicy):
    """The update of SAC and of TQC, which differ only in their critics."""

    actor: Any
    critic: Any
    critic_target: Any
    ent_coef_optimizer: Any
    ent_coef_tensor: Any
    log_ent_coef: Any
    target_entropy: Any
    target_update_interval: int

    def _build(self) -> None:
        super()._build()
        self._actor, self._next_actor = squashed_actors(self.actor)
        if self.use_sde:
            self._noise = StateDependentNoise(self.actor.action_dist, self._actor.network)
        parameters = self._actor.network.parameters
        self._actor_optimizer = self._optimizer(self.actor.optimizer, parameters)
        self._critics = self._build_critics(self.critic, self.critic_target)
        if self.ent_coef_optimizer is not None:
            self._log_alpha = Parameters([self.log_ent_coef])
            self._alpha_optimizer = self._optimizer(self.ent_coef_optimizer, self._log_alpha)

    def train(self, gradient_steps: int, batch_size: int = 64) -> None:
        optimizers = self.actor.optimizer, self.critic.optimizer, self.ent_coef_optimizer
        self._begin_training(*filter(None, optimizers))
        history = defaultdict(list)
        for step in range(gradient_steps):
            metrics = self._update(self._replay.sample(batch_size))
            if step % self.target_update_interval == 0:
                self._critics.update_targets(self.tau)
            for name, value in metrics.items():
                history[name].append(value)
        self._n_updates += gradient_steps
        self._record(**{name: fmean(values) for name, values in history.items()})

    def _update(self, batch: Batch) -> dict[str, float]:
        size = len(batch.states)
        self._actor.draw(size)
        self._next_actor.draw(size)
        (actions, log_prob), (next_actions, next_log_prob) = in_parallel(
            self._actor.network.work(size),
            partial(self._actor.sample, batch.states),
            partial(self._next_actor.sample, batch.next_states),
        )
        entropy = -float(log_prob.sum()) / size
        metrics = self._fit_temperature(entropy)
        alpha = metrics["ent_coef"]

        next_values = self._critics.target_values(batch.next_states, next_actions)
        metrics["critic_loss"] = self._fit_critics(batch, next_values, -alpha * next_log_prob)

        # The actor minimises mean(alpha log pi(a | s) - Q(s, a)).
        value = self._actor_objective(self._critics.values(batch.states, actions))
        self._actor.backward(self._critics.d_actions(actions), d_log_prob=alpha / size)
        self._actor_optimizer.step()
        metrics["actor_loss"] = -alpha * entropy - value
        return metrics

    def _fit_temperature(self, entropy: float) -> dict[str, float]:
        """Minimise log(alpha) (H - target). The rest of this update uses the old alpha."""
        if self.ent_coef_optimizer is None:
            return {"ent_coef": self.ent_coef_tensor.item()}
        log_alpha, excess = self._log_alpha.values.item(), entropy - float(self.target_entropy)
        self._log_alpha.gradients[0] = excess
        self._alpha_optimizer.step()
        return {"ent_coef": math.exp(log_alpha), "ent_coef_loss": log_alpha * excess}

    @abstractmethod
    def _fit_critics(self, batch: Batch, next_values: list[np.ndarray], bonus: np.ndarray) -> float:
        """Step the critics towards the soft target, given the next action's entropy `bonus`."""

    @abstractmethod
    def _actor_objective(self, values: list[np.ndarray]) -> float:
        """The mean value that the actor maximises. Its negative gradient is left in the critics."""

    def _act(self, rows: np.ndarray, deterministic: bool) -> np.ndarray:
        self._actor.network.parameters.sync()
        return self._actor.act(rows, deterministic)


class FastSAC(SoftActorCritic, SAC):
    def _fit_critics(self, batch: Batch, next_values: list[np.ndarray], bonus: np.ndarray) -> float:
        targets = batch.rewards + batch.discounts * (reduce(np.minimum, next_values)[:, 0] + bonus)
        errors = self._critics.fit(batch, lambda q, d_q: losses.squared_error(q, targets, 0.5, d_q))
        return 0.5 * errors

    def _actor_objective(self, values: list[np.ndarray]) -> float:
        q = np.concatenate(values, axis=1)
        lowest = q.argmin(axis=1)
        for index, critic in enumerate(self._critics.networks):
            critic.d_outputs[:, 0] = (lowest == index) / -len(q)
        return float(reduce(np.minimum, values).sum()) / len(q)
