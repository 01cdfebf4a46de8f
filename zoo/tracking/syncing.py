"""Delivers run folders to MLflow after they have trained."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from zoo.agent.run_folder import RunFolder
from zoo.tracking import outside_runs
from zoo.tracking.mirror import Mirror
from zoo.tracking.tracker import Tracker

if TYPE_CHECKING:
    from mlflow import MlflowClient

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class SyncedRun:
    run: Path
    mlflow_run_id: str
    status: str
    """MLflow's own word for it, or DELETED for a run that was deleted there."""
    changed: bool


@dataclass(frozen=True)
class FailedRun:
    run: Path
    error: str


def sync_runs(
    tracker: Tracker, client: MlflowClient, runs: Iterable[RunFolder]
) -> tuple[list[SyncedRun], list[FailedRun]]:
    synced, failed = [], []
    for run in runs:
        try:
            mirror = Mirror(tracker, client, run)
            if changed := mirror.update():
                log.info("Delivered %s", run.path)
            outside_runs.remember(tracker.workspace, run)
        except Exception as error:
            tracker.reach()  # if the tracker is at fault, do not wait for it once for each run
            failed.append(FailedRun(run.path, tracker.explain(error)))
        else:
            status = "DELETED" if mirror.is_deleted else mirror.mlflow_status
            synced.append(SyncedRun(run.path, mirror.mlflow_run_id, status, changed))
    return synced, failed
