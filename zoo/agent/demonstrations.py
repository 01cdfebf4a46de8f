"""Where the episodes of a spec's `demonstrations` are kept."""

from __future__ import annotations

from pathlib import Path

from zoo.agent.run_folder import RunFolder
from zoo.errors import BadInput
from zoo.spec.workspace import Workspace


def cached_file(workspace: Workspace, digest: str) -> Path:
    return workspace.local_state / "demonstrations" / f"{digest}.safetensors"


def find_file(workspace: Workspace, digest: str, run: str | None) -> Path:
    copies = [RunFolder(Path(run)).demonstrations] if run else []
    for path in (*copies, cached_file(workspace, digest)):
        if path.is_file():
            return path
    raise BadInput(
        f"The run starts from the demonstrations {digest[:12]}, which are not here. Name the "
        "agent's run folder, which has a copy."
    )
