"""`zoo doctor --env`: whether an env repeats itself, and whether a run in it can resume."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from zoo.jobs.handlers import playing
from zoo.jobs.launcher import Launcher
from zoo.jobs.placement import place
from zoo.runtime.numerics import choose_numerics
from zoo.spec.algorithms import DEFAULT_ALGORITHM
from zoo.spec.options.declaration import option, required
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import PackageOptions, RuntimeOptions
from zoo.spec.plain import to_plain
from zoo.spec.resolve import TrainRequest
from zoo.spec.workspace import Workspace


@dataclass(frozen=True)
class CheckEnvOptions(RuntimeOptions, PackageOptions):
    """Test an env"""

    env: str = required("the id of an env to test")
    _: KW_ONLY
    env_kwargs: Mapping[str, Any] | None = option(None, "that env's arguments")


@takes(CheckEnvOptions)
def check_env(options: CheckEnvOptions, workspace: Workspace) -> dict[str, Any]:
    """Test whether an env is deterministic, and whether a run in it can resume exactly.

    Example:
        >>> zoo.check_env("Corridor-v0", gym_packages="corridor")["deterministic"]
    """
    request = TrainRequest(
        algo=DEFAULT_ALGORITHM,
        env=options.env,
        seed=0,
        env_kwargs=to_plain(options.env_kwargs, ("env_kwargs",)),
        gym_packages=tuple(options.gym_packages),
    )
    launcher = Launcher(workspace, place(options.runtime), choose_numerics(None))
    return launcher.run(playing.check_env, request)
