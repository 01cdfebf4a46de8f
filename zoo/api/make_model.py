"""`zoo.make_model`."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from zoo.experiments.requests import chosen_seed, train_request
from zoo.spec.options.keywords import takes
from zoo.spec.options.training import ConfigOptions, DeviceOptions, RunOptions, TaskOptions
from zoo.spec.resolve import resolve, runnable_env
from zoo.spec.workspace import Workspace

if TYPE_CHECKING:
    from zoo.engine.training.ready_model import ReadyModel

log = logging.getLogger("zoo")


@dataclass(frozen=True, kw_only=True)
class ModelOptions(DeviceOptions, ConfigOptions, TaskOptions):
    """What to build"""


@takes(ModelOptions)
def make_model(options: ModelOptions, workspace: Workspace) -> ReadyModel:
    """An untrained SB3 model and its wrapped envs, with the values that `train` would use.

    They are built in this process, and nothing is written or tracked.

    Example:
        >>> ready = zoo.make_model("sac", "Pendulum-v1", seed=0)
        >>> ready.model.learn(1000)
    """
    env, run = options.env, options.only(RunOptions, engine="sb3")
    request = train_request(workspace, options.algo, env, chosen_seed(options.seed), run)
    request = msgspec.structs.replace(request, numerics="native", device=options.device)

    from zoo.engine.envs.registry import register, with_implied_packages
    from zoo.engine.training.ready_model import ready_model

    request = with_implied_packages(request)
    spec, notices = resolve(request, register(runnable_env(env), request.gym_packages))
    for notice in notices:
        log.warning("%s", notice)
    return ready_model(spec)
