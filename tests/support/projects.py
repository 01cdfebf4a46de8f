"""A user's small project: an env, modules that it imports, and data that it reads."""

import json
import sys
from contextlib import contextmanager
from pathlib import Path

import gymnasium as gym

import zoo

FILES = {
    "walk.py": '''\
"""A walk along a line."""
import json
from pathlib import Path

import gymnasium as gym
import numpy as np

from parts import shape

HERE = Path(__file__).parent


class Walk(gym.Env):
    observation_space = gym.spaces.Box(-99, 99, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, secret_length=0, api_key=None):
        self.bonus = secret_length + (0 if api_key is None else 0.5)
        self.goal = json.loads((HERE / "level.json").read_text())["goal"]
        self.walls = sum(len(path.read_text()) for path in HERE.glob("walls/*.txt"))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        import rewards  # only once training has begun

        self.at += shape.STRIDE * (2 * int(action) - 1)
        reward = self.bonus - rewards.STEP_COST * abs(self.goal - self.at) - self.walls
        return np.array([self.at], np.float32), reward, False, False, {}


gym.register("Walk-v0", Walk, max_episode_steps=8)
''',
    "rewards.py": "STEP_COST = 0.1\n",
    "parts/__init__.py": "",
    "parts/shape.py": "STRIDE = 1\n",
    "level.json": '{"goal": 3}',
    "walls/a.txt": "#",
    "unused.py": "NOTHING = 0\n",
}
VALUES = {"n_timesteps": 64, "n_steps": 16, "batch_size": 16, "n_epochs": 1}
JOB = {"gym_packages": ["walk"], "conf_file": "conf.yml", "eval_freq": 0, "mlflow": False}
FLAGS = ("--env", "Walk-v0", "--gym-packages", "walk", "-conf", "conf.yml", "--eval-freq", "0")


def write_project(**more):
    config = json.dumps({"Walk-v0": VALUES | {"policy_kwargs": {"net_arch": [4]}}})
    files = FILES | {"conf.yml": config} | {f"{name}.py": text for name, text in more.items()}
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


@contextmanager
def new_process():
    """Forgets the project afterwards, as the end of a process would, but keeps torch loaded."""
    before, paths = set(sys.modules), [*sys.path]
    try:
        yield
    finally:
        for name in set(sys.modules) - before:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
            if file.startswith(str(Path.cwd().parent)) or "zoo-code-" in file:
                del sys.modules[name]
        sys.path[:] = paths
        gym.registry.pop("Walk-v0", None)


def call(verb, *arguments, **options):
    with new_process():
        return verb(*arguments, **options)


def train(**options):
    return call(zoo.train, "ppo", "Walk-v0", **JOB | {"seed": 0} | options)


def files_of(result):
    return zoo.inspect(result.agent)["runtime"]["files"]
