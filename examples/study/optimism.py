"""The study's method."""

import torch
from stable_baselines3 import DQN


class OptimisticDQN(DQN):
    """DQN whose action values start at `optimism`, which draws it to what it has not tried."""

    def __init__(self, policy, env, optimism: float = 1.0, **kwargs):
        self.optimism = optimism
        super().__init__(policy, env, **kwargs)

    def _setup_model(self):
        super()._setup_model()
        for network in (self.q_net, self.q_net_target):
            torch.nn.init.constant_(network.q_net[-1].bias, self.optimism)
