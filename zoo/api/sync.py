"""Delivering run folders and the registry to MLflow after the fact."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from zoo.agent.run_folder import RunFolder, find_runs
from zoo.errors import BadInput
from zoo.registry.index import Index
from zoo.registry.publishing import SyncedModel, mirror_entry
from zoo.spec.options.declaration import Options, Ref, option
from zoo.spec.options.keywords import takes_many
from zoo.spec.workspace import Workspace
from zoo.tracking import outside_runs
from zoo.tracking.syncing import FailedRun, SyncedRun, sync_runs
from zoo.tracking.tracker import Tracker, client_settings


@dataclass(frozen=True, kw_only=True)
class SyncOptions(Options):
    """What to deliver"""

    folders: Sequence[Ref] = option(
        (),
        "run folders, or folders above them (default: this workspace's runs and registry)",
        metavar="DIR",
        words="positional",
    )


@dataclass(frozen=True)
class SyncResult:
    tracking_uri: str
    runs: list[SyncedRun] = field(default_factory=list)
    models: list[SyncedModel] = field(default_factory=list)
    failed: list[FailedRun] = field(default_factory=list)


@takes_many("folders", SyncOptions)
def sync(options: SyncOptions, workspace: Workspace) -> SyncResult:
    """Bring MLflow up to date. What cannot be delivered is listed, and the rest continues.

    Example:
        >>> zoo.sync().failed
    """
    tracker, folders = Tracker.of(workspace), options.folders
    runs = _runs_in([Path(folder) for folder in folders], workspace)
    result = SyncResult(tracker.address)
    index = Index(tracker.workspace)
    names = [] if folders else index.names()
    if not runs and not names:
        return result
    with client_settings():
        client = tracker.reach()
        synced, failed = sync_runs(tracker, client, runs)
        result.runs.extend(synced)
        result.failed.extend(failed)
        for name in names:
            try:
                with index.locked():
                    result.models.extend(mirror_entry(tracker, client, index.read(name)))
            except Exception as error:
                tracker.reach()
                result.failed.append(FailedRun(index.path(name), tracker.explain(error)))
    return result


def _runs_in(folders: list[Path], workspace: Workspace) -> list[RunFolder]:
    runs = [] if folders else [*find_runs(workspace.runs), *outside_runs.recall(workspace)]
    for folder in folders:
        if not (found := find_runs(folder)):
            raise BadInput(f"There is no run in {folder}. Name a run folder, or one above it.")
        runs += found
    return [RunFolder(path) for path in dict.fromkeys(run.path.resolve() for run in runs)]
