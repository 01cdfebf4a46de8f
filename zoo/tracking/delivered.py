"""Finds the runs that MLflow already has whole, without a request for each."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote

from zoo.agent.labels import read_labels
from zoo.agent.run_folder import RunFolder
from zoo.errors import BadInput
from zoo.tracking.labels import LABELS_TAG, label_tags
from zoo.tracking.mirror import DELIVERED_TAG, delivery_mark, folder_tag
from zoo.tracking.mlflow_compat import StoredRun
from zoo.tracking.mlflow_runs import FOLDER_TAG, RUN_ID_TAG, own_runs
from zoo.tracking.syncing import SyncedRun
from zoo.tracking.tracker import Tracker

if TYPE_CHECKING:
    from mlflow import MlflowClient

TAGS = (RUN_ID_TAG, FOLDER_TAG, DELIVERED_TAG, LABELS_TAG)


def runs_on_server(tracker: Tracker, client: MlflowClient) -> list[StoredRun]:
    return [
        StoredRun(r.info.run_id, r.info.status, r.info.lifecycle_stage, None, r.data.tags)
        for r in own_runs(tracker, client)
    ]


def split_delivered(
    tracker: Tracker, runs: Iterable[RunFolder], stored: Iterable[StoredRun]
) -> tuple[list[SyncedRun], list[RunFolder]]:
    """The runs that need nothing, and the rest. Their paths are resolved."""
    active_last = sorted(stored, key=lambda run: run.lifecycle_stage == "active")
    by_id = {run.tags.get(RUN_ID_TAG): run for run in active_last}
    done, rest = [], []
    for run in runs:
        if synced := _if_delivered(tracker, run, by_id):
            done.append(synced)
        else:
            rest.append(run)
    return done, rest


def _if_delivered(
    tracker: Tracker, run: RunFolder, by_id: Mapping[str | None, StoredRun]
) -> SyncedRun | None:
    with suppress(BadInput):  # the delivery reports a damaged run
        status, _ = run.status(), run.spec()
        if (stored := by_id.get(status.run_id)) is None:
            return None
        if stored.lifecycle_stage != "active":
            return SyncedRun(run.path, stored.run_id, "DELETED", changed=False)
        state = "died" if status.state == "running" and run.has_died() else status.state
        expected = [delivery_mark(state, status), folder_tag(tracker, run.path)]
        is_current = [stored.tags.get(tag) for tag in (DELIVERED_TAG, FOLDER_TAG)] == expected
        is_current &= stored.tags.get(LABELS_TAG) == label_tags(read_labels(run)).get(LABELS_TAG)
        if is_current and not _has_lost_its_files(stored):
            return SyncedRun(run.path, stored.run_id, stored.status, changed=False)
    return None


def _has_lost_its_files(run: StoredRun) -> bool:
    """Only a folder on this machine is looked at."""
    path = (run.artifact_uri or "").removeprefix("file://")
    return path.startswith("/") and not os.path.lexists(f"{unquote(path)}/spec.json")
