"""How long an episode may last in an env that has no time limit."""

from __future__ import annotations

import math
from contextlib import suppress

import gymnasium as gym
import msgspec
from stable_baselines3.common.vec_env import VecEnv

from zoo.engine.envs.registry import register, registered_time_limit
from zoo.spec.own_algorithms import find_algorithm
from zoo.spec.run_spec import RunSpec

EPISODE_CAP = 10_000
"""Written into new specs."""
FALLBACK_CAP = 100_000
"""For specs that name none. It is high so that their long episodes keep their scores."""

_LIMIT = "max_episode_steps"
_TIME_LIMIT = "gymnasium.wrappers.TimeLimit"


def episode_cap(spec: RunSpec, venv: VecEnv) -> float:
    """The step at which to cut an episode that is being scored."""
    if _ends_its_episodes(spec) or _is_time_limited(venv):
        return math.inf
    return max(spec.reporting.episode_cap or FALLBACK_CAP, _declared_limit(spec))


def cap_notice(env: str, steps: int) -> str:
    return (
        f"{env} has no time limit, so episodes are cut after {steps:,} steps and scored as they "
        f"stand. Set a limit of your own with --env-kwargs {_LIMIT}:N."
    )


def with_episode_cap(spec: RunSpec, venv: VecEnv) -> RunSpec:
    if _ends_its_episodes(spec) or _is_time_limited(venv):
        return spec
    reporting = msgspec.structs.replace(spec.reporting, episode_cap=EPISODE_CAP)
    return msgspec.structs.replace(spec, reporting=reporting)


def learns_from_whole_episodes(spec: RunSpec) -> bool:
    """Its rollouts end only when episodes do."""
    train_freq = spec.hyperparams.get("train_freq")
    counts_episodes = isinstance(train_freq, list) and train_freq[1] == "episode"
    return find_algorithm(spec.algo).gradient_free or counts_episodes


def with_needed_time_limit(spec: RunSpec) -> tuple[RunSpec, str | None]:
    """A new spec whose rollouts are sure to end, and the notice if that took a change."""
    if not learns_from_whole_episodes(spec) or _ends_its_episodes(spec) or _declared_limit(spec):
        return spec, None
    if any(wrapper.name == _TIME_LIMIT for wrapper in spec.env_wrappers):
        return spec, None
    notice = (
        f"{spec.env} has no time limit, and this run learns from whole episodes, so it gets a "
        f"limit of {EPISODE_CAP:,} steps. Set your own with --env-kwargs {_LIMIT}:N."
    )
    return msgspec.structs.replace(spec, env_kwargs=spec.env_kwargs | {_LIMIT: EPISODE_CAP}), notice


def _ends_its_episodes(spec: RunSpec) -> bool:
    family = register(spec.env, spec.gym_packages)
    return family is not None and family.ends_episodes


def _declared_limit(spec: RunSpec) -> int:
    limit = spec.env_kwargs.get(_LIMIT) or registered_time_limit(spec.env)
    return max(limit, 0) if isinstance(limit, int) else 0


def _is_time_limited(venv: VecEnv) -> bool:
    with suppress(AttributeError, NotImplementedError, TypeError):  # few own vectors implement it
        return all(venv.env_is_wrapped(gym.wrappers.TimeLimit) or [False])
    return False
