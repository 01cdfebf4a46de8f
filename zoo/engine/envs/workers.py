"""Envs that each run in a process of their own."""

from __future__ import annotations

import functools
import multiprocessing
import signal
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
from stable_baselines3.common.vec_env import SubprocVecEnv

from zoo.agent.identity import observer
from zoo.engine.resume.simulators import StateAccess
from zoo.engine.wrappers import Env
from zoo.errors import ZooError, explain

_FAILURE = "zoo_creation_error"


def subprocess_envs(makers: Sequence[Callable[[], Env]], *, preload: str) -> SubprocVecEnv:
    """No env is made in this process. A worker's error is raised here."""
    multiprocessing.set_forkserver_preload([preload])  # torch then loads once for all workers
    setup = watching.setup if (watching := observer.active()) else None
    return _Workers([functools.partial(_start, make, setup) for make in makers])


class _Workers(SubprocVecEnv):
    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        # SB3 asks for this as soon as the workers have started, so check for failures here.
        if attr_name == "render_mode":
            for failure in filter(None, super().get_attr(_FAILURE)):
                self.close()
                raise failure
        return super().get_attr(attr_name, indices)


class _FailedEnv(gym.Env[Any, Any]):
    """A placeholder that keeps a worker alive, so that it can report its error."""

    observation_space = action_space = gym.spaces.Discrete(1)


def _start(make: Callable[[], Env], setup: observer.Setup | None) -> Env:
    # A signal to the whole process group must not end the workers while the run saves its state.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    failure: ZooError | None = None
    if setup:
        observer.join(setup)
    try:
        env = make()
        if isinstance(env, StateAccess):
            env.keep_user_globals()
    except Exception as error:
        env, failure = _FailedEnv(), explain(error)
    setattr(env, _FAILURE, failure)
    return env
