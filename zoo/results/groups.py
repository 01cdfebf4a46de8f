"""Which runs are seeds of one method, and what to call it."""

from __future__ import annotations

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from zoo.agent.identity.compare import INCOMPLETE, code_labels
from zoo.errors import BadInput, did_you_mean
from zoo.results.published import scores_compare
from zoo.results.runs import LoggedRun, flat
from zoo.spec.algorithms import title_of

GROUP_BY = ("auto", "parent", "argument", "none")

_MAX_KEYS_IN_NAME = 3
_MAX_VALUE_LENGTH = 24
_MAX_RUNS_LISTED = 10

Settings = dict[str, str]

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Group:
    env: str
    method: str
    runs: tuple[LoggedRun, ...]


class GroupedRuns(msgspec.Struct, frozen=True):
    """A group, as `zoo.plot` and `zoo.report` return it."""

    env: str
    method: str
    runs: list[list[Path]]
    """The log files of each run."""


def grouped_files(groups: Iterable[Group]) -> list[GroupedRuns]:
    def files(run: LoggedRun) -> list[Path]:
        return [] if run.mlflow_run_id else run.files  # MLflow's copies are temporary

    return [GroupedRuns(g.env, g.method, [*map(files, g.runs)]) for g in groups]


def group_runs(runs: Sequence[LoggedRun], group_by: str = "auto") -> list[Group]:
    """Runs that differ only in their seed are one group, named by how it differs from others.

    Any other `group_by` than auto replaces that rule: see `_chosen_name`.
    """
    envs = _env_names(run.env for run in runs)
    if runs[1:] and not all(run.identity.is_complete for run in runs):
        log.warning(INCOMPLETE)
    is_auto = group_by == "auto"
    families = _family_names(runs) if is_auto else [_chosen_name(run, group_by) for run in runs]
    by_family: dict[tuple[str, str], list[LoggedRun]] = defaultdict(list)
    for run, family in zip(runs, families, strict=True):
        by_family[envs[run.env], family].append(run)
    groups = []
    for (env, family), members in by_family.items():
        for code, same_code in _by_code(members).items() if is_auto else [("", members)]:
            variants = _by_settings(same_code) if is_auto else {frozenset(): same_code}
            known = _by_settings(members) if code else variants
            most = max(_MAX_KEYS_IN_NAME, *(len(run.labels.variant) for run in members))
            suffixes = dict(zip(known, _differences([*map(dict, known)], most), strict=True))
            for settings, seeds in variants.items():
                name = f"{family} {suffixes[settings]}".strip() + f" ({code})" * bool(code)
                groups.append(Group(env, name, tuple(seeds)))
    return sorted(groups, key=lambda group: group.env)


def independent(groups: Iterable[Group]) -> list[Group]:
    """The groups without the runs that are copies of another in the same group."""
    checked = []
    for group in groups:
        # A recorded seed settles it for the other runs, as `compare` reads them.
        if group.runs[1:] and any(run.origin == "SB3" or run.seed is None for run in group.runs):
            from zoo.results.independence import without_copies

            group = replace(group, runs=without_copies(group.runs))
        checked.append(group)
    return checked


def describe_groups(groups: Sequence[Group]) -> str:
    lines = ["The logs are grouped as follows. To change that, use --group-by or --monitor-files."]
    for group in groups:
        count = len(group.runs)
        lines.append(f"  {group.method} on {group.env}: {count} run{'s' * (count != 1)}")
        lines += [f"    {describe_run(run)}" for run in group.runs[:_MAX_RUNS_LISTED]]
        if count > _MAX_RUNS_LISTED:
            lines.append(f"    and {count - _MAX_RUNS_LISTED} more")
    return "\n".join(lines)


def describe_run(run: LoggedRun) -> str:
    files = [f"{len(run.monitors)} parallel envs" if run.monitors[1:] else "monitor"]
    files = files if run.monitors else []
    files += [path.name for path in (*run.progress, *run.evaluations)]
    files += ["TensorBoard"] if run.events else []
    return f"{run.name} ({', '.join(files) or 'no logs'})"


def _by_code(runs: list[LoggedRun]) -> dict[str, list[LoggedRun]]:
    by_label = defaultdict(list)
    for run, label in zip(runs, code_labels([run.identity for run in runs]), strict=True):
        by_label[label].append(run)
    return by_label


def _by_settings(runs: list[LoggedRun]) -> dict[frozenset[tuple[str, str]], list[LoggedRun]]:
    variants = defaultdict(list)
    for run in runs:
        settings = run.settings
        if run.origin == "SB3" and runs[1:]:
            from zoo.results.independence import logged_settings

            settings = logged_settings(run)
        variants[frozenset(flat(settings | {"env": run.env}).items())].append(run)
    return variants


def _chosen_name(run: LoggedRun, group_by: str) -> str:
    if group_by == "none":
        return run.name
    if group_by == "argument":
        return run.label or run.argument
    if group_by == "parent":
        path = Path(run.name).absolute()
        above = os.path.relpath(path.parent)
        name = path.parent.name if above == "." else above
    else:
        name = _matched_name(run, group_by)
    return ", ".join(filter(None, [name, run.label]))


def _matched_name(run: LoggedRun, pattern: str) -> str:
    choices = f"--group-by takes {', '.join(GROUP_BY)} or a regular expression"
    try:
        match = re.search(pattern, run.name)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInput(f"{choices}, and {pattern!r} is not valid: {error}.") from None
    if match and (name := " ".join(filter(None, match.groups() or [match[0]]))):
        return name
    raise BadInput(
        f"{choices} that finds the method's name in each run's path. {pattern!r} finds none in "
        f"{run.name}.{did_you_mean(pattern, GROUP_BY)}"
    )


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
    titles = [title_of(run.algo) if run.method is None else run.method for run in runs]
    by_label, origins = defaultdict(set), defaultdict(set)
    for run, title in zip(runs, titles, strict=True):
        by_label[run.label].add(title)
        origins[run.label, title].add(run.origin)
    names = []
    for run, title in zip(runs, titles, strict=True):
        parts = [title] if run.label is None or len(by_label[run.label]) > 1 else []
        parts += [run.label or ""] + [run.origin] * (len(origins[run.label, title]) > 1)
        names.append(", ".join(filter(None, parts)))
    return names


def _differences(variants: list[Settings], most_keys: int) -> list[str]:
    """For each variant, the few settings that distinguish it from the others."""
    keys = sorted({key for settings in variants for key in settings})
    chosen: list[str] = []

    def count_distinct(*more: str) -> int:
        return len({tuple(map(settings.get, (*chosen, *more))) for settings in variants})

    while count_distinct() < len(variants) and len(chosen) < most_keys:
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
