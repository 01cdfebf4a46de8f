"""Reading metrics.jsonl while it grows, ends in a torn line, or is cut back by a resume."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from zoo.agent.run_folder import MetricRow
from zoo.tracking.labels import valid_key


class Point(NamedTuple):
    key: str
    value: float
    timestamp: int
    step: int


class MetricsTail:
    """Yields each key's value at each step once, however often the file repeats it."""

    def __init__(self, path: Path, last_steps: dict[str, int]) -> None:
        self._path = path
        self._last_steps = dict(last_steps)
        self._offset = 0
        self._last_line = b""
        self._decoder = msgspec.json.Decoder(MetricRow)

    def new_points(self) -> Iterator[Point]:
        for row in self._new_rows():
            for name, value in row.values.items():
                key = valid_key(name)
                if row.step > self._last_steps.get(key, -1):
                    self._last_steps[key] = row.step
                    yield Point(key, value, round(row.time * 1000), row.step)

    def _new_rows(self) -> Iterator[MetricRow]:
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            # Lines hold clock times, so a line written again after a cut is never the same.
            file.seek(self._offset - len(self._last_line))
            if file.read(len(self._last_line)) != self._last_line:
                self._offset, self._last_line = file.seek(0), b""
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._offset, self._last_line = self._offset + len(line), line
                try:
                    yield self._decoder.decode(line)
                except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    continue  # one damaged line must not hold back the rest of a run
