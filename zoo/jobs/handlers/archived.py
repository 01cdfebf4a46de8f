"""Jobs on a node that shares no disk with its launcher: the run comes from S3 and goes back."""

from __future__ import annotations

import logging
import tempfile
from pathlib import Path

import msgspec

from zoo.agent.run_folder import RunFolder
from zoo.errors import ZooError
from zoo.jobs.handlers import batch, playing, training
from zoo.jobs.messages import Advanced, Emit, Event, Started
from zoo.runtime.sources import keep_sources
from zoo.storage.run_archives import Archive

log = logging.getLogger("zoo")


class TrainJob(msgspec.Struct, frozen=True):
    archive: Archive
    job: training.TrainJob = msgspec.field(name="order")


class PlayJob(msgspec.Struct, frozen=True):
    archive: Archive
    job: playing.PlayJob = msgspec.field(name="order")


def train(job: TrainJob, emit: Emit) -> training.Trained:
    run: RunFolder | None = None
    stored: set[Path] = set()

    def on_event(event: Event) -> None:
        nonlocal run, stored
        if isinstance(event, Started):
            run = RunFolder(Path(event.run))
        # Training waits for this call, so the folder does not change while it is packed.
        elif isinstance(event, Advanced) and run and (saved := set(run.resume.glob("*"))) != stored:
            stored = saved
            try:
                job.archive.store()
            except ZooError as error:
                log.warning("%s Training continues; the last stored state is kept.", error)
        emit(event)

    job.archive.fetch()
    with tempfile.TemporaryDirectory(prefix="zoo-") as sources:
        keep_sources(Path(sources), job.job.runtime)
        try:
            return batch.train(msgspec.structs.replace(job.job, sources=sources), on_event)
        finally:
            if run:
                job.archive.store()


def play(job: PlayJob, emit: Emit) -> playing.Played:
    job.archive.fetch()
    return playing.play(job.job, emit)
