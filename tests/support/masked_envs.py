"""Envs that fail on an action that their mask forbids. Importing this module registers them."""

from typing import ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Strict(gym.Env):
    """The observation does not show the mask, so no agent can learn to keep to it."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 4}

    def __init__(self, counts=(5,), render_mode=None):
        self.counts, self.render_mode = counts, render_mode
        self.observation_space = spaces.Box(-1, 1, (2,))
        self.action_space = spaces.MultiDiscrete(counts) if counts[1:] else spaces.Discrete(*counts)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._next(), {}

    def step(self, action):
        for allowed, choice in zip(self.allowed, np.ravel(action), strict=True):
            assert allowed[choice], "a forbidden action"
        return self._next(), float(np.sum(action)), False, False, {}

    def action_masks(self):
        return np.concatenate(self.allowed)

    def render(self):
        return np.zeros((32, 32, 3), np.uint8)

    def _next(self):
        self.allowed = [self.np_random.permutation(count) < 2 for count in self.counts]
        return self.np_random.uniform(-1, 1, 2).astype(np.float32)


gym.register("Strict-v0", Strict, max_episode_steps=20)
gym.register("StrictMulti-v0", Strict, max_episode_steps=20, kwargs={"counts": (3, 4)})
