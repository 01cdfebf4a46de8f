"""The series of a set of runs, group by group: what every figure and table is made from."""

from __future__ import annotations

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from zoo.errors import BadInput, did_you_mean
from zoo.results.groups import Group
from zoo.results.keys import METRIC_KEYS, TITLES, common_name
from zoo.results.series import NotLogged, Series, evaluation_series, training_series

Source = Literal["training", "evaluation"]

_WINDOWS = (1, 2, 5, 10, 20, 50, 100)
_SB3_WINDOW = 100
_MAX_POINTS = 400

log = logging.getLogger("zoo")


class NothingLogged(BadInput):
    """No run has the series."""


@dataclass(frozen=True)
class Seeds:
    env: str
    method: str
    series: tuple[Series, ...]
    """Empty where none of the group's runs has the series."""

    def aligned(self) -> tuple[np.ndarray, np.ndarray]:
        """Common positions, and `values[position, run]`: interpolated, and NaN outside a run."""
        start, end = max(s.x[0] for s in self.series), max(s.x[-1] for s in self.series)
        if start > min(s.x[-1] for s in self.series):
            start = min(s.x[0] for s in self.series)
        grid = np.linspace(start, end, _MAX_POINTS)
        if all(len(s.x) <= _MAX_POINTS for s in self.series):
            logged = np.unique(np.concatenate([s.x[s.x >= start] for s in self.series]))
            grid = logged if len(logged) <= _MAX_POINTS else grid
        columns = [np.interp(grid, s.x, s.y, left=np.nan, right=np.nan) for s in self.series]
        return grid, np.stack(columns, axis=1)

    def completed(self) -> Seeds:
        """Drop the runs that stopped well before the others: their last scores do not compare."""
        end = max((s.steps[-1] for s in self.series), default=0)
        kept = (
            s
            for s in self.series
            if end - s.steps[-1] < max(np.diff(s.steps, prepend=0).max(), end / 10, 1)
        )
        return replace(self, series=tuple(kept))

    def final_scores(self) -> np.ndarray:
        return np.array([s.y[-1] for s in self.completed().series])


@dataclass(frozen=True)
class Comparison:
    source: Source
    key: str
    x_axis: str
    window: int | None
    groups: tuple[Seeds, ...]

    @property
    def drawn(self) -> list[Seeds]:
        return [seeds for seeds in self.groups if seeds.series]

    @property
    def envs(self) -> list[str]:
        return list(dict.fromkeys(seeds.env for seeds in self.drawn))

    @property
    def methods(self) -> list[str]:
        """Also those without a series, so that a method has one colour in every figure."""
        return list(dict.fromkeys(seeds.method for seeds in self.groups))

    @property
    def quantity(self) -> str:
        title = TITLES.get(self.key, self.key)
        if self.source == "evaluation":
            return f"{title} in evaluation"
        if self.window and self.window > 1:
            return f"{title} (mean of {self.window:,} episodes)"
        return f"{title} in training" if self.key in TITLES else title


def compare(
    groups: Sequence[Group],
    source: Source,
    key: str = "reward",
    *,
    x_axis: str = "steps",
    window: int | None = None,
    min_timesteps: int = 0,
    max_timesteps: int | None = None,
    warn: bool = True,
) -> Comparison:
    key, left_out, logged_keys = common_name(key), defaultdict(list), set()
    measured = []
    for group in groups:
        found = []
        for run in group.runs:
            try:
                if source == "training":
                    series = training_series(run, key, x_axis)
                else:
                    series = evaluation_series(run, key)
                found.append(_within(series, min_timesteps, max_timesteps or math.inf))
            except NotLogged as missing:
                left_out[str(missing)].append(run.name)
                logged_keys |= missing.keys
        found = _with_continuations_joined(found)
        measured.append(Seeds(group.env, group.method, _without_repeats(found, left_out)))
    reasons = [f"{_first_names(names)}: {reason}." for reason, names in left_out.items()]
    everything = [series for seeds in measured for series in seeds.series]
    if not everything:
        valid = f" The keys are {', '.join(sorted(logged_keys))}." if logged_keys else ""
        hint = did_you_mean(key, logged_keys) * (key not in TITLES)
        raise NothingLogged(f"There is no {source} {key} to show. {' '.join(reasons)}{hint}{valid}")
    for reason in reasons if warn else ():
        log.warning("Left out of the %s results, %s", source, reason)
    window = _window(everything, key, window) if source == "training" else None
    if window:
        measured = [
            replace(
                seeds, series=tuple(s.smoothed(window) if s.by_episode else s for s in seeds.series)
            )
            for seeds in measured
        ]
    return Comparison(source, key, x_axis, window, tuple(measured))


def count_text(sets: Sequence[Sequence[Series]]) -> str:
    """Such as "5 seeds", or "3 to 5 seeds" for several envs. Unknown or repeated seeds are runs."""
    least, most = min(map(len, sets)), max(map(len, sets))
    are_seeds = all(len({s.run.seed for s in each} - {None}) == len(each) for each in sets)
    count = str(most) if least == most else f"{least} to {most}"
    return f"{count} {'seed' if are_seeds else 'run'}{'s' * (most != 1)}"


def _within(series: Series, least: int, most: float) -> Series:
    finite = series.where(np.isfinite(series.y))
    if not len(finite.y):
        raise NotLogged("none of its values is a finite number")
    if len(finite.y) < len(series.y):
        missing = len(series.y) - len(finite.y)
        log.warning("%s has %s values that are empty or not finite.", series.run.name, missing)
    if finite.steps[-1] < least:
        raise NotLogged("it ends before --min-timesteps")
    if finite.steps[0] > most:
        raise NotLogged("its first value comes after --max-timesteps")
    return finite.where(finite.steps <= most)


def _with_continuations_joined(found: list[Series]) -> list[Series]:
    """`learn(reset_num_timesteps=False)` under a new log name goes on with the same run."""
    joined: list[Series] = []
    for series in sorted(found, key=lambda series: series.steps[0]):
        index = next((i for i, earlier in enumerate(joined) if series.continues(earlier)), None)
        if index is None:
            joined.append(series)
        else:
            log.info(
                "%s continues %s, so they are one run.", series.run.name, joined[index].run.name
            )
            joined[index] = joined[index].followed_by(series)
    return joined if len(joined) < len(found) else found


def _without_repeats(found: list[Series], left_out: dict[str, list[str]]) -> tuple[Series, ...]:
    """A seed that is trained twice gives the same run, which would only narrow the intervals."""
    by_seed: dict[int | None, list[Series]] = defaultdict(list)
    for series in sorted(found, key=lambda series: -len(series.y)):
        twins = [] if series.run.seed is None else by_seed[series.run.seed]
        if any(np.array_equal(twin.y[: len(series.y)], series.y) for twin in twins):
            left_out["it repeats another run of the same seed"].append(series.run.name)
        else:
            by_seed[series.run.seed].append(series)
    kept = {id(series) for each in by_seed.values() for series in each}
    return tuple(series for series in found if id(series) in kept)


def _window(everything: list[Series], key: str, asked: int | None) -> int | None:
    episodes = [len(series.y) for series in everything if series.by_episode]
    if len(episodes) < len(everything):  # SB3 has smoothed those, and the others must match them
        if asked not in (None, _SB3_WINDOW):
            log.warning("-w is ignored: some of these runs hold logged values and no episodes.")
        return _SB3_WINDOW if key in METRIC_KEYS else None
    return asked or max(size for size in _WINDOWS if size <= max(np.median(episodes) / 10, 1))


def _first_names(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
