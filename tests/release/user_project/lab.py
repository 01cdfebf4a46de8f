"""A user's env, and a callback that interrupts a run at a known step."""

import os
import signal
from pathlib import Path

import gymnasium as gym
import numpy as np
from stable_baselines3.common.callbacks import BaseCallback


class Corridor(gym.Env):
    """Walk right from a random start. One step in five slips."""

    observation_space = gym.spaces.Box(0, 1, (1,), np.float32)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, length=6):
        self.length, self.position = length, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = int(self.np_random.integers(3))
        return self.observe(), {}

    def step(self, action):
        if self.np_random.random() > 0.2:
            self.position = max(self.position + 2 * int(action) - 1, 0)
        reward = self.position / self.length - 1
        return self.observe(), reward, self.position == self.length, False, {}

    def observe(self):
        return np.array([self.position / self.length], np.float32)


class StopOnce(BaseCallback):
    """Sends SIGTERM at step 100 if there is a file named `stop`, and removes the file."""

    def _on_step(self):
        if self.num_timesteps == 100 and Path("stop").exists():
            Path("stop").unlink()
            os.kill(os.getpid(), signal.SIGTERM)
        return True


gym.register("Corridor-v0", Corridor, max_episode_steps=30)
