"""A few observations with the policy's outputs, to show that a rebuilt agent acts as it did."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.utils import set_random_seed

from zoo.agent.manifest import Probe
from zoo.engine.devices import generators_kept
from zoo.engine.inference.agent import Agent
from zoo.engine.inference.preprocessing import Batch
from zoo.engine.masks import choice_counts
from zoo.engine.own_parts import overrides
from zoo.engine.spaces import Space

OBSERVATIONS = 3
TOLERANCE = 1e-3
"""Relative to the largest output, or absolute for outputs below 1. Other CPUs stay within it."""

_MAX_SIZE_AS_LIST = 1024
# Greedy and saturated actions hide most changes, so the layer that they come from is kept too.
_HEADS = ("action_net", "actor.mu", "q_net.q_net", "quantile_net.quantile_net")


def record_probe(agent: Agent) -> Probe:
    batch = example_observations(agent, OBSERVATIONS)
    outputs = {name: values.tolist() for name, values in _outputs(agent, batch).items()}
    return Probe(_encode(batch), outputs)


def example_observations(agent: Agent, count: int) -> Batch:
    moments, generator = agent.preprocessing.moments(), np.random.default_rng(0)
    return _draw(agent.observation_space, moments, "obs_rms", generator, count)


def all_allowed(agent: Agent, count: int) -> np.ndarray | None:
    """Masks that allow every action, for an agent that needs masks."""
    if not agent.takes_masks:
        return None
    return np.ones((count, sum(choice_counts(agent.action_space))), bool)


def probe_error(agent: Agent, probe: Probe) -> float:
    """The largest difference from the recorded outputs, in the units of TOLERANCE."""
    outputs = _outputs(agent, _decode(probe.observations, agent.observation_space))
    recorded = {name: np.array(values) for name, values in probe.outputs.items()}
    if {k: v.shape for k, v in outputs.items()} != {k: v.shape for k, v in recorded.items()}:
        return float("inf")
    errors = [abs(outputs[k] - old).max() / max(1, abs(old).max()) for k, old in recorded.items()]
    return float(np.nan_to_num(np.max(errors), nan=np.inf))


def _outputs(agent: Agent, batch: Batch) -> dict[str, np.ndarray]:
    policy = agent.model.policy
    outputs: dict[str, np.ndarray] = {}
    modules = dict(policy.named_modules())
    head = next((modules[name] for name in _HEADS if name in modules), torch.nn.Identity())
    starts = np.ones(OBSERVATIONS, bool)
    inputs, _ = agent.preprocessing(batch, (), starts)
    has_own_predict = overrides(agent.model, "predict") and agent.is_own

    def keep(_: Any, __: Any, output: Any) -> None:
        if isinstance(output, torch.Tensor) and output.shape[:1] == (OBSERVATIONS,):
            outputs["head"] = output.detach().cpu().numpy()

    with generators_kept(), agent.own_state_kept(), head.register_forward_hook(keep):
        if agent.is_own:  # its greedy action may still draw random numbers
            set_random_seed(0)
            masks = all_allowed(agent, OBSERVATIONS)
            actions, _ = agent.model_predict(inputs, None, starts, True, masks)
        else:
            actions, _ = policy.predict(inputs, deterministic=True)
    # A near tie between two discrete actions may be broken differently on another machine.
    if isinstance(agent.action_space, spaces.Box) or has_own_predict or not outputs:
        outputs["actions"] = actions
    return {
        name: values.reshape(OBSERVATIONS, -1).astype(float) for name, values in outputs.items()
    }


def _draw(
    space: Space, moments: dict[str, Any], name: str, rng: np.random.Generator, count: int
) -> Batch:
    if isinstance(space, spaces.Dict):
        return {
            key: _draw(part, moments, f"{name}.{key}", rng, count) for key, part in space.items()
        }
    shape = (count, *(space.shape or ()))
    if not isinstance(space, spaces.Box):
        choices = getattr(space, "nvec", space.n if isinstance(space, spaces.Discrete) else 2)
        return (getattr(space, "start", 0) + rng.integers(choices, size=shape)).astype(space.dtype)
    values = rng.standard_normal(shape)
    if space.dtype == np.uint8:
        values = rng.uniform(space.low, space.high + 1.0, shape)
    elif name in moments:  # near what training saw, or normalising would clip it all
        one_frame = tuple(map(slice, space.shape))  # the statistics may be those of a stack
        values = moments[name].mean[one_frame] + values * np.sqrt(moments[name].var[one_frame])
    return np.clip(values, space.low, space.high).astype(space.dtype)


def _encode(batch: Batch) -> Any:
    if isinstance(batch, dict):
        return {key: _encode(part) for key, part in batch.items()}
    return batch.tolist() if batch.size <= _MAX_SIZE_AS_LIST else base64.b64encode(batch).decode()


def _decode(stored: Any, space: Space) -> Batch:
    if isinstance(space, spaces.Dict):
        return {key: _decode(stored[key], part) for key, part in space.items()}
    if isinstance(stored, str):
        stored = np.frombuffer(base64.b64decode(stored), space.dtype)
    return np.array(stored, space.dtype).reshape(OBSERVATIONS, *(space.shape or ()))
