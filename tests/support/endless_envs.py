"""Envs without a time limit."""

import os
import signal

import gymnasium as gym
import numpy as np


class Treadmill(gym.Env):
    """Pays 2 a step. It can end after `length` steps, and signal its own process at one."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, length=None, signal_at=None, render_mode=None):
        self.observation_space = gym.spaces.Box(-1, 1, (1,))
        self.action_space = gym.spaces.Box(-1, 1, (1,))
        self.length, self.signal_at, self.render_mode = length, signal_at, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.np_random.uniform(-1, 1, 1).astype(np.float32), {}

    def step(self, action):
        self.steps += 1
        if self.steps == self.signal_at and os.environ.get("SIGNALS"):
            os.kill(os.getpid(), signal.SIGTERM)
        info = {"tilt": 0.5, "speed": 3}
        return np.asarray(action, np.float32), 2.0, self.steps == self.length, False, info

    def render(self):
        return np.zeros((32, 32, 3), np.uint8)


gym.register("Treadmill-v0", Treadmill)
gym.register(
    "Treadmills-v0",
    lambda num_envs, **kwargs: gym.vector.SyncVectorEnv([lambda: Treadmill(**kwargs)] * num_envs),
)
