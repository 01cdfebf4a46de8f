"""An env whose success rate is set by an agent's one action."""

import gymnasium as gym
import numpy as np


class Skill(gym.Env):
    """One step. Seed n succeeds if n % 100 is below 100 times the action, for 1% more reward."""

    observation_space = gym.spaces.Box(-1, 1, (1,))
    action_space = gym.spaces.Box(-1, 1, (1,))

    def __init__(self, bonus=0):
        self.bonus = bonus

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.difficulty = (seed or 0) % 100
        return np.zeros(1, np.float32), {}

    def step(self, action):
        success = self.difficulty + 0.5 < 100 * action[0] + self.bonus
        return np.zeros(1, np.float32), 100.0 + success, True, False, {"is_success": success}


gym.register("Skill-v0", Skill)
