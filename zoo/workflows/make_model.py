"""`zoo.make_model`."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from zoo.agent.refs import Ref
from zoo.spec.algorithms import DEFAULT_ALGORITHM
from zoo.spec.config import preset_config
from zoo.spec.plain import to_plain
from zoo.spec.resolve import resolve, runnable_env
from zoo.spec.run_spec import VecEnvKind
from zoo.spec.workspace import Workspace
from zoo.workflows.train import checked_request, config_name

if TYPE_CHECKING:
    from zoo.engine.training.ready_model import ReadyModel

log = logging.getLogger("zoo")


def make_model(
    algo: str = DEFAULT_ALGORITHM,
    env: str = "CartPole-v1",
    *,
    seed: int | None = None,
    conf_file: Ref | None = None,
    preset: str | None = None,
    hyperparams: Mapping[str, Any] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    gym_packages: Iterable[str] = (),
    vec_env: VecEnvKind = "dummy",
    device: str = "auto",
) -> ReadyModel:
    """An untrained SB3 model and its wrapped envs, with the values that `train` would use.

    They are built in this process, and nothing is written or tracked.
    """
    request = checked_request(
        algo=algo,
        env=env,
        seed=secrets.randbits(31) if seed is None or seed < 0 else seed,
        conf_file=preset_config(preset, config_name(conf_file, Workspace.find())),
        hyperparams=to_plain(hyperparams or {}),
        env_kwargs=to_plain(env_kwargs, ("env_kwargs",)),
        gym_packages=[gym_packages] if isinstance(gym_packages, str) else list(gym_packages),
        vec_env=vec_env,
        engine="sb3",
        numerics="native",
        device=device,
    )

    from zoo.engine.envs.registry import register
    from zoo.engine.training.ready_model import ready_model
    from zoo.workflows.jobs.training import with_config_as_package

    request = with_config_as_package(request)
    spec, notices = resolve(request, register(runnable_env(env), request.gym_packages))
    for notice in notices:
        log.warning("%s", notice)
    return ready_model(spec)
