"""Runs independent parts of an update on a second thread, if the run has one."""

from __future__ import annotations

import functools
import queue
import threading
from collections.abc import Callable
from typing import Any

import torch

# Waking a thread costs about as much as a forward pass of this many rows times weights.
_MIN_WORK_FOR_THREAD = 3_000_000


class Task:
    """A call made by whichever thread reaches it first, so a busy machine delays nothing.

    Tasks that run together share no output and draw no random numbers. The result is therefore
    the same for any number of threads.
    """

    def __init__(self, call: Callable[[], Any]) -> None:
        self._call: Callable[[], Any] | None = call
        self._lock = threading.Lock()
        self._error: Exception | None = None
        self._result: Any = None

    def submit(self, work: int) -> Task:
        """Let the second thread start on it. `work` is its rows times its weights."""
        if work >= _MIN_WORK_FOR_THREAD and torch.get_num_threads() > 1:
            _task_queue().put(self)
        return self

    def result(self) -> Any:
        self._run()
        if self._error:
            raise self._error
        return self._result

    def _run(self) -> None:
        with self._lock:
            call, self._call = self._call, None
            if call:
                try:
                    self._result = call()
                except Exception as error:
                    self._error = error


def in_parallel(work: int, *calls: Callable[[], Any]) -> list[Any]:
    """The results of `calls`, each of which does about `work`."""
    tasks = [Task(call) for call in calls]
    for task in tasks[:0:-1]:
        task.submit(work)
    return [task.result() for task in tasks]


@functools.cache
def _task_queue() -> queue.SimpleQueue[Task]:
    tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()

    def work() -> None:
        while True:
            tasks.get()._run()

    threading.Thread(target=work, name="zoo-fast", daemon=True).start()
    return tasks
