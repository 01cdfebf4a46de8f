"""Deep Q-learning (Mnih et al., 2015)."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from statistics import fmean

import numpy as np
from stable_baselines3 import DQN

from zoo.engine.fast.kernels import losses
from zoo.engine.fast.network import Network
from zoo.engine.fast.off_policy import FastOffPolicy
from zoo.engine.fast.parameters import clipping_scale
from zoo.engine.fast.replay import Batch
from zoo.engine.fast.threads import Task

_ROWS_AHEAD = 512


class FastDQN(FastOffPolicy, DQN):
    def _build(self) -> None:
        super()._build()
        self._q = Network(self.q_net.q_net)
        self._q_target = self._target(self.q_net_target.q_net)
        self._q_optimizer = self._optimizer(self.policy.optimizer, self._q.parameters)

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self._begin_training(self.policy.optimizer)
        q, history = self._q, []
        for states, actions, targets in self._regression_batches(gradient_steps, batch_size):
            values = q.forward(states)
            history.append(losses.huber_at_actions(values, actions, targets, q.d_outputs))
            q.backward()
            squared_norm = q.parameters.squared_gradient_norm()
            self._q_optimizer.step(clipping_scale(squared_norm, self.max_grad_norm))
        self._n_updates += gradient_steps
        self._record(loss=fmean(history))

    def _targets(self, batch: Batch) -> np.ndarray:
        """r + gamma max Q'(s', a')"""
        # The copy is faster to reduce, and QEMU 7.2 miscomputes NumPy's maximum of strided floats.
        best = self._q_target.forward(batch.next_states).T.copy().max(axis=0)
        return batch.rewards + batch.discounts * best

    def _regression_batches(self, count: int, size: int) -> Iterator[tuple[np.ndarray, ...]]:
        """The target network is constant during `train`, so targets are computed ahead, in bulk."""
        group = max(_ROWS_AHEAD // size, 1)
        upcoming = self._replay.sample(size, min(group, count))
        task = Task(partial(self._targets, upcoming))
        while count > 0:
            batch, targets = upcoming, task.result()
            if (count := count - group) > 0:
                upcoming = self._replay.sample(size, min(group, count))
                task = Task(partial(self._targets, upcoming)).submit(self._q.work(group * size))
            for start in range(0, len(targets), size):
                rows = slice(start, start + size)
                yield batch.states[rows], batch.actions[rows, 0], targets[rows]

    def _act(self, rows: np.ndarray, deterministic: bool) -> np.ndarray:
        if not deterministic and np.random.rand() < self.exploration_rate:
            return np.array([self.action_space.sample() for _ in rows])
        self._q.parameters.sync()
        return self._q.forward(rows).argmax(axis=1)

    def _on_step(self) -> None:
        self._n_calls += 1
        if self._n_calls % max(self.target_update_interval // self.n_envs, 1) == 0:
            self._q.parameters.sync()
            self._q_target.parameters.sync()
            self._q_target.parameters.polyak_update(self._q.parameters, self.tau)
        self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)
        self.logger.record("rollout/exploration_rate", self.exploration_rate)
