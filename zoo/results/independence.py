"""Evidence from inside bare logs that two runs are not independent seeds of one method."""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from zoo.errors import BadInput
from zoo.results.keys import EVALUATION_METRIC_KEYS, METRIC_KEYS
from zoo.results.monitor import Monitor, read_monitor
from zoo.results.runs import LoggedRun
from zoo.results.scalars import logged_points, scalar_logs
from zoo.results.series import NotLogged, read_evaluations

_LOGGED_SETTINGS = ("train/learning_rate", "train/clip_range", "train/clip_range_vf")
# Independent runs can log the same one or two values throughout, such as -200 on MountainCar.
_VALUES_THAT_PROVE_A_COPY = 3
_CLOCK_SLACK = 0.1  # seconds

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class _Results:
    values: np.ndarray
    started: float = 0.0

    def repeats(self, longer: _Results) -> bool:
        is_telling = len(np.unique(self.values)) >= _VALUES_THAT_PROVE_A_COPY
        has_same_start = self.started != 0 and self.started == longer.started
        is_equal = np.array_equal(self.values, longer.values[: len(self.values)], equal_nan=True)
        return is_equal and (is_telling or has_same_start)


def without_copies(runs: tuple[LoggedRun, ...]) -> tuple[LoggedRun, ...]:
    """Drops copied folders, earlier copies of a growing log, and repeats of one seed."""
    results = [(run, found) for run in runs if (found := _results(run))]
    originals: list[tuple[LoggedRun, _Results]] = []
    copies = set()
    for run, own in sorted(results, key=lambda pair: -len(pair[1].values)):
        if original := next((other for other, theirs in originals if own.repeats(theirs)), None):
            log.warning("%s is left out: its results repeat those of %s.", run.name, original.name)
            copies.add(id(run))
        else:
            originals.append((run, own))
    return tuple(run for run in runs if id(run) not in copies)


def logged_settings(run: LoggedRun) -> dict[str, str]:
    """The few settings that SB3's logger shows. The names of the losses reveal the algorithm."""
    with suppress(BadInput):  # reported if and when the file is plotted
        for scalars in scalar_logs(run, quiet=True):
            losses = [
                name for name in scalars.names if name.startswith("train/") and "loss" in name
            ]
            settings = {"losses": ",".join(sorted(n.partition("/")[2] for n in losses))}
            for name in scalars.names & set(_LOGGED_SETTINGS):
                values = {f"{value:.4g}" for value in scalars.points(name)[:, 2]}
                settings[name.partition("/")[2]] = values.pop() if len(values) == 1 else "schedule"
            return settings if losses else {}
    return {}


def overlap(a: Monitor, b: Monitor) -> bool:
    """Whether both were being written at some moment, or nothing shows otherwise."""
    if not all(len(m) and m.started for m in (a, b)):
        return True
    return max(a.started, b.started) < min(m.started + m.columns["t"][-1] for m in (a, b))


def in_lockstep(a: Monitor, b: Monitor) -> bool:
    """The envs of one run reach each step at the same time. Runs started together drift apart."""
    if not all(len(m) and m.started for m in (a, b)) or a.started == b.started:
        return False
    steps = np.concatenate([np.cumsum(m.columns["l"]) for m in (a, b)])
    times = np.concatenate([m.started + m.columns["t"] for m in (a, b)])
    slack = _CLOCK_SLACK + 2 * np.ptp(times) / max(steps.max(), 1)
    by_step = times[np.lexsort((-times, steps))]
    is_on_time = np.maximum.accumulate(by_step) - by_step < slack
    return overlap(a, b) and bool(is_on_time.mean() > 0.98)


def _results(run: LoggedRun) -> _Results | None:
    with suppress(BadInput, NotLogged):
        for path in run.monitors:
            if len(monitor := read_monitor(path, quiet=True)):
                episodes = np.column_stack([monitor.columns["r"], monitor.columns["l"]])
                return _Results(episodes, monitor.started)
        for name in (METRIC_KEYS["reward"], EVALUATION_METRIC_KEYS["reward"]):
            if len(points := logged_points(run, name, quiet=True)[0]):
                return _Results(points[:, 2].astype(np.float32))  # event files hold float32
        for path in run.evaluations:
            return _Results(read_evaluations(path, "reward")[1])
    return None
