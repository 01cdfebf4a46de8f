"""Bringing a run's MLflow run up to date with its folder.

What has been delivered is read from MLflow itself, so any pass can be cut short and made again, and
an empty tracker is filled from nothing.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from zoo.agent.labels import read_labels
from zoo.agent.run_folder import RunFolder, Status
from zoo.spec.masking import mask_text, secrets_in
from zoo.tracking import artifacts, labels
from zoo.tracking.metrics_tail import MetricsTail
from zoo.tracking.mlflow_compat import last_steps
from zoo.tracking.mlflow_runs import (
    FOLDER_TAG,
    NOTE_TAG,
    PARENT_TAG,
    WORKSPACE_TAG,
    find_or_create,
    lineage_note,
    tell_apart,
)
from zoo.tracking.tracker import Tracker

if TYPE_CHECKING:
    from mlflow import MlflowClient

METRICS_PER_BATCH = 1000
DELIVERED_TAG = "zoo.delivered"
_DIED = "The training process died. `zoo resume` finishes the run."
_MLFLOW_STATUS = {
    "running": "RUNNING",
    "finished": "FINISHED",
    "interrupted": "KILLED",
    "died": "KILLED",
    "failed": "FAILED",
}


def delivery_mark(state: str, status: Status) -> str:
    """Says which state of a run that has stopped was delivered."""
    return f"{state} {status.updated!r}" + " stale" * len(status.allowed_stale or ())


def folder_tag(tracker: Tracker, path: Path) -> str:
    """For a resolved path."""
    return str(path).removeprefix(f"{tracker.resolved_root}{os.sep}")


def describing_tags(run: RunFolder) -> dict[str, str]:
    spec, provenance = run.spec(), run.provenance()
    tags = labels.source_tags(spec, provenance.runtime)
    if run.shorter.is_dir():  # MLflow cannot change the param n_timesteps
        tags["zoo.trained_on_to"] = str(spec.n_timesteps)
    if spec.parent:
        tags[PARENT_TAG] = spec.parent.digest
    return tags


class Mirror:
    """One run folder and its MLflow run. After an error, make a new one."""

    def __init__(
        self,
        tracker: Tracker,
        client: MlflowClient,
        run: RunFolder,
        before_request: Callable[[int], None] = lambda upload_bytes: None,
    ) -> None:
        self._tracker, self._client, self._run = tracker, client, run
        self._before_request = before_request
        before_request(0)
        remote = self._remote = find_or_create(tracker, client, run)
        self.mlflow_run_id: str = remote.info.run_id
        self.is_deleted: bool = remote.info.lifecycle_stage != "active"
        self.mlflow_status: str = remote.info.status
        self._tags: dict[str, str] = dict(remote.data.tags)
        self._param_keys = set(remote.data.params)
        self._tail = MetricsTail(run.metrics, last_steps(remote))
        self._is_described = False

    def update(self, *, check_alive: bool = True) -> bool:
        """Deliver what is new, and say whether there was any. A deleted run stays deleted."""
        if self.is_deleted:
            return False
        # Read before the metrics: a run that says it has ended has written them all.
        died = check_alive and self._run.has_died()
        status = self._run.status()
        state = "died" if died else status.state
        version = delivery_mark(state, status)
        changed = self._send_place()
        changed |= self._send_tags(labels.label_tags(read_labels(self._run)))
        if self._tags.get(DELIVERED_TAG) == version and self._has_artifacts():
            return changed
        if not self._is_described or state != "running":  # a run records more files as it goes
            self._describe()
        if state == "running":
            changed |= self._send_tags(self._state_tags(state, status) | {DELIVERED_TAG: "partly"})
            changed |= self._send_status(state, status)
            return self._send_metrics() or changed
        self._send_metrics()
        self._upload(artifacts.result_files(self._run))
        self._send_status(state, status)
        self._send_tags(self._state_tags(state, status) | {DELIVERED_TAG: version})
        return True

    def _describe(self) -> None:
        from mlflow.entities import Param

        spec, provenance = self._run.spec(), self._run.provenance()
        # MLflow refuses a whole batch that changes a param.
        params = labels.params(spec, provenance).items()
        new = [Param(key, value) for key, value in params if key not in self._param_keys]
        self._before_request(0)
        self._client.log_batch(self.mlflow_run_id, params=new, synchronous=True)
        tags = describing_tags(self._run)
        if spec.parent and NOTE_TAG not in self._tags:
            tags[NOTE_TAG] = lineage_note(self._client, self._remote, spec.parent.digest)
        self._send_tags(tags)
        self._upload(artifacts.description_files(self._run))
        self._is_described = True

    def _state_tags(self, state: str, status: Status) -> dict[str, str]:
        tags = {"zoo.state": state, "zoo.exact": json.dumps(status.exact)}
        if status.allowed_stale:
            tags["zoo.allowed_stale"] = ", ".join(status.allowed_stale)[: labels.MAX_VALUE_LENGTH]
        reason = _DIED if state == "died" else status.reason
        if reason or "zoo.reason" in self._tags:
            secrets = secrets_in(msgspec.to_builtins(self._run.spec()))
            tags["zoo.reason"] = mask_text(reason or "", secrets)[: labels.MAX_VALUE_LENGTH]
        manifest = self._run.agent / "manifest.json"
        if state != "running" and manifest.is_file():
            tags["zoo.digest"] = str(json.loads(manifest.read_bytes())["digest"])
        return tags

    def _send_place(self) -> bool:
        """Say whether the folder is new."""
        folder = folder_tag(self._tracker, self._run.path.resolve())
        if is_new := self._tags.get(FOLDER_TAG) != folder:
            self._before_request(0)
            tell_apart(self._tracker, self._client, self._remote, folder)
        self._send_tags({FOLDER_TAG: folder, WORKSPACE_TAG: self._tracker.workspace_id})
        return is_new

    def _has_artifacts(self) -> bool:
        self._before_request(0)
        return self._is_described or bool(self._client.list_artifacts(self.mlflow_run_id))

    def _send_metrics(self) -> bool:
        from mlflow.entities import Metric

        points, sent = self._tail.new_points(), False
        while batch := [Metric(*point) for point in islice(points, METRICS_PER_BATCH)]:
            self._before_request(0)
            self._client.log_batch(self.mlflow_run_id, metrics=batch, synchronous=True)
            sent = True
        return sent

    def _send_tags(self, tags: dict[str, str]) -> bool:
        from mlflow.entities import RunTag

        new = [RunTag(key, value) for key, value in tags.items() if self._tags.get(key) != value]
        if new:
            self._before_request(0)
            self._client.log_batch(self.mlflow_run_id, tags=new, synchronous=True)
            self._tags |= tags
        return bool(new)

    def _send_status(self, state: str, status: Status) -> bool:
        if state == "running" and self.mlflow_status == "RUNNING":
            return False
        self._before_request(0)
        self.mlflow_status = _MLFLOW_STATUS[state]
        end_time = round(status.updated * 1000)
        self._client.set_terminated(self.mlflow_run_id, self.mlflow_status, end_time)
        return True

    def _upload(self, files: list[Path]) -> None:
        for file, folder in artifacts.uploads(self._run, files):
            self._before_request(file.stat().st_size)
            self._client.log_artifact(self.mlflow_run_id, str(file), folder)
