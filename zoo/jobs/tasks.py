"""The units of work that a runner takes."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, get_type_hints

import msgspec

from zoo.jobs.messages import Done, Emit

Result = TypeVar("Result")


@dataclass(frozen=True)
class Call(Generic[Result]):
    """One job. It must be safe to run again, since its worker may be lost."""

    handler: Callable[[Any, Emit], Result]
    job: msgspec.Struct
    label: str = ""
    single_use: bool = False
    """Its worker takes no other job afterwards."""
    on_event: Emit = lambda event: None

    def result(self, done: Done) -> Result:
        return msgspec.convert(done.result, get_type_hints(self.handler)["return"])

    def task(self) -> Task[Result]:
        return (yield self)


Task = Generator[Call[Any], Any, Result]
"""Yields calls one after another. A yield returns the job's result, or raises its error."""


class Cancelled(Exception):
    """Raised by a call's `on_event`, this ends the job, and is then raised in the task."""
