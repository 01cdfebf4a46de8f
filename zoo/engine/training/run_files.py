"""The files that a run appends to, which are buffered in memory and truncated on resume."""

from __future__ import annotations

import csv
import io
import json
import math
import numbers
import os
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from stable_baselines3.common.logger import KVWriter

from zoo.agent.run_folder import METRICS, TRAIL, MetricRow


class Logs:
    def __init__(self) -> None:
        self.pending: dict[str, bytearray] = defaultdict(bytearray)
        self.started = time.time()

    def flush(self, folder: Path) -> None:
        for name, content in self.pending.items():
            if content:
                with (folder / name).open("ab") as file:
                    file.write(content)
                content.clear()

    def capture(self, folder: Path) -> dict[str, Any]:
        """Sync the files to disk, and return their sizes."""
        self.flush(folder)
        sizes = {}
        for path in _log_files(folder):
            with path.open("ab") as file:
                os.fsync(file.fileno())
                sizes[path.name] = file.tell()
        return {"sizes": sizes, "seconds": time.time() - self.started}

    def restore(self, folder: Path, state: dict[str, Any]) -> None:
        for content in self.pending.values():
            content.clear()
        truncate_logs(folder, state["sizes"])
        self.started = time.time() - state["seconds"]


def truncate_logs(folder: Path, sizes: dict[str, int]) -> None:
    for path in _log_files(folder):
        os.truncate(path, min(sizes.get(path.name, 0), path.stat().st_size))


def _log_files(folder: Path) -> list[Path]:
    return [path for pattern in (METRICS, TRAIL, "*.monitor.csv") for path in folder.glob(pattern)]


class MonitorFiles:
    """One `<rank>.monitor.csv` for each env, in SB3's format."""

    def __init__(self, logs: Logs, env_id: str, n_envs: int, extra_keys: Iterable[str]) -> None:
        self._logs = logs
        self._keys = ("r", "l", "t", *extra_keys)
        header = json.dumps({"t_start": logs.started, "env_id": env_id})
        for rank in range(n_envs):
            logs.pending[f"{rank}.monitor.csv"] += f"#{header}\n".encode()
            self._append(rank, self._keys)

    def add(self, rank: int, episode: dict[str, Any]) -> None:
        values = episode | {"t": round(time.time() - self._logs.started, 6)}
        self._append(rank, (values.get(key) for key in self._keys))

    def _append(self, rank: int, cells: Iterable[Any]) -> None:
        line = io.StringIO()
        csv.writer(line, lineterminator="\n").writerow(map(_escape_formula, cells))
        self._logs.pending[f"{rank}.monitor.csv"] += line.getvalue().encode()


def _escape_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


class MetricsFile(KVWriter):
    """Writes SB3's logged numbers to metrics.jsonl, each key at most once for a step."""

    def __init__(self, logs: Logs) -> None:
        self._logs = logs
        self.step = -1
        self.keys_at_step: list[str] = []

    def write(self, key_values: dict[str, Any], key_excluded: Any = None, step: int = 0) -> None:
        if step > self.step:
            self.step, self.keys_at_step = int(step), []
        values = {
            key: float(value)
            for key, value in key_values.items()
            if isinstance(value, numbers.Real) and math.isfinite(value)
            if key not in self.keys_at_step
        }
        if values:
            self.keys_at_step.extend(values)
            row = MetricRow(self.step, time.time(), values)
            self._logs.pending[METRICS] += msgspec.json.encode(row) + b"\n"

    def close(self) -> None:
        """`Logs` owns the file."""
