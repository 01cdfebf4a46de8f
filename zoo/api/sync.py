"""Delivering run folders and the registry to MLflow after the fact."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from zoo.agent.run_folder import RunFolder, find_runs
from zoo.errors import BadInput
from zoo.registry.index import Index
from zoo.registry.mirroring import SyncedModel, if_mirrored, mirror_entry
from zoo.registry.mlflow_models import RegisteredModel
from zoo.registry.settling import settle
from zoo.spec.options.declaration import Options, Ref, option
from zoo.spec.options.keywords import takes_many
from zoo.spec.workspace import Workspace
from zoo.tracking import delivered, outside_runs
from zoo.tracking.mlflow_compat import StoredModel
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
    """Settle the registry after a merge, and bring MLflow up to date.

    What cannot be delivered is listed, and the rest continues.

    Example:
        >>> zoo.sync().failed
    """
    tracker, folders = Tracker.of(workspace), options.folders
    runs = _runs_in([Path(folder) for folder in folders], workspace)
    result, index = SyncResult(tracker.address), Index(workspace)
    names = [] if folders else index.names()
    if not runs and not names:
        return result
    model_name = tracker.names.model  # refuses a wrong pattern once, and not for each run
    order = {run.path: place for place, run in enumerate(runs)}
    # Importing MLflow takes longer than all the rest of a sync with nothing to do.
    stored_runs, stored_models = ([], {}) if folders else tracker.read_store(delivered.TAGS)
    done, runs = delivered.split_delivered(tracker, runs, stored_runs)
    names = [
        name
        for name in names
        if not _is_mirrored(tracker, name, stored_models.get(model_name(name)), result)
    ]
    if runs or names:
        with client_settings():
            client = tracker.reach()
            if runs and not folders and tracker.sqlite_store is None:
                stored_runs = delivered.runs_on_server(tracker, client)
                done, runs = delivered.split_delivered(tracker, runs, stored_runs)
            synced, failed = sync_runs(tracker, client, runs)
            done += synced
            result.failed.extend(failed)
            for name in names:
                try:
                    with index.locked():
                        model = RegisteredModel(tracker, client, index.read(name))
                        result.models.extend(mirror_entry(model))
                except Exception as error:
                    tracker.reach()
                    result.failed.append(FailedRun(index.path(name), tracker.explain(error)))
    result.runs.extend(sorted(done, key=lambda run: order[run.run]))
    result.models.sort(key=lambda model: model.name)
    return result


def _is_mirrored(
    tracker: Tracker, name: str, stored: StoredModel | None, result: SyncResult
) -> bool:
    """Settles all that needs no MLflow, and adds an entry that is up to date to the result."""
    index = Index(tracker.workspace)
    with suppress(BadInput), index.locked():  # the delivery reports a damaged entry
        entry = index.read(name)
        if entry.is_settled or tracker.owns_registry:
            settle(index, entry, {})
            models = if_mirrored(entry, stored)
            result.models.extend(models or ())
            return models is not None
    return False


def _runs_in(folders: list[Path], workspace: Workspace) -> list[RunFolder]:
    """With resolved paths. `find_runs` follows no link below the folder that it is given."""
    runs: list[RunFolder] = []
    if not folders:
        runs += find_runs(workspace.runs.resolve())
        runs += [RunFolder(run.path.resolve()) for run in outside_runs.recall(workspace)]
    for folder in folders:
        if not (found := find_runs(folder.resolve())):
            raise BadInput(f"There is no run in {folder}. Name a run folder, or one above it.")
        runs += found
    return list(dict.fromkeys(runs))
