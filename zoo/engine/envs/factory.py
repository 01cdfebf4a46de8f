"""The one place that builds environments, for every verb.

Inside out: gym.make, Monitor, the config's env wrappers, a dummy or subprocess vector env, and the
config's vec wrappers. Training puts VecNormalize, VecFrameStack and VecTransposeImage around that;
an agent applies those three itself. A vector env replaces the first four.
"""

from __future__ import annotations

import functools
import logging
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import gymnasium as gym
from stable_baselines3.common.atari_wrappers import EpisodicLifeEnv
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv

from zoo.engine.building import as_bad_input, build, resolve_values
from zoo.engine.envs import vector_envs
from zoo.engine.envs.monitor import EpisodeMonitor
from zoo.engine.envs.registry import register, registered, registry_id
from zoo.engine.envs.space_check import UnsupportedSpace, check_trainable, fits_in_arrays
from zoo.engine.envs.workers import subprocess_envs
from zoo.engine.fast.envs import LeanDummyVecEnv, LeanVecNormalize
from zoo.engine.resume.simulators import StateAccess, restorable
from zoo.engine.wrappers import Env, Step, Wrapper
from zoo.errors import BadInput
from zoo.spec.components import split_at_agent
from zoo.spec.frame_skip import repeated_twice
from zoo.spec.names import PIXELS, VEC_NORMALIZE
from zoo.spec.run_spec import Component, RunSpec

SEED_LIMIT = 2**32

_created_in_this_process: set[str] = set()
"""The ids of the user's envs that this process has created at least once."""

log = logging.getLogger("zoo")


def make_env(spec: RunSpec) -> Env:
    is_custom = register(spec.env, spec.gym_packages) is None
    if is_custom and vector_envs.is_vector(spec):
        raise BadInput(f"{spec.env} is a vector env, so no single env can be created from it.")
    arguments = resolve_values(spec.env_kwargs)
    sees_pixels = any(wrapper.name == PIXELS for wrapper in spec.env_wrappers)
    needs_window = sees_pixels and arguments.get("render_mode") == "human"
    if needs_window or (sees_pixels and arguments.get("render_mode") is None):
        arguments["render_mode"] = "rgb_array"
    with as_bad_input(f"Cannot make {spec.env}", "Check --env-kwargs."), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is out of date")  # a spec names its version on purpose
        env = gym.make(registry_id(spec.env), **arguments)
    if is_custom:
        _created_in_this_process.add(spec.env)
    keywords: Any = {
        k: tuple(v) if isinstance(v, list) else v for k, v in spec.monitor_kwargs.items()
    }
    monitor = EpisodeMonitor(restorable(env), **keywords)
    env = monitor
    for wrapper in spec.env_wrappers:
        env = build(wrapper, "env_wrapper", env)
        if not isinstance(env, gym.Env):
            raise BadInput(f"env_wrapper: {wrapper.name} does not give an env. Name a wrapper.")
    if spec.env_wrappers and not is_wrapped(env, EpisodicLifeEnv):
        env = _ReportsEarlyEnds(env, monitor)
    return StateAccess(gym.wrappers.HumanRendering(env) if needs_window else env)


@contextmanager
def open_envs(
    spec: RunSpec, innermost: Callable[[VecEnv], VecEnv] = lambda venv: venv
) -> Iterator[VecEnv]:
    """The envs of `new_envs` behind the config's vec wrappers: they return raw observations."""
    base = new_envs(spec)
    try:
        env_side, _ = split_at_agent(spec.vec_env_wrappers)
        yield wrap(innermost(base), env_side)
    finally:
        _close(base)


