"""A spec as stock SB3 objects, for a script that does its own training."""

from __future__ import annotations

import logging
from dataclasses import dataclass

import msgspec
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from zoo.engine.devices import resolve_device
from zoo.engine.envs.factory import new_envs, warn_of_repeats, wrap
from zoo.engine.envs.fitted_actions import FittedActions
from zoo.engine.models import build_model
from zoo.engine.training.early_stopping import is_stop_rule
from zoo.engine.training.learner import build_callback, checked_for_spaces, wrap_for_policy
from zoo.engine.training.memory import check_replay_buffer_fits
from zoo.spec.components import split_at_agent
from zoo.spec.run_spec import RunSpec

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class ReadyModel:
    """Train it with `model.learn(n_timesteps, callbacks)`, and close `env` afterwards."""

    model: BaseAlgorithm
    env: VecEnv
    n_timesteps: int
    callbacks: list[BaseCallback]


def ready_model(spec: RunSpec) -> ReadyModel:
    warn_of_repeats(spec)
    device, base = resolve_device(spec.device), new_envs(spec)
    spec = msgspec.structs.replace(spec, device=device, n_envs=base.num_envs)
    try:
        raw = wrap(base, split_at_agent(spec.vec_env_wrappers)[0])
        spec = checked_for_spaces(spec, raw)
        raw = FittedActions(raw) if spec.fit_actions else raw
        # What the user saves must open where only SB3 is installed.
        spec, venv = wrap_for_policy(spec, raw, lean=False)
        check_replay_buffer_fits(spec, venv)
        callbacks = [build_callback(component) for component in spec.callbacks]
        for rule in filter(is_stop_rule, callbacks):
            log.warning("%s needs evaluations. Hand it to an EvalCallback.", type(rule).__name__)
        return ReadyModel(build_model(spec, venv), venv, spec.n_timesteps, callbacks)
    except BaseException:
        base.close()
        raise
