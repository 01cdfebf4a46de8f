"""What a launcher and a worker say to each other, as one line of JSON each."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import msgspec

from zoo.agent.progress import Progress

PROTOCOL = 2


class Run(msgspec.Struct, tag=True):
    handler: str = msgspec.field(name="job")
    job: msgspec.Raw = msgspec.field(name="order")


class Cancel(msgspec.Struct, tag="Drop"):
    """End the current job without saving its state."""

    reason: str


class Ready(msgspec.Struct, tag=True):
    protocol: int = 1
    """Release 1's workers do not send it."""


class Started(msgspec.Struct, tag=True):
    run: str


class Advanced(msgspec.Struct, tag=True):
    progress: Progress


class Evaluated(msgspec.Struct, tag=True):
    number: int
    """Counts the run's evaluations from 1."""
    reward: float | None
    """None if the mean is not finite."""


class Logged(msgspec.Struct, tag=True):
    level: int
    message: str


class Done(msgspec.Struct, tag=True):
    result: Any


class Failed(msgspec.Struct, tag=True):
    exit_code: int
    message: str
    traceback: str = ""
    in_users_code: bool = False
    unforeseen: bool = False
    """The process may be in a bad state, so it gets no other job."""


Event = Ready | Started | Advanced | Evaluated | Logged | Done | Failed
Emit = Callable[[Event], None]
