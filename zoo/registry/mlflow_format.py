"""An agent as an MLflow model: writing one, and checking one that was downloaded."""

from __future__ import annotations

import hashlib
from pathlib import Path

import yaml

from zoo.agent.gate import check_files
from zoo.agent.manifest import MANIFEST, Manifest, read_manifest
from zoo.errors import GateRefused
from zoo.registry.entry import Version
from zoo.spec.yaml_files import read_yaml
from zoo.storage.objects import Contents, write_agent

DIGEST_TAG = "zoo.digest"
MANIFEST_TAG = "zoo.manifest_sha256"
AGENT_FOLDER = "agent"
REPAIR = "Delete the version in MLflow, and `zoo sync` registers it again from DVC."


def is_whole(agent: Path, manifest_hash: str | None) -> bool:
    """The hash vouches for the manifest, and the manifest for the tensors."""
    try:
        if hashlib.sha256((agent / MANIFEST).read_bytes()).hexdigest() != manifest_hash:
            return False
    except OSError:
        return False
    manifest = read_manifest(agent)  # whole, so a refusal here has another cause to tell
    try:
        check_files(agent, manifest)
    except GateRefused:
        return False
    return True


def check_model(agent: Path) -> None:
    """Check the agent of a downloaded model against the MLmodel file beside it."""
    metadata = read_yaml(agent.parent / "MLmodel").get("metadata") or {}
    if not is_whole(agent, metadata.get(MANIFEST_TAG)):
        raise GateRefused(f"A file of this MLflow model does not match its SHA-256. {REPAIR}")


def write_model(
    folder: Path, version: Version, manifest: Manifest, contents: Contents, run_id: str
) -> None:
    """A pyfunc model that holds no code. With no requirements file, MLflow installs nothing."""
    write_agent(folder / AGENT_FOLDER, contents)
    flavour = {
        "loader_module": "zoo.pyfunc",
        "data": AGENT_FOLDER,
        "python_version": manifest.versions.get("python"),
        "config": {"strict": False, "allow_mismatch": False, "trust": []},
    }
    model = {
        "flavors": {"python_function": flavour},
        "run_id": run_id,
        "metadata": {DIGEST_TAG: version.digest, MANIFEST_TAG: version.files[MANIFEST].sha256},
    }
    (folder / "MLmodel").write_text(yaml.safe_dump(model))
