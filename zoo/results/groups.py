"""Which runs are seeds of one method, and what to call it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from zoo.results.published import scores_compare
from zoo.results.runs import LoggedRun, flat
from zoo.spec.algorithms import title_of

_MAX_KEYS_IN_NAME = 3
_MAX_VALUE_LENGTH = 24

Settings = dict[str, str]


@dataclass(frozen=True)
class Group:
    env: str
    method: str
    runs: tuple[LoggedRun, ...]


def group_runs(runs: Sequence[LoggedRun]) -> list[Group]:
    """Runs that differ only in their seed are one group, named by how it differs from others."""
    envs = _env_names(run.env for run in runs)
    by_family: dict[tuple[str, str], dict[frozenset[tuple[str, str]], list[LoggedRun]]]
    by_family = defaultdict(lambda: defaultdict(list))
    for run, family in zip(runs, _family_names(runs), strict=True):
        settings = flat(run.settings | {"env": run.env})
        by_family[envs[run.env], family][frozenset(settings.items())].append(run)
    groups = [
        Group(env, f"{family} {suffix}".strip(), tuple(members))
        for (env, family), variants in by_family.items()
        for suffix, members in zip(
            _differences([dict(settings) for settings in variants]), variants.values(), strict=True
        )
    ]
    return sorted(groups, key=lambda group: group.env)


def _env_names(envs: Iterable[str]) -> dict[str, str]:
    """A retired id shares a name with its successor where their scores compare."""
    ids = sorted(set(envs))
    return {
        env: " / ".join(
            other
            for other in ids
            if other == env or (scores_compare(env, other) and scores_compare(other, env))
        )
        for env in ids
    }


def _family_names(runs: Sequence[LoggedRun]) -> list[str]:
    """The algorithm or the user's label, or both where one does not tell the runs apart."""
    algos, origins = defaultdict(set), defaultdict(set)
    for run in runs:
        algos[run.label].add(run.algo)
        origins[run.label, run.algo].add(run.origin)
    names = []
    for run in runs:
        parts = [title_of(run.algo)] if run.label is None or len(algos[run.label]) > 1 else []
        parts += [run.label or ""] + [run.origin] * (len(origins[run.label, run.algo]) > 1)
        names.append(", ".join(filter(None, parts)))
    return names


def _differences(variants: list[Settings]) -> list[str]:
    """For each variant, the few settings that distinguish it from the others."""
    keys = sorted({key for settings in variants for key in settings})
    chosen: list[str] = []

    def count_distinct(*more: str) -> int:
        return len({tuple(map(settings.get, (*chosen, *more))) for settings in variants})

    while count_distinct() < len(variants) and len(chosen) < _MAX_KEYS_IN_NAME:
        chosen.append(max(keys, key=count_distinct))
    names = [" ".join(_setting(key, each.get(key)) for key in chosen) for each in variants]
    return [
        name if names.count(name) == 1 else f"{name} #{names[: index + 1].count(name)}"
        for index, name in enumerate(names)
    ]


def _setting(key: str, value: str | None) -> str:
    text = "unset" if value is None else value
    shortened = text if len(text) <= _MAX_VALUE_LENGTH else f"{text[: _MAX_VALUE_LENGTH - 1]}…"
    return f"{key.rpartition('.')[2]}={shortened}"
