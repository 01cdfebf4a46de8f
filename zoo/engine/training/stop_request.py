"""Turns SIGINT and SIGTERM into a request to stop at the next point where state can be saved."""

from __future__ import annotations

import signal
import time
from dataclasses import dataclass

# One Ctrl-C can arrive twice: from the terminal, and passed on by make or a launcher.
_DUPLICATE_SIGNAL_SECONDS = 1.0


@dataclass
class StopRequest:
    signal_number: int | None = None
    asked_at: float = 0.0

    def receive(self, number: int, _frame: object) -> None:
        if self.signal_number is None:
            self.signal_number, self.asked_at = number, time.monotonic()
        elif (
            number == signal.SIGINT and time.monotonic() - self.asked_at > _DUPLICATE_SIGNAL_SECONDS
        ):
            raise KeyboardInterrupt
