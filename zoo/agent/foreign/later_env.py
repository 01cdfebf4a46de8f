"""Prepares an agent that was imported without its env for a second import, with one."""

from __future__ import annotations

from typing import Any

import msgspec
import numpy as np

from zoo.agent.config_entry import observation_keys
from zoo.agent.foreign import env_changes
from zoo.agent.foreign.reading import ForeignAgent
from zoo.agent.foreign.sources import Hints
from zoo.agent.gate import CheckedAgent, GateOptions, check_spec
from zoo.agent.manifest import STATISTICS
from zoo.spec import components
from zoo.spec.env_ids import retirement_notice
from zoo.spec.hyperparams import mapping
from zoo.spec.resolve import runnable_env

PREDICTS_ONLY = "It predicts, but cannot play here."


def with_env(
    checked: CheckedAgent,
    policy_input: dict[str, Any],
    tensors: dict[str, dict[str, np.ndarray]],
    hints: Hints,
    gate: GateOptions,
) -> ForeignAgent:
    manifest, saved = checked.manifest, checked.manifest.spec
    assert manifest.origin
    notes = [note for note in manifest.origin.adaptations if not note.startswith(PREDICTS_ONLY)]
    notes += filter(None, [hints.env and retirement_notice(hints.env)])
    config = observation_keys(saved) | hints.hyperparams
    spec = msgspec.structs.replace(
        saved,
        env_asked=hints.env or saved.env_asked,
        env=runnable_env(hints.env or saved.env),
        env_kwargs=mapping(config["env_kwargs"], "env_kwargs") | hints.env_kwargs,
        gym_packages=env_changes.needed_packages([*saved.gym_packages, *hints.gym_packages]),
        env_wrappers=components.components(config["env_wrapper"], "env_wrapper"),
        vec_env_wrappers=components.vec_env_wrappers(config, None, off_policy=False),
    )
    variances = tensors.get(STATISTICS, {}).get("obs_rms.var")
    spec = env_changes.with_old_inputs(spec, policy_input, variances, dict, notes)
    return ForeignAgent(
        path=checked.folder,
        spec=check_spec(checked.folder, spec, gate),
        has_config=False,
        env_named_by="user",
        observation_space=policy_input,
        action_space=manifest.spaces.action,
        tensors=tensors,
        scalars=manifest.scalars,
        timesteps=manifest.timesteps,
        versions=manifest.origin.versions,
        notes=notes,
    )
