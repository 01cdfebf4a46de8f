"""PPO with a bonus for new states, after random network distillation (Burda et al., 2019).

An algorithm with networks, an optimiser and statistics of its own. Unlike the paper, it has one
value function for both rewards.
"""

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.running_mean_std import RunningMeanStd
from torch import nn


class CuriousPPO(PPO):
    """A predictor learns to imitate a fixed random network. Its error marks a state as new."""

    def __init__(self, *args, bonus: float = 0.1, width: int = 32, **kwargs):
        self.bonus, self.width = bonus, width
        super().__init__(*args, **kwargs)

    def _setup_model(self):
        super()._setup_model()
        self.target, self.predictor = self.network().requires_grad_(False), self.network()
        self.predictor_optimizer = torch.optim.Adam(self.predictor.parameters(), lr=1e-3)
        self.error_statistics = RunningMeanStd()

    def network(self):
        n_inputs = int(np.prod(self.observation_space.shape))
        layers = nn.Linear(n_inputs, self.width), nn.ReLU(), nn.Linear(self.width, self.width)
        return nn.Sequential(*layers).to(self.device)

    def train(self):
        buffer = self.rollout_buffer
        # A step's bonus is for the state that it led to.
        reached = np.concatenate([buffer.observations[1:], self._last_obs[None]])
        states = buffer.to_torch(reached).float().flatten(2)
        errors = (self.predictor(states) - self.target(states)).square().mean(2)
        self.predictor_optimizer.zero_grad()
        errors.mean().backward()
        self.predictor_optimizer.step()

        novelty = errors.detach().cpu().numpy()
        self.error_statistics.update(novelty.ravel())
        buffer.rewards += self.bonus * novelty / np.sqrt(self.error_statistics.var + 1e-8)
        with torch.no_grad():
            last_values = self.policy.predict_values(buffer.to_torch(self._last_obs))
        buffer.compute_returns_and_advantage(last_values, self._last_episode_starts)
        self.logger.record("train/novelty", float(novelty.mean()))
        super().train()

    def _get_torch_save_params(self):
        """Only for SB3's own zips: `model.save`, and `zoo export --format sb3`."""
        state_dicts, tensors = super()._get_torch_save_params()
        return [*state_dicts, "target", "predictor", "predictor_optimizer"], tensors
