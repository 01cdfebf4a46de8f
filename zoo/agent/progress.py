"""The progress reports that the engine sends to its caller."""

from __future__ import annotations

import msgspec


class Progress(msgspec.Struct, frozen=True):
    done: int
    total: int
    reward: float | None = None
    """The mean return of the latest episodes."""
    unit: str = "steps"
