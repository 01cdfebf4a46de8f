"""Converts a spec back to config keys."""

from __future__ import annotations

from typing import Any

from zoo.spec.components import split_at_agent
from zoo.spec.names import VEC_FRAME_STACK, VEC_NORMALIZE
from zoo.spec.run_spec import Component, RunSpec


def config_values(spec: RunSpec) -> dict[str, Any]:
    """The entry of a config that resolves to the spec's values."""
    keys = {"policy": spec.policy, "n_timesteps": spec.n_timesteps, "n_envs": spec.n_envs}
    keys |= {"monitor_kwargs": spec.monitor_kwargs, "callback": _as_config(spec.callbacks)}
    return spec.hyperparams | {k: v for k, v in (keys | observation_keys(spec)).items() if v}


def observation_keys(spec: RunSpec) -> dict[str, Any]:
    """The config keys that determine the policy's observations. Unused keys are None."""
    env_side, agent_side = split_at_agent(spec.vec_env_wrappers)
    applied = {wrapper.name: wrapper.kwargs for wrapper in agent_side}
    return {
        "env_kwargs": spec.env_kwargs or None,
        "env_wrapper": _as_config(spec.env_wrappers),
        "vec_env_wrapper": _as_config(env_side),
        "normalize": (applied[VEC_NORMALIZE] or True) if VEC_NORMALIZE in applied else None,
        "frame_stack": applied.get(VEC_FRAME_STACK, {}).get("n_stack"),
    }


def _as_config(wrappers: tuple[Component, ...]) -> list[Any] | None:
    return [{each.name: each.kwargs} if each.kwargs else each.name for each in wrappers] or None
