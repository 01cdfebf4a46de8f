"""`zoo doctor --env`: whether an env repeats itself, and whether a run in it can resume."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from zoo.runtime.numerics import choose_numerics
from zoo.spec.algorithms import DEFAULT_ALGORITHM
from zoo.spec.plain import to_plain
from zoo.spec.resolve import TrainRequest
from zoo.workflows.jobs import playing
from zoo.workflows.jobs.dispatch import run_job
from zoo.workflows.jobs.placement import place


def check_env(
    env: str,
    *,
    env_kwargs: Mapping[str, Any] | None = None,
    gym_packages: Iterable[str] = (),
    runtime: str | None = None,
) -> dict[str, Any]:
    """Try `env` behind the wrappers that PPO would train it with."""
    request = TrainRequest(
        algo=DEFAULT_ALGORITHM,
        env=env,
        seed=0,
        env_kwargs=to_plain(env_kwargs, ("env_kwargs",)),
        gym_packages=tuple(gym_packages),
    )
    return run_job(playing.check_env, request, place(runtime), choose_numerics(None))
