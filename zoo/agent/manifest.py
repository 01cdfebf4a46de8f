"""manifest.json: an agent's spec, provenance and checksums."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec

from zoo.agent.provenance import Runtime
from zoo.errors import GateRefused
from zoo.spec.families import family_of_id
from zoo.spec.run_spec import RunSpec
from zoo.spec.yaml_files import MAX_DEPTH

if TYPE_CHECKING:
    import numpy as np

FORMAT = 1
MANIFEST = "manifest.json"
POLICY = "policy.safetensors"
STATISTICS = "vecnormalize.safetensors"
ATTRIBUTES = "algorithm.safetensors"
"""The attributes that a user's algorithm adds. They are outside the digest, as `scalars` is."""
MAX_MANIFEST_BYTES = 32 * 2**20

AgentKind = Literal["final", "best", "checkpoint"]


class Spaces(msgspec.Struct, frozen=True):
    observation: dict[str, Any]
    """Raw observations: after the env's wrappers, before normalising and frame stacking."""
    action: dict[str, Any]


class Probe(msgspec.Struct, frozen=True):
    observations: Any
    outputs: dict[str, list[list[float]]]


class LoggedScore(msgspec.Struct, frozen=True):
    """The score that `zoo eval --seed SEED --episodes EPISODES` reproduces."""

    seed: int
    episodes: int
    mean_reward: float


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    """Where an imported agent is from."""

    source: str
    files: dict[str, str]
    """The SHA-256 of each file that was read."""
    fingerprint: str
    """A hash of those files and the import's options, used to skip a repeated import."""
    versions: dict[str, str]
    """The versions recorded in its files. `Manifest.versions` are those at import time."""
    adaptations: list[str]
    has_env: bool = True
    """False if no env was there to check its spaces against, so its wrappers may be missing."""


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    digest: str
    files: dict[str, str]
    kind: AgentKind = "final"
    timesteps: int = 0
    exact: bool = True
    """False if the run resumed from a new episode, so that its spec cannot reproduce it."""
    evaluation: LoggedScore | None = None
    stochastic: bool | msgspec.UnsetType = msgspec.UNSET
    """Whether it samples its actions by default. Release 0.1 did not record this."""
    spec: RunSpec
    spaces: Spaces
    versions: dict[str, str]
    runtime: Runtime
    scalars: dict[str, float] = {}
    """What SB3 learns or anneals outside the policy's state dict."""
    probe: Probe
    trail: dict[int, Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{12}$")]] = {}
    """A sample of the run's state hashes, so that the agent alone can be checked step by step."""
    origin: Origin | msgspec.UnsetType = msgspec.UNSET

    def samples_actions(self) -> bool:
        """The default of `predict`, known without the simulator or the user's code."""
        if self.stochastic is not msgspec.UNSET:
            return self.stochastic
        family = family_of_id(self.spec.env.rpartition(":")[2])
        if family is None or not family.stochastic:
            return False
        # A user's env may have an id like the family's. Training recorded the packages it used.
        return bool(self.origin) or family.distributions[0] in self.versions


def read_manifest(folder: Path) -> Manifest:
    """Step 1 of the gate: the format is known."""
    path = folder / MANIFEST
    try:
        if not path.is_file():
            raise ValueError("it is missing")
        if path.stat().st_size > MAX_MANIFEST_BYTES:
            raise ValueError(f"it is over the limit of {MAX_MANIFEST_BYTES // 2**20} MiB")
        content = msgspec.json.decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=dict)
        stored_format = content.get("format")
        if type(stored_format) is not int or stored_format < 1:
            raise ValueError(f"its format is {stored_format!r}")
        if stored_format > FORMAT:
            raise GateRefused(
                f"{folder} has format {stored_format}, and this sb3-zoo reads up to {FORMAT}. "
                "Upgrade sb3-zoo."
            )
        _check_depth(content, 3 * MAX_DEPTH)  # a marker can add two levels to each of a config's
        return msgspec.convert(content, Manifest, str_keys=True)
    except (OSError, ValueError, msgspec.MsgspecError, RecursionError) as error:
        raise GateRefused(f"{path} cannot be read: {error}. Copy the agent again.") from None


def tensor_digest(files: Mapping[str, Mapping[str, np.ndarray]]) -> str:
    """The agent's identity: SHA-256 of each tensor's name, type, shape and bytes, in order."""
    digest = hashlib.sha256()
    for file, tensors in sorted(files.items()):
        for name, tensor in sorted(tensors.items()):
            digest.update(f"{file}/{name} {tensor.dtype.name} {list(tensor.shape)}\n".encode())
            digest.update(tensor.tobytes())
    return digest.hexdigest()


def _check_depth(value: Any, levels_left: int) -> None:
    if isinstance(value, dict | list):
        if not levels_left:
            raise ValueError("it is nested too deeply")
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, levels_left - 1)
