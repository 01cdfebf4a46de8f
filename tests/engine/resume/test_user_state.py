"""State outside the model and the envs gives the unbroken digest, or the run is not exact."""

import pytest

import zoo
from tests.support.projects import call, edit, train, write_project
from tests.support.stops import Stopper, stopping

PARTS = """
import itertools, os, time
import gymnasium as gym, numpy as np
from stable_baselines3.common.callbacks import BaseCallback

STARTED, PROCESS = time.time(), os.getpid()
SEEN, LEVEL, RNG, TICKS = [], 0, np.random.default_rng(0), itertools.count()

def make_counter():
    count = 0
    def counter():
        nonlocal count
        return (count := count + 1)
    return counter
COUNTER = make_counter()

class Shaped(gym.RewardWrapper):
    steps = 0
    def reward(self, reward):
        global LEVEL
        {wrapper}
        return reward

class Changes(BaseCallback):
    def _on_step(self):
        if self.num_timesteps == 10:
            {callback}
        return True
"""


def unbroken_and_resumed(wrapper="pass", callback="pass", **options):
    write_project(mine=PARTS.format(wrapper=wrapper, callback=callback))
    callbacks = ["mine.Changes", f"{Stopper.__module__}.Stopper"]
    options["hyperparams"] = {"env_wrapper": "mine.Shaped", "callback": callbacks}
    unbroken = train(**options)
    with stopping(20), pytest.raises(zoo.Interrupted):
        train(**options)
    edit("mine.py", "import itertools", "# A comment.\nimport itertools")
    return unbroken, call(zoo.resume, "ppo/Walk-v0", mlflow=False, allow_inexact=True)


@pytest.mark.parametrize(
    "wrapper",
    [
        "Shaped.steps += 1; reward *= Shaped.steps",
        "LEVEL += 1; reward *= LEVEL",
        "SEEN.append(reward); reward *= len(SEEN)",
        "reward += RNG.normal()",
        "import rewards; rewards.STEP_COST *= 1.01",
    ],
)
def test_plain_globals_and_class_attributes_are_restored(wrapper):
    unbroken, resumed = unbroken_and_resumed(wrapper)
    assert (resumed.digest, resumed.exact) == (unbroken.digest, True)


def test_they_are_restored_in_an_envs_own_process():
    counting = "Shaped.steps += 1; reward *= Shaped.steps"
    unbroken, resumed = unbroken_and_resumed(counting, vec_env="subproc")
    assert (resumed.digest, resumed.exact) == (unbroken.digest, True)


@pytest.mark.parametrize(
    "change",
    [
        {"wrapper": "reward *= next(TICKS)"},
        {"wrapper": "reward *= COUNTER()"},
        {"callback": "self.model.lr_schedule = lambda progress: 0.1"},
        {"callback": "self.model.clip_range = lambda progress: 0.0"},
        {"callback": "Shaped.reward = lambda self, reward: 3 * reward"},
        {"callback": "self.training_env.envs[0].env.env.reward = lambda reward: 3 * reward"},
        {"callback": "self.model.policy.action_net.requires_grad_(False)", "engine": "sb3"},
    ],
)
def test_any_other_change_clears_exact(change):
    assert not unbroken_and_resumed(**change)[1].exact
