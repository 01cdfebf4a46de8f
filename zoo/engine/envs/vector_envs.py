"""Env ids whose entry point gives a whole vector of envs: SB3's VecEnv or Gymnasium's VectorEnv."""

from __future__ import annotations

import copy
import inspect
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.vector import VectorEnv
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    VecEnv,
    VecEnvWrapper,
    VecMonitor,
    is_vecenv_wrapped,
    unwrap_vec_normalize,
)
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from zoo.engine.building import as_bad_input, resolve_values
from zoo.engine.envs.gymnasium_vectors import ONLY_RESETS, FromGymnasium
from zoo.engine.envs.monitor import EpisodeMonitor, missing_keyword
from zoo.engine.envs.registry import registered
from zoo.errors import BadInput
from zoo.spec.run_spec import RunSpec
from zoo.spec.user_code import import_module

_SIZE_ARGUMENTS = ("num_envs", "n_envs")

_returns_vector: dict[Callable[..., Any], bool] = {}
"""For each entry point function that this process has called, whether it returned a vector."""

log = logging.getLogger("zoo")


def is_vector(spec: RunSpec) -> bool | None:
    """Whether the registered env is a vector. None until its entry point has been called."""
    creator = _creator(spec)
    if isinstance(creator, type):
        return issubclass(creator, VecEnv | VectorEnv)
    return _returns_vector.get(creator)


def make_vector(spec: RunSpec) -> VecEnv | None:
    """The env's own vector, of at least `spec.n_envs`. None if it turns out to be a single env."""
    creator = _creator(spec)
    with as_bad_input(f"Cannot make {spec.env}", "Check --env-kwargs."):
        arguments, ignores_limit = _arguments(spec, creator)
        made = creator(**arguments)
    is_first = creator not in _returns_vector
    _returns_vector[creator] = isinstance(made, VecEnv | VectorEnv)
    if not _returns_vector[creator]:
        if isinstance(made, gym.Env):
            made.close()
        return None
    if ignores_limit and is_first:
        log.warning("%s takes no max_episode_steps, so it must end episodes itself.", spec.env)
    venv = made if isinstance(made, VecEnv) else FromGymnasium(made)
    if problem := _why_unusable(spec, venv):
        venv.close()
        raise BadInput(f"{spec.env} is a vector env, {problem}.")
    return _Monitored(venv, spec.monitor_kwargs.get("info_keywords", ()))


def _creator(spec: RunSpec) -> Any:
    found = registered(spec.env)
    entry_point = found.entry_point or found.vector_entry_point
    if not isinstance(entry_point, str):
        return entry_point
    import_module(entry_point.partition(":")[0])
    with as_bad_input(f"Cannot find {entry_point}", f"Check the entry point of {spec.env}."):
        return load_env_creator(entry_point)


def _arguments(spec: RunSpec, creator: Any) -> tuple[dict[str, Any], bool]:
    """The entry point's arguments, and whether a time limit was asked for that it cannot take."""
    found, named = registered(spec.env), inspect.signature(creator).parameters
    arguments = copy.deepcopy(found.kwargs) | resolve_values(spec.env_kwargs)
    arguments.pop("disable_env_checker", None)
    limit = arguments.pop("max_episode_steps", found.max_episode_steps)
    follows_make_vec = found.entry_point is None
    size = next((name for name in _SIZE_ARGUMENTS if name in named), None)
    if size or follows_make_vec:
        arguments.setdefault(size or "num_envs", spec.n_envs)
    takes_limit = "max_episode_steps" in named or follows_make_vec
    if limit is not None and takes_limit:
        arguments["max_episode_steps"] = limit
    return arguments, limit is not None and not takes_limit


def _why_unusable(spec: RunSpec, venv: VecEnv) -> str | None:
    if spec.env_wrappers:
        return "so env_wrapper cannot reach its envs. Use vec_env_wrapper"
    if unwrap_vec_normalize(venv) is not None:
        return "and no agent would keep the statistics of its VecNormalize. Use the normalize key"
    if venv.num_envs < spec.n_envs:
        return (
            f"and has {venv.num_envs} envs where {spec.n_envs} are asked for. Ask for "
            f"{venv.num_envs}, or let its entry point take num_envs"
        )
    return None


class _Monitored(VecEnvWrapper):
    """Reports episodes as a Monitor would, and returns copies, as SB3's own vectors do."""

    def __init__(self, venv: VecEnv, info_keywords: list[str]) -> None:
        super().__init__(venv)
        self._keywords, self._has_warned = info_keywords, False
        self._has_monitor = is_vecenv_wrapped(venv, VecMonitor)
        with suppress(AttributeError, NotImplementedError, TypeError):  # few implement it
            self._has_monitor |= any(venv.env_is_wrapped(Monitor))
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, int)

    def reset(self) -> VecEnvObs:
        self._returns[:], self._lengths[:] = 0, 0
        return copy.deepcopy(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        dones, infos = np.array(dones, bool), [dict(info) for info in infos]
        self._returns += rewards
        self._lengths += 1
        for index in dones.nonzero()[0].tolist():
            info = infos[index]
            if "terminal_observation" in info:
                info["terminal_observation"] = copy.deepcopy(info["terminal_observation"])
            if not self._has_monitor and ONLY_RESETS not in info:
                if (problem := missing_keyword(self._keywords, info)) and not self._has_warned:
                    log.warning("%s Its cells stay empty.", problem)
                    self._has_warned = True
                extras = {key: info.get(key) for key in self._keywords}
                info["episode"] = self._so_far(index) | extras
        self._returns[dones], self._lengths[dones] = 0, 0
        return copy.deepcopy(observations), np.array(rewards, np.float32), dones, infos

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        if method_name == EpisodeMonitor.episode_so_far.__name__:
            return [self._so_far(index) for index in range(self.num_envs)]
        return self.venv.env_method(method_name, *args, indices=indices, **kwargs)

    def _so_far(self, index: int) -> dict[str, Any]:
        return {"r": round(self._returns[index].item(), 6), "l": int(self._lengths[index])}
