"""One quantity of one run over its training: from its monitors, its evaluations or its metrics."""

from __future__ import annotations

import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from zoo.errors import BadInput
from zoo.results.keys import (
    EVALUATION_KEYS,
    EVALUATION_METRIC_KEYS,
    METRIC_KEYS,
    MONITOR_KEYS,
    common_name,
)
from zoo.results.monitor import read_monitor
from zoo.results.runs import LoggedRun
from zoo.results.scalars import logged_points

MAX_EVALUATION_BYTES = 256 * 2**20


class NotLogged(Exception):
    """The run has no such series. It is left out, and the others go on."""

    def __init__(self, reason: str, keys: set[str] | None = None) -> None:
        super().__init__(reason)
        self.keys = {common_name(key) for key in keys or ()}


@dataclass(frozen=True)
class Series:
    run: LoggedRun
    steps: np.ndarray
    x: np.ndarray
    y: np.ndarray
    by_episode: bool = False

    def where(self, kept: np.ndarray) -> Series:
        if kept.all():
            return self
        return replace(self, steps=self.steps[kept], x=self.x[kept], y=self.y[kept])

    def continues(self, earlier: Series) -> bool:
        """Whether this bare log starts where `earlier` ends, and too late to be a new run's."""
        if self.run.origin != "SB3" or self.run.seed != earlier.run.seed or len(self.steps) < 2:
            return False
        start, longest_gap = self.steps[0], 2 * np.diff(self.steps).max()
        return bool(0 < start - earlier.steps[-1] <= longest_gap < start) and not self.by_episode

    def followed_by(self, later: Series) -> Series:
        restarts = later.x[0] <= self.x[-1]  # each log's clock starts at zero
        x = np.append(self.x, later.x + restarts * self.x[-1])
        steps, y = np.append(self.steps, later.steps), np.append(self.y, later.y)
        return replace(self, steps=steps, x=x, y=y)

    def smoothed(self, window: int) -> Series:
        """Each episode becomes the mean of the last `window`, or of all so far."""
        sums = np.concatenate([[0], np.cumsum(self.y)])
        ends = np.arange(1, len(sums))
        starts = np.maximum(ends - window, 0)
        return replace(self, y=(sums[ends] - sums[starts]) / (ends - starts))


def training_series(run: LoggedRun, key: str, x_axis: str) -> Series:
    if not run.monitors or "/" in key:
        return _from_metrics(run, key, x_axis)
    column = MONITOR_KEYS.get(key, key)
    monitors = [monitor for path in run.monitors if len(monitor := read_monitor(path, [column]))]
    if not monitors:
        raise NotLogged("its monitor files are empty, or hold no finished episode")
    if any(column not in monitor.columns for monitor in monitors):
        try:
            return _from_metrics(run, key, x_axis)
        except NotLogged as missing:
            names = {name for monitor in monitors for name in monitor.names} - {"t"}
            raise NotLogged(f"it did not log {key}", names | missing.keys) from None
    first_start = min(monitor.started or np.inf for monitor in monitors)
    seconds = np.concatenate([m.columns["t"] + max(m.started - first_start, 0) for m in monitors])
    if run.n_envs:
        # The envs step together, so one's own steps say exactly where the whole run stood.
        n_envs = max(run.n_envs, len(run.monitors))
        frames = np.concatenate([np.cumsum(m.columns["l"]) * n_envs for m in monitors])
        order = np.argsort(frames, kind="stable")
        frames = frames[order]
    else:
        order = np.argsort(seconds, kind="stable")
        frames = np.cumsum(np.concatenate([m.columns["l"] for m in monitors])[order])
    steps = frames / run.frames_per_step
    if x_axis == "episodes":
        x = np.arange(1.0, len(steps) + 1)
    else:
        x = np.maximum.accumulate(seconds[order]) if x_axis == "time" else steps
    values = np.concatenate([monitor.columns[column] for monitor in monitors])[order]
    return Series(run, steps, x, values, by_episode=True)


def evaluation_series(run: LoggedRun, key: str) -> Series:
    """The mean over the episodes of each evaluation."""
    if run.evaluations:
        steps, values = read_evaluations(run.evaluations[0], key)
        return Series(run, steps, steps, values.mean(1))
    if run.progress or run.events:
        points, _ = logged_points(run, EVALUATION_METRIC_KEYS.get(key, f"eval/{key}"))
        if len(points):
            return Series(run, points[:, 0], points[:, 0], points[:, 2])
    raise NotLogged("it has no evaluations.npz, which training writes every --eval-freq steps")


def read_evaluations(path: Path, key: str) -> tuple[np.ndarray, np.ndarray]:
    """The steps in rising order, and `values[evaluation, episode]`."""
    name = EVALUATION_KEYS.get(key, key)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_EVALUATION_BYTES:
                raise ValueError(f"it is over the limit of {MAX_EVALUATION_BYTES // 2**20} MiB")
        with np.load(path, allow_pickle=False) as arrays:
            others = set(arrays) - {"timesteps", "seeds"}
            if name not in others or not arrays[name].size:
                raise NotLogged(f"its evaluations have no {key}", others - {name})
            steps, values = arrays["timesteps"].astype(float).ravel(), arrays[name].astype(float)
        if len(values) != len(steps):
            raise ValueError(f"it has {len(steps)} timesteps and {len(values)} rows of {name}")
    except _DAMAGE as error:
        raise BadInput(f"Cannot read {path}: {error}. Restore it, or move it away.") from None
    order = np.argsort(steps, kind="stable")
    return steps[order], values.reshape(len(steps), -1)[order]


_DAMAGE = (
    *(OSError, EOFError, ValueError, TypeError, KeyError, MemoryError),
    *(zipfile.BadZipFile, zlib.error),
)


def _from_metrics(run: LoggedRun, key: str, x_axis: str) -> Series:
    points, keys = logged_points(run, METRIC_KEYS.get(key, key))
    if not len(points):
        keys |= {"reward", "length"} if run.monitors else set()
        if keys and key in METRIC_KEYS and run.origin != "sb3-zoo" and not run.monitors:
            needs = "info['is_success']" if key == "success" else "a Monitor wrapper"
            raise NotLogged(f"it did not log {METRIC_KEYS[key]}, which needs {needs}", keys)
        raise NotLogged(f"it did not log {key}" if keys else "it has no monitor files", keys)
    if x_axis == "episodes":
        raise NotLogged(f"it logged {key} by steps and time, and not by episodes")
    steps, seconds, values = points.T
    if x_axis == "time" and np.isnan(seconds).any():
        raise NotLogged("it did not log the time")
    return Series(run, steps, np.maximum.accumulate(seconds) if x_axis == "time" else steps, values)
