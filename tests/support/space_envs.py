"""One env for any pair of spaces, which fails on an action outside its space."""

import copy

import gymnasium as gym
import numpy as np
from gymnasium.spaces import (
    Box,
    Dict,
    Discrete,
    Graph,
    MultiBinary,
    MultiDiscrete,
    OneOf,
    Sequence,
    Text,
    Tuple,
)

_LARGEST = np.finfo(np.float32).max
_FLAT = Box(-1, 1, (2,))
SPACES = {
    "box": _FLAT,
    "box float64": Box(-3, 2, (2,), np.float64),
    "box float16": Box(-1, 1, (2,), np.float16),
    "box whose top is overshot": Box(np.float32(-0.7), np.float32(0.1), (2,)),
    "box without axes": Box(0, 1, ()),
    "box with two axes": Box(-1, 1, (2, 3)),
    "box unbounded": Box(-np.inf, np.inf, (2,)),
    "box bounded below": Box(20, np.inf, (2,)),
    "box of all floats": Box(-_LARGEST, _LARGEST, (2,)),
    "box with a constant": Box(np.float32([0, 1]), np.float32([1, 1])),
    "box of integers": Box(-2, 2, (2,), np.int32),
    "box of unbounded integers": Box(-np.inf, np.inf, (1,), np.int64),
    "box of uint16": Box(1, 3, (2,), np.uint16),
    "box of booleans": Box(0, 1, (2,), np.bool_),
    "discrete": Discrete(3),
    "discrete of one": Discrete(1),
    "discrete from -1": Discrete(3, start=-1),
    "discrete from 5": Discrete(3, start=5),
    "discrete uint8": Discrete(3, dtype=np.uint8),
    "multidiscrete": MultiDiscrete([2, 3]),
    "multidiscrete with starts": MultiDiscrete([2, 3], start=[-1, 4]),
    "multidiscrete with two axes": MultiDiscrete([[2, 3], [3, 2]]),
    "multidiscrete int32": MultiDiscrete([2, 3], np.int32),
    "multidiscrete that overflows": MultiDiscrete([100, 100], np.int8),
    "multibinary": MultiBinary(3),
    "multibinary given a shape": MultiBinary([3]),
    "multibinary with two axes": MultiBinary([2, 2]),
    "dict": Dict(a=_FLAT, b=Discrete(2), c=MultiBinary(2), d=MultiDiscrete([2, 2])),
    "dict with a start": Dict(a=_FLAT, b=Discrete(2, start=1)),
    "dict with a scalar": Dict(a=_FLAT, b=Box(0, 1, ())),
    "dict with odd keys": Dict([("a.b", _FLAT), ("values", Discrete(2)), (7, Discrete(2))]),
    "dict with a small image": Dict(a=Box(0, 255, (2, 2, 1), np.uint8)),
    "dict nested": Dict(a=Dict(b=_FLAT, c=Tuple([Discrete(2, start=3)])), d=Discrete(2)),
    "dict with a sequence": Dict(a=_FLAT, b=Sequence(Discrete(2))),
    "small image": Box(0, 255, (2, 2, 1), np.uint8),
    "tuple": Tuple([Discrete(3, start=-1), Discrete(2)]),
    "tuple nested": Tuple([_FLAT, Tuple([Discrete(2), Dict(a=MultiBinary(2))])]),
    "text": Text(3),
    "one of": OneOf([Discrete(2), _FLAT]),
    "sequence": Sequence(Discrete(2)),
    "graph": Graph(_FLAT, None),
}


class AnySpaces(gym.Env):
    def __init__(self, observed="box", acted="box"):
        self.observation_space = copy.deepcopy(SPACES[observed])
        self.action_space = copy.deepcopy(SPACES[acted])
        self.is_huge = observed == "box of all floats"

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(1000)))
        return self._observe(), {}

    def step(self, action):
        assert action in self.action_space, f"{action!r} is outside {self.action_space}"
        return self._observe(), 1.0, False, False, {}

    def _observe(self):
        return np.ones(2, np.float32) if self.is_huge else self.observation_space.sample()


class Echo(gym.Env):
    """Pays for the action that equals the observation. Both count from -1."""

    def __init__(self):
        self.observation_space, self.action_space = Discrete(3, start=-1), Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = self.np_random.integers(-1, 2)
        return self.shown, {}

    def step(self, action):
        return self.shown, float(action == self.shown), True, False, {}


class Tolerant(AnySpaces):
    def step(self, action):
        return self._observe(), float(np.sum(action)), False, False, {}


gym.register("AnySpaces-v0", AnySpaces, max_episode_steps=3, disable_env_checker=True)
gym.register("Tolerant-v0", Tolerant, max_episode_steps=3, disable_env_checker=True)
gym.register("Echo-v0", Echo)
