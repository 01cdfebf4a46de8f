"""The follower's thread that keeps MLflow up to date with the runs and groups that it is sent."""

from __future__ import annotations

import gc
import math
import threading
import time
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from zoo.agent.run_folder import RunFolder
from zoo.tracking import labels, mlflow_compat
from zoo.tracking.mirror import Mirror
from zoo.tracking.mlflow_runs import run_with_id
from zoo.tracking.notes import GroupNote, Note, Outcome, RunNote
from zoo.tracking.tracker import Tracker, client_settings

if TYPE_CHECKING:
    from mlflow import MlflowClient

_PARENT_TAG = "mlflow.parentRunId"
_POLL_SECONDS = 2.0
_MAX_RETRY_SECONDS = 60.0
_LOCAL_TIMEOUT = 60.0
"""For loading MLflow and for a store in a file, which are slow only when the machine is busy."""
_REQUEST_TIMEOUT = 4.0
_REQUESTS_PER_NOTE = 5
_SLOWEST_UPLOAD = 1e6  # bytes a second


class MlflowDelivery(threading.Thread):
    def __init__(self, tracker: Tracker, outcome: Outcome) -> None:
        super().__init__(daemon=True)
        self.notes: SimpleQueue[Note] = SimpleQueue()
        self._tracker, self._outcome = tracker, outcome
        outcome.mlflow_problem = "it did not answer in time"
        self._pending: dict[str, Note] = {}
        self._keys: set[str] = set()
        self._mirrors: dict[str, Mirror] = {}
        self._ended = threading.Event()
        self._request_deadline = time.monotonic() + _LOCAL_TIMEOUT
        self._note_deadline = math.inf

    def finish(self) -> None:
        """Wait for the final upload as long as it makes progress."""
        self._ended.set()
        while self.is_alive() and time.monotonic() < min(
            self._request_deadline, self._note_deadline
        ):
            self.join(0.05)

    def run(self) -> None:
        with client_settings():
            try:
                draft = self._load_mlflow()
            except Exception as error:
                self._outcome.mlflow_problem = self._tracker.explain(error)
                return
            self._request_deadline, pause = math.inf, _POLL_SECONDS
            self._take(self.notes.get())
            while True:
                is_last = self._ended.is_set()
                try:
                    problem = self._deliver_pending(draft, is_last)
                except Exception as error:
                    problem = self._tracker.explain(error)
                if is_last:
                    self._outcome.mlflow_problem = problem
                    return
                pause = min(2 * pause, _MAX_RETRY_SECONDS) if problem else _POLL_SECONDS
                self._request_deadline = math.inf
                self._ended.wait(pause)

    def _load_mlflow(self) -> bytes | None:
        """The slow part of starting, which writes nothing. Returns an empty store if one is due."""
        gc.disable()  # the million new objects all stay, so collecting is wasted time
        mlflow_compat.import_stores(sql=not self._tracker.is_server)
        store = self._tracker.sqlite_store
        draft = store.draft() if store and not store.exists() else None
        gc.freeze()
        gc.enable()
        return draft

    def _take(self, note: Note) -> None:
        self._pending[note.key] = note
        self._keys.add(note.key)

    def _deliver_pending(self, draft: bytes | None, is_last: bool) -> str | None:
        while not self.notes.empty():
            self._take(self.notes.get())
        if not self._pending:
            return None
        self._before_request(0)
        client, problem = self._tracker.connect(draft), None
        for key, note in list(self._pending.items()):
            self._note_deadline = math.inf
            self._before_request(0)
            try:
                if isinstance(note, GroupNote):
                    self._send_group(client, note)
                else:
                    self._send_run(client, note, is_last)
                if isinstance(note, GroupNote) or note.has_ended:
                    del self._pending[key]
            except Exception as error:
                problem = self._tracker.explain(error)
                self._mirrors.pop(key, None)
                if len(self._pending) > 1:  # a tracker that is down ends the pass
                    client.search_experiments(max_results=1)
        return problem

    def _send_run(self, client: MlflowClient, note: RunNote, is_last: bool) -> None:
        run, mirror = RunFolder(Path(note.key)), self._mirrors.get(note.key)
        if mirror is None:
            mirror = self._mirrors[note.key] = Mirror(
                self._tracker, client, run, self._before_request
            )
            self._outcome.ids[note.key] = mirror.mlflow_run_id
            if note.parent and not mirror.is_deleted:
                client.set_tag(mirror.mlflow_run_id, _PARENT_TAG, self._outcome.ids[note.parent])
        # Probing the lock earlier could block a resume that is about to take it.
        mirror.update(check_alive=note.has_ended or is_last)
        if note.has_ended:
            del self._mirrors[note.key]

    def _send_group(self, client: MlflowClient, group: GroupNote) -> None:
        from mlflow.entities import Metric, Param, RunTag

        run = run_with_id(self._tracker, client, group.key, group.env, group.name, group.started)
        run_id = self._outcome.ids[group.key] = run.info.run_id
        if run.info.lifecycle_stage != "active":
            return
        tags = group.tags | {"mlflow.source.name": "zoo tune"}
        tags |= {_PARENT_TAG: self._outcome.ids[group.parent]} if group.parent else {}
        params = {labels.valid_key(key): value for key, value in group.params.items()}
        last_steps = mlflow_compat.last_steps(run)
        now, longest = round(time.time() * 1000), labels.MAX_VALUE_LENGTH
        client.log_batch(
            run_id,
            [
                Metric(name, value, now, step)
                for name, values in group.metrics.items()
                for step, value in values.items()
                if step > last_steps.get(name, -1)
            ],
            [Param(k, v[:longest]) for k, v in params.items() if k not in run.data.params],
            [RunTag(key, value[:longest]) for key, value in tags.items()],
            synchronous=True,
        )
        if group.status != run.info.status:
            client.set_terminated(run_id, group.status)

    def _before_request(self, upload_bytes: int) -> None:
        # A short run should not wait long for a dead server. A large batch can afford to.
        timeout = min(_REQUEST_TIMEOUT * len(self._keys), _LOCAL_TIMEOUT)
        if self._tracker.sqlite_store is not None:
            timeout = _LOCAL_TIMEOUT
        now, upload_seconds = time.monotonic(), upload_bytes / _SLOWEST_UPLOAD
        self._request_deadline = now + timeout + upload_seconds
        if self._ended.is_set():
            whole = now + _REQUESTS_PER_NOTE * timeout
            self._note_deadline = min(self._note_deadline, whole) + upload_seconds
