"""The process that a Follower starts.

Its input is a Setup, then notes, then `null`. Its output is an Outcome. Each tracker gets a
thread, so that the main one stays free to give up on it.
"""

from __future__ import annotations

import os
import select
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO
from pathlib import Path

import msgspec

from zoo.spec.workspace import Workspace
from zoo.tracking.mlflow_delivery import MlflowDelivery
from zoo.tracking.notes import Note, Outcome, Setup
from zoo.tracking.tracker import Tracker
from zoo.tracking.wandb_delivery import WandbDelivery


def _notes(pipe: FileIO, launcher_pid: int) -> Iterator[Note]:
    """What the launcher sends, until it sends the end or dies."""
    while True:
        if not select.select([pipe], [], [], 1.0)[0]:
            if os.getppid() != launcher_pid:  # its env workers may outlive it and hold the pipe
                return
            continue
        if not (line := pipe.readline()).endswith(b"\n"):
            time.sleep(0.2)  # a dying process closes this pipe just before the run's lock
            return
        if (note := msgspec.json.decode(line, type=Note | None)) is None:
            return
        yield note


def main() -> None:
    # A scheduler signals every process of a job, and this one must live to record the stop.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)
    pipe, answer, outcome = FileIO(0), os.fdopen(os.dup(1), "wb"), Outcome()
    os.dup2(2, 1)  # whatever the clients print stays out of the answer
    setup = msgspec.json.decode(pipe.readline(), type=Setup)
    deliveries: list[MlflowDelivery | WandbDelivery] = []
    if setup.wandb:
        deliveries.append(WandbDelivery(setup.wandb, outcome))
    if setup.mlflow:
        deliveries.append(MlflowDelivery(Tracker.of(Workspace(Path(setup.workspace))), outcome))
    for delivery in deliveries:
        delivery.start()
    note = None
    for note in _notes(pipe, setup.launcher_pid):
        for delivery in deliveries:
            delivery.notes.put(note)
    for delivery in reversed(deliveries) if note else ():
        delivery.finish()
    with suppress(BrokenPipeError), answer:
        answer.write(msgspec.json.encode(outcome))
    os._exit(0)  # unloading MLflow takes half a second, and a thread may be stuck


if __name__ == "__main__":
    main()
