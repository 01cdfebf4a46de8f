"""Double DQN (van Hasselt, Guez and Silver, 2016): an algorithm that changes one method."""

import torch
from stable_baselines3 import DQN
from torch.nn import functional


class DoubleDQN(DQN):
    """The online network chooses the next action, and the target network values it."""

    def train(self, gradient_steps, batch_size=100):
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        for _ in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size, env=self._vec_normalize_env)
            values = self.q_net(batch.observations).gather(1, batch.actions.long())
            loss = functional.smooth_l1_loss(values, self.targets(batch))
            self.policy.optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
            self.policy.optimizer.step()
            self.logger.record_mean("train/loss", loss.item())
        self._n_updates += gradient_steps

    @torch.no_grad()
    def targets(self, batch):
        chosen = self.q_net(batch.next_observations).argmax(1, keepdim=True)
        next_values = self.q_net_target(batch.next_observations).gather(1, chosen)
        discounts = self.gamma if batch.discounts is None else batch.discounts  # n-step returns
        return batch.rewards + (1 - batch.dones) * discounts * next_values
