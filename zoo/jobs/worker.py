"""The worker process. It runs one job after another, so that torch loads once.

The end of its input ends it, and a running job first saves its state. So a launcher that is
killed leaves nothing running.
"""

from __future__ import annotations

import gc
import importlib
import logging
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import get_type_hints

import msgspec

from zoo.engine.fast.startup import import_libraries
from zoo.errors import Interrupted, explain
from zoo.jobs import messages
from zoo.jobs.messages import Cancel, Done, Emit, Event, Failed, Run


@dataclass
class _Job:
    message: Run
    cancelled: str | None = None
    ended: bool = False


class _LogForwarder(logging.Handler):
    def __init__(self, send: Emit) -> None:
        super().__init__()
        self.send = send

    def emit(self, record: logging.LogRecord) -> None:
        self.send(messages.Logged(record.levelno, record.getMessage()))


def serve(lines: Iterable[bytes], send: Emit, stop: Callable[[], None]) -> None:
    jobs: SimpleQueue[_Job | None] = SimpleQueue()

    def read() -> None:
        job = None
        for line in lines:
            if not line.endswith(b"\n"):
                break
            message = msgspec.json.decode(line, type=Run | Cancel)
            if isinstance(message, Run):
                jobs.put(job := _Job(message))
            elif job:
                job.cancelled = message.reason
        jobs.put(None)
        if job is None or not job.ended:
            stop()

    threading.Thread(target=read, daemon=True).start()
    send(messages.Ready(messages.PROTOCOL))
    import_libraries()
    for number, job in enumerate(iter(jobs.get, None)):
        if number:
            gc.collect()  # the last model is a reference cycle, and holds its replay buffer
        outcome = _run(job, send)
        job.ended = True
        send(outcome)


def _run(job: _Job, send: Emit) -> Done | Failed:
    def emit(event: Event) -> None:
        if job.cancelled and isinstance(event, messages.Advanced):
            raise Interrupted(job.cancelled)
        send(event)

    try:
        module, _, name = job.message.handler.partition(":")
        handler = getattr(importlib.import_module(f"zoo.jobs.handlers.{module}"), name)
        decoded = msgspec.json.decode(job.message.job, type=get_type_hints(handler)["job"])
        return Done(handler(decoded, emit))
    except (Exception, KeyboardInterrupt) as error:
        explained = explain(error)
        return Failed(
            explained.exit_code,
            str(explained),
            explained.users_traceback or traceback.format_exc(),
            in_users_code=bool(explained.users_traceback),
            unforeseen=explained is not error,
        )


def main() -> None:
    # Simulators print, and env processes inherit: neither may touch the two pipes.
    lines, events = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def send(event: Event) -> None:
        with suppress(BrokenPipeError):  # with the launcher gone, the run still saves its state
            events.write(msgspec.json.encode(event) + b"\n")

    log = logging.getLogger("zoo")
    log.addHandler(_LogForwarder(send))
    log.setLevel(logging.DEBUG)
    log.propagate = False
    try:
        serve(lines, send, lambda: os.kill(os.getpid(), signal.SIGTERM))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
