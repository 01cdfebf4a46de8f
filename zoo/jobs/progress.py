"""Shows progress on standard error: bars on a terminal, otherwise a line now and then."""

from __future__ import annotations

import logging
import sys
import time
from datetime import timedelta
from typing import Any

from zoo.agent.progress import Progress

_SECONDS_BETWEEN_LINES = 10.0
_SECONDS_BETWEEN_REDRAWS = 0.25
_MAX_ROWS_IN_A_LINE = 8

log = logging.getLogger("zoo")


class ProgressDisplay:
    def __init__(self, bars: bool | None) -> None:
        """With None, there are bars if standard error is a terminal."""
        self._uses_bars = sys.stderr.isatty() if bars is None else bars
        self._bars: Any = None
        self._bar_ids: dict[str, int] = {}
        self._first: dict[str, tuple[float, Progress]] = {}
        self._rows: dict[str, str] = {}
        self._next_output = time.monotonic() + (0 if self._uses_bars else _SECONDS_BETWEEN_LINES)

    def __enter__(self) -> ProgressDisplay:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bars:
            self._bars.stop()

    def count(self, done: int, total: int, unit: str) -> None:
        self.show("all", Progress(done, total, unit=unit))

    def show(self, label: str, progress: Progress) -> None:
        now = time.monotonic()
        if label not in self._first or self._first[label][1].unit != progress.unit:
            self._first[label] = now, progress
        began, first = self._first[label]
        details = _details(progress, now - began, progress.done - first.done)
        self._rows[label] = f"{label}: {details}" if label else details
        if self._uses_bars:
            self._update_bar(label, progress)
        if now < self._next_output:
            return
        if self._uses_bars:
            self._next_output = now + _SECONDS_BETWEEN_REDRAWS
            self._bars.refresh()
        else:
            self._next_output = now + _SECONDS_BETWEEN_LINES * min(len(self._rows), 3)
            log.info("%s", " | ".join(list(self._rows.values())[:_MAX_ROWS_IN_A_LINE]))

    def hide(self, label: str) -> None:
        self._rows.pop(label, None)
        self._first.pop(label, None)
        if label in self._bar_ids:
            self._bars.remove_task(self._bar_ids.pop(label))

    def _update_bar(self, label: str, progress: Progress) -> None:
        if self._bars is None:  # not earlier, or it would mix with an image build's output
            from rich import progress as rich
            from rich.console import Console

            text = rich.TextColumn("{task.description}", markup=False)
            columns = (rich.BarColumn(), rich.TaskProgressColumn(), text)
            self._bars = rich.Progress(*columns, console=Console(stderr=True), auto_refresh=False)
            self._bars.start()
        if label not in self._bar_ids:
            self._bar_ids[label] = self._bars.add_task("")
        amounts = {"completed": progress.done, "total": progress.total}
        self._bars.update(self._bar_ids[label], description=self._rows[label], **amounts)


def _details(progress: Progress, seconds: float, advanced: int) -> str:
    parts = [f"{progress.done:,}/{progress.total:,} {progress.unit}"]
    if progress.reward is not None:
        parts.append(f"reward {progress.reward:,.1f}")
    if advanced > 0:
        left = max(progress.total - progress.done, 0) * seconds / advanced
        parts.append(f"{timedelta(seconds=round(left))} left")
    return ", ".join(parts)
