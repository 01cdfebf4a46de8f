"""Writes an agent's folder atomically."""

from __future__ import annotations

import hashlib
import math
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy

from zoo.agent import atomic
from zoo.agent.manifest import ATTRIBUTES, MANIFEST, Manifest, Spaces, tensor_digest
from zoo.agent.provenance import Provenance
from zoo.engine.inference import own_files
from zoo.engine.inference.agent import Agent
from zoo.engine.inference.probe import record_probe
from zoo.engine.spaces import describe
from zoo.errors import RunFailed
from zoo.spec.masking import mask
from zoo.spec.run_spec import RunSpec

SCALARS = ("exploration_rate", "log_ent_coef")


def save_agent(agent: Agent, folder: Path, provenance: Provenance, **details: Any) -> Manifest:
    """`details` are the manifest's fields that only the run knows."""
    tensors = agent.tensors()
    require_finite(tensors, agent.model.num_timesteps)
    contents = {name: safetensors.numpy.save(arrays) for name, arrays in tensors.items()}
    if agent.is_own:
        contents[ATTRIBUTES] = own_files.dump_attributes(agent.model)
    probe = record_probe(agent)
    scalars = {name: getattr(agent.model, name, None) for name in SCALARS}
    manifest = Manifest(
        digest=tensor_digest(tensors),
        files={name: hashlib.sha256(content).hexdigest() for name, content in contents.items()},
        timesteps=agent.model.num_timesteps,
        spec=msgspec.convert(mask(msgspec.to_builtins(agent.spec)), RunSpec),
        spaces=Spaces(describe(agent.observation_space), describe(agent.action_space)),
        versions=provenance.versions,
        runtime=provenance.runtime,
        scalars={name: _number(value) for name, value in scalars.items() if _is_number(value)},
        stochastic=agent.stochastic,
        probe=probe,
        **details,
    )
    with atomic.new_folder(folder) as draft:
        for name, content in contents.items():
            (draft / name).write_bytes(content)
        atomic.write_json(draft / MANIFEST, manifest)
    return manifest


def require_finite(tensors: dict[str, dict[str, np.ndarray]], step: int) -> None:
    for arrays in tensors.values():
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise RunFailed(
                    f"Training diverged: {name} is not finite at step {step}. "
                    "Lower the learning rate, or set normalize."
                )


def _is_number(value: Any) -> bool:
    """A user's algorithm may have, under the same name, one value for each action."""
    return isinstance(value, int | float) or math.prod(getattr(value, "shape", (0,))) == 1


def _number(value: Any) -> float:
    return float(value.item() if hasattr(value, "item") else value)
