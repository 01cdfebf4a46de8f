"""A workspace's memory of the runs that it trained outside runs/, for `zoo sync`."""

from __future__ import annotations

import os
from pathlib import Path

from zoo.agent import atomic
from zoo.agent.run_folder import RunFolder
from zoo.spec.workspace import Workspace
from zoo.tracking.mlflow_runs import checked_run_id


def remember(workspace: Workspace, run: RunFolder) -> None:
    path, root = run.path.resolve(), workspace.root.resolve()
    if path.is_relative_to(workspace.runs.resolve()):
        return
    _notes(workspace).mkdir(parents=True, exist_ok=True)
    noted = (
        path.relative_to(root) if path.is_relative_to(root) else path
    )  # moves with the workspace
    atomic.write_bytes(_notes(workspace) / checked_run_id(run), os.fsencode(noted))


def recall(workspace: Workspace) -> list[RunFolder]:
    """Those that can be reached now. The others stay noted: their disk may come back."""
    notes = _notes(workspace).glob("[!.]*")
    paths = sorted({workspace.root / os.fsdecode(note.read_bytes()) for note in notes})
    return [run for run in map(RunFolder, paths) if run.exists()]


def _notes(workspace: Workspace) -> Path:
    return workspace.local_state / "outside-runs"
