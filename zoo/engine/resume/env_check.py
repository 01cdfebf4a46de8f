"""Checks whether an env is deterministic, and whether a stopped run could resume in it."""

from __future__ import annotations

import copy
import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from zoo.engine.resume import snapshots, trees
from zoo.engine.resume.generators import capture_generators, restore_generators
from zoo.engine.resume.replay import plain_observation

STEPS = 300
_MAX_EPISODE_STEPS = 70  # so that every env is tested across several resets
_STOP = 180


@dataclass(frozen=True)
class EnvReport:
    deterministic: bool
    restorable: bool
    detail: str


def check_env(make: Callable[[], gym.Env[Any, Any]]) -> EnvReport:
    """Play the same random actions in three envs from `make`, one after the other."""
    generators = capture_generators()
    try:
        with tempfile.TemporaryDirectory() as folder:
            return _check(make, Path(folder) / "state")
    finally:
        restore_generators(generators)


def _check(make: Callable[[], gym.Env[Any, Any]], state: Path) -> EnvReport:
    with _started(make) as (env, start):
        space = copy.deepcopy(env.action_space)
        space.seed(0)
        actions = [space.sample() for _ in range(STEPS)]
        before = [start, *_play(env, actions, range(_STOP))]
        snapshots.write_tree(state, env.capture_env_state())
        after = _play(env, actions, range(_STOP, STEPS))
    with _started(make) as (env, start):
        repeated = _first_difference(before + after, [start, *_play(env, actions, range(STEPS))])
    with _started(make) as (env, _):
        problem = env.restore_env_state(snapshots.read_tree(state))
        if not problem:
            step = _first_difference(after, _play(env, actions, range(_STOP, STEPS)))
            problem = None if step is None else f"it diverged {step + 1} steps later"
    findings = []
    if repeated is not None:
        findings.append(
            f"One seed and the same actions gave different results at step {repeated}. "
            "Draw every random number from self.np_random, and call super().reset(seed=seed)."
        )
    if problem:
        findings.append(f"It cannot be restored in the middle of an episode: {problem}.")
    detail = " ".join(findings) or f"{STEPS} steps repeated exactly, also when resumed at {_STOP}."
    return EnvReport(deterministic=repeated is None, restorable=not problem, detail=detail)


@contextmanager
def _started(make: Callable[[], gym.Env[Any, Any]]) -> Iterator[tuple[Any, trees.Tree]]:
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)
    with closing(make()) as env:
        yield env, plain_observation(env.reset(seed=0)[0])


def _play(env: gym.Env[Any, Any], actions: list[Any], steps: range) -> list[trees.Tree]:
    results = []
    for step in steps:
        np.random.random()  # as a learner draws between steps
        observation, reward, terminated, truncated, _ = env.step(copy.deepcopy(actions[step]))
        result = [plain_observation(observation), float(reward), bool(terminated), bool(truncated)]
        if terminated or truncated or (step + 1) % _MAX_EPISODE_STEPS == 0:
            result.append(plain_observation(env.reset()[0]))
        results.append(result)
    return results


def _first_difference(first: list[trees.Tree], second: list[trees.Tree]) -> int | None:
    pairs = enumerate(zip(first, second, strict=True))
    return next((step for step, pair in pairs if not trees.same(*pair)), None)
