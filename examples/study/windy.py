"""The study's env. Importing this module registers it."""

import gymnasium as gym
import numpy as np


class WindyWalk(gym.Env):
    """Walk to the right end. Each step costs 1, and a gust blows you back with chance `wind`."""

    def __init__(self, length=6, wind=0.0):
        self.length, self.wind = length, wind
        self.observation_space = gym.spaces.Box(0, 1, (1,))
        self.action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        moves_on = action == 1 and self.np_random.random() >= self.wind
        self.position = max(self.position + (1 if moves_on else -1), 0)
        observation = np.array([self.position / self.length], np.float32)
        return observation, -1.0, self.position == self.length, False, {}


gym.register("WindyWalk-v0", WindyWalk, max_episode_steps=30)
