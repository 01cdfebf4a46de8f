"""Twin delayed DDPG (Fujimoto et al., 2018), and DDPG (Lillicrap et al., 2016) as a case of it."""

from __future__ import annotations

from functools import reduce
from statistics import fmean

import numpy as np
from stable_baselines3 import DDPG, TD3

from zoo.engine.fast.kernels import losses
from zoo.engine.fast.network import Network
from zoo.engine.fast.noise import standard_normal
from zoo.engine.fast.off_policy import FastOffPolicy
from zoo.engine.fast.replay import Batch


class FastTD3(FastOffPolicy, TD3):
    def _build(self) -> None:
        super()._build()
        self._actor = Network(self.actor.mu)
        self._actor_target = self._target(self.actor_target.mu)
        self._actor_optimizer = self._optimizer(self.actor.optimizer, self._actor.parameters)
        self._critics = self._build_critics(self.critic, self.critic_target)

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self._begin_training(self.actor.optimizer, self.critic.optimizer)
        actor_losses, critic_losses = [], []
        for _ in range(gradient_steps):
            self._n_updates += 1
            batch = self._replay.sample(batch_size)
            critic_losses.append(self._fit_critics(batch))
            if self._n_updates % self.policy_delay == 0:
                actor_losses.append(self._fit_actor(batch))
                self._critics.update_targets(self.tau)
                self._actor_target.parameters.polyak_update(self._actor.parameters, self.tau)
        self._record(critic_loss=fmean(critic_losses))
        if actor_losses:
            self._record(actor_loss=fmean(actor_losses))

    def _fit_critics(self, batch: Batch) -> float:
        """Regress each Q on r + gamma min Q'(s', a'), for a smoothed target action a'."""
        noise = float(self.target_policy_noise) * standard_normal(*batch.actions.shape)
        noise = noise.clip(-self.target_noise_clip, self.target_noise_clip)
        next_actions = (np.tanh(self._actor_target.forward(batch.next_states)) + noise).clip(-1, 1)
        next_q = reduce(np.minimum, self._critics.target_values(batch.next_states, next_actions))
        targets = batch.rewards + batch.discounts * next_q[:, 0]
        return self._critics.fit(batch, lambda q, d_q: losses.squared_error(q, targets, 1.0, d_q))

    def _fit_actor(self, batch: Batch) -> float:
        """Maximise the first critic's value."""
        critic = self._critics.networks[0]
        actions = np.tanh(self._actor.forward(batch.states))
        q = critic.forward(batch.states, actions)
        critic.d_outputs.fill(-1 / len(q))
        d_actions = critic.backward_to_actions(actions.shape[1])
        self._actor.d_outputs[...] = d_actions * (1 - np.square(actions))
        self._actor.backward(parallel=True)
        self._actor_optimizer.step()
        return -float(q.mean())

    def _act(self, rows: np.ndarray, deterministic: bool) -> np.ndarray:
        self._actor.parameters.sync()
        return np.tanh(self._actor.forward(rows))


class FastDDPG(FastTD3, DDPG):
    """SB3's constructor leaves TD3 with one critic, no delay and no smoothing."""
