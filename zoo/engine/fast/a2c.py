"""Advantage actor-critic (Mnih et al., 2016), with synchronous workers."""

from __future__ import annotations

import numpy as np
from stable_baselines3 import A2C

from zoo.engine.fast.kernels import losses
from zoo.engine.fast.on_policy import FastOnPolicy


class FastA2C(FastOnPolicy, A2C):
    def train(self) -> None:
        self._begin_training(self.policy.optimizer)
        rollout = self._rollout()
        # The order does not affect the gradient, but drawing it keeps later draws equal to SB3's.
        batch = rollout.take(np.random.permutation(len(rollout.states)))
        if self.normalize_advantage:
            losses.standardize(batch.advantages)

        log_prob, entropy = self._actor.evaluate(batch.states, batch.actions)
        d_log_prob = -batch.advantages / len(log_prob)
        self._actor.backward(d_log_prob, d_entropy=-float(self.ent_coef))
        value_loss = self._fit_critic(batch)
        self._step()

        self._n_updates += 1
        policy_loss = float((d_log_prob * log_prob).sum())
        self._record(entropy_loss=-entropy, policy_loss=policy_loss, value_loss=value_loss)
