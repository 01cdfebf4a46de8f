"""Prioritised replay (Schaul et al., 2016): an algorithm with its own arguments and buffer."""

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer
from torch.nn import functional


class PrioritizedBuffer(ReplayBuffer):
    """Draws each row in proportion to its priority. For millions of rows, use a sum tree."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        if self.n_envs > 1 or self.optimize_memory_usage:
            raise ValueError("PrioritizedBuffer needs n_envs 1, and no optimize_memory_usage")
        self.priorities = np.zeros(self.buffer_size)
        self.highest = 1.0

    def add(self, *args, **kwargs):
        self.priorities[self.pos] = self.highest  # so that a new row is soon drawn
        super().add(*args, **kwargs)

    def draw(self, batch_size, beta, env):
        """A batch, its rows, and the weights that correct for how they were drawn."""
        priorities = self.priorities[: self.size()]
        rows = np.random.choice(len(priorities), batch_size, p=priorities / priorities.sum())
        weights = (priorities[rows] / priorities[rows].min()) ** -beta
        return self._get_samples(rows, env), rows, self.to_torch(weights[:, None]).float()

    def update(self, rows, priorities):
        self.priorities[rows] = priorities
        self.highest = max(self.highest, float(priorities.max()))


class PrioritizedDQN(DQN):
    """`alpha` sets how much errors count. The correction rises from `beta` to 1."""

    def __init__(self, *args, alpha: float = 0.6, beta: float = 0.4, **kwargs):
        self.alpha, self.beta = alpha, beta
        kwargs.setdefault("replay_buffer_class", PrioritizedBuffer)
        super().__init__(*args, **kwargs)

    def train(self, gradient_steps, batch_size=100):
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        beta = 1 - (1 - self.beta) * self._current_progress_remaining
        for _ in range(gradient_steps):
            batch, rows, weights = self.replay_buffer.draw(
                batch_size, beta, self._vec_normalize_env
            )
            with torch.no_grad():
                next_values = self.q_net_target(batch.next_observations).amax(1, keepdim=True)
                targets = batch.rewards + (1 - batch.dones) * self.gamma * next_values
            values = self.q_net(batch.observations).gather(1, batch.actions.long())
            loss = (weights * functional.smooth_l1_loss(values, targets, reduction="none")).mean()
            self.policy.optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
            self.policy.optimizer.step()
            errors = (targets - values).detach().abs().flatten().cpu().numpy()
            self.replay_buffer.update(rows, (errors + 1e-6) ** self.alpha)
            self.logger.record_mean("train/loss", loss.item())
        self.logger.record("train/beta", beta)
        self._n_updates += gradient_steps