def new_envs(spec: RunSpec) -> VecEnv:
    """`spec.n_envs` envs, or more from a vector of fixed size. It seeds the global generators."""
    set_random_seed(spec.seed)
    is_custom = register(spec.env, spec.gym_packages) is None
    if is_custom and vector_envs.is_vector(spec) is not False:
        if (vector := vector_envs.make_vector(spec)) is not None:
            return vector
        _created_in_this_process.add(spec.env)
        set_random_seed(spec.seed)
    if spec.vec_env == "dummy":
        try:
            return _in_this_process(spec)
        except Exception as error:
            # Workers can hold any observation, which a vec wrapper may then convert.
            if isinstance(error, UnsupportedSpace) and not split_at_agent(spec.vec_env_wrappers)[0]:
                raise
            # Some simulators allow one instance in a process. Other errors recur in a worker.
            if spec.env not in _created_in_this_process or _is_gymnasiums(spec):
                raise
            log.debug("Another %s failed here (%r), so each gets a process.", spec.env, error)
    # With no module to import, a script may have registered it in this process alone.
    entry = None if spec.gym_packages or ":" in spec.env else registered(spec.env)
    makers = [functools.partial(_make_in_worker, spec, rank, entry) for rank in range(spec.n_envs)]
    return subprocess_envs(makers, preload=__name__)


def warn_of_repeats(*specs: RunSpec) -> None:
    """Say once where an env and its wrappers both skip frames, or both make actions sticky."""
    notices = []
    for spec in specs:
        family = register(spec.env, spec.gym_packages)
        if family and family.own_frame_skips:
            notices += repeated_twice(spec, registered(spec.env).kwargs)
    for notice in dict.fromkeys(notices):
        log.warning("%s", notice)


def wrap(venv: VecEnv, wrappers: Iterable[Component], *, lean: bool = True) -> VecEnv:
    for wrapper in wrappers:
        if lean and wrapper.name == VEC_NORMALIZE:  # faster, with identical results
            with as_bad_input("Cannot normalise", "Check the normalize key."):
                venv = LeanVecNormalize(venv, **resolve_values(wrapper.kwargs))
        else:
            venv = build(wrapper, "vec_env_wrapper", venv)
        if not isinstance(venv, VecEnv):
            raise BadInput(f"vec_env_wrapper: {wrapper.name} does not give a VecEnv. Check it.")
    return venv


def _in_this_process(spec: RunSpec) -> VecEnv:
    with ExitStack() as on_failure:

        def make(rank: int) -> Env:
            env = _make_seeded(spec, rank)
            on_failure.callback(env.close)
            if not fits_in_arrays(env.observation_space):
                check_trainable(spec, env.observation_space, env.action_space)
            return env

        venv = LeanDummyVecEnv([functools.partial(make, rank) for rank in range(spec.n_envs)])
        on_failure.pop_all()
    return venv


def _make_seeded(spec: RunSpec, rank: int) -> Env:
    env = make_env(spec)
    env.action_space.seed(spec.seed + rank)
    return env


def _is_gymnasiums(spec: RunSpec) -> bool:
    return str(registered(spec.env).entry_point).startswith("gymnasium.")


def _make_in_worker(spec: RunSpec, rank: int, entry: gym.envs.registration.EnvSpec | None) -> Env:
    set_random_seed((spec.seed + rank) % SEED_LIMIT)
    if entry is not None:
        with suppress(BadInput):
            register(spec.env, ())
        gym.registry[entry.id] = entry
    return _make_seeded(spec, rank)


def _close(venv: VecEnv) -> None:
    if (
        isinstance(venv, SubprocVecEnv) and venv.waiting
    ):  # stopped mid-step: workers may never reply
        for process in venv.processes:
            process.kill()
    else:
        venv.close()


class _ReportsEarlyEnds(Wrapper):
    """Reports the episodes that a wrapper ends, which the Monitor below it never sees end."""

    def __init__(self, env: Env, monitor: EpisodeMonitor) -> None:
        super().__init__(env)
        self.monitor = monitor

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if (terminated or truncated) and "episode" not in info:
            extras = {key: info.get(key) for key in self.monitor.logged_keywords}
            info["episode"] = self.monitor.episode_so_far() | extras
        return observation, reward, terminated, truncated, info
