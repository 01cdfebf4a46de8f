"""Decides which log files belong to one run: its parallel envs, and its logs in other formats."""

from __future__ import annotations

import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from zoo.agent.run_folder import folder_name
from zoo.errors import BadInput
from zoo.results.path_names import EVALUATION_WORDS, GENERIC_WORDS, SEED, name_methods, words_in
from zoo.results.runs import LOG_KINDS, UNNAMED_ENV, LoggedRun

_KIND_IN_NAME = re.compile(r"(?i)[._ -]*(monitor|progress|evaluations)(?![a-z])")
_LAST_NUMBER = re.compile(
    r"(?i)(?P<env_word>(?<![a-z])(env|rank|worker|proc|process|cpu)[_= -]?)?(?<![\dv])(?<!\d\.)\d+"
    r"(?=\D*$)"
)

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class _Part:
    run: LoggedRun
    path: str
    """Its folder and, if its file has a name of its own, that name: /logs/ppo/seed1."""


def join_logs(logs: Iterable[LoggedRun], monitor_files: str = "auto") -> list[LoggedRun]:
    """One entry for each run. Numbered monitors are parallel `envs`, separate `runs`, or `auto`."""
    described: dict[Path, LoggedRun] = {}
    parts: dict[Path, _Part] = {}
    for run in logs:
        if run.origin == "SB3":
            parts[run.files[0].resolve()] = _Part(run, _path_of(run))
        else:
            earlier = described.get(run.folder.resolve())
            described[run.folder.resolve()] = _joined([run, earlier]) if earlier else run
    bare = [part for part in parts.values() if not _is_logged_by(part.run, described.values())]
    bare = _join_envs(bare, monitor_files)
    bare = _without_evaluation_monitors(bare)
    for key in (_same_path, _same_words, _same_but_for_counter, _same_but_for_folder):
        bare = _join_formats(bare, key)
    return [*described.values(), *name_methods([(part.run, part.path) for part in bare])]


def _is_logged_by(bare: LoggedRun, runs: Iterable[LoggedRun]) -> bool:
    """Whether these are the event files that `zoo train -tb` wrote for runs of the selection."""
    roots = ((run.circumstances.get("reporting", {}).get("tensorboard_log"), run) for run in runs)
    above = bare.folder.resolve().parent
    return bool(bare.events) and any(
        root and Path(root, folder_name(run.env)).resolve() == above for root, run in roots
    )


def _path_of(run: LoggedRun) -> str:
    own_name = "" if run.events else _KIND_IN_NAME.sub("", run.files[0].stem).strip("._ -")
    return Path(os.path.abspath(run.folder), own_name).as_posix()  # noqa: PTH100


def _joined(runs: list[LoggedRun]) -> LoggedRun:
    files = {
        kind: tuple({p.resolve(): p for run in runs for p in getattr(run, kind)}.values())
        for kind in LOG_KINDS
    }
    env = next((run.env for run in runs if run.env != UNNAMED_ENV), UNNAMED_ENV)
    return replace(runs[0], env=env, **files)  # type: ignore[arg-type]


def _join_envs(parts: list[_Part], choice: str) -> list[_Part]:
    """Monitors whose paths differ only in their last number may be the envs of one run."""
    siblings: dict[Hashable, list[_Part]] = defaultdict(list)
    for part in parts:
        number = _LAST_NUMBER.search(part.path) if part.run.monitors else None
        is_seed = number and any(m.end() == number.end() for m in SEED.finditer(part.path))
        if choice == "runs" or not number or (is_seed and choice == "auto"):
            siblings[id(part)].append(part)
        else:
            siblings[_LAST_NUMBER.sub("\0", part.path), part.run.env, part.run.label].append(part)
    joined = []
    for candidates in siblings.values():
        runs = [candidates] if choice == "envs" or not candidates[1:] else _by_time(candidates)
        for envs in runs:
            path = envs[0].path
            is_numbered = envs[1:] or (envs[0].run.monitors and _is_env_number(envs[0]))
            if is_numbered and len(runs) == 1 and choice != "runs":
                path = re.sub(r"[._ -]*(/|$)+", r"\1", _LAST_NUMBER.sub("", path)).rstrip("/")
            joined.append(_Part(_joined([part.run for part in envs]), path))
    return joined


def _is_env_number(part: _Part) -> bool:
    """Whether it is named as the monitors of parallel envs are: 0.monitor.csv, env_0/."""
    number = _LAST_NUMBER.search(part.path)
    in_file_name = [w for w in words_in(part.run.monitors[0].stem) if w not in GENERIC_WORDS]
    return bool(number and number["env_word"]) or "".join(in_file_name).isdigit()


def _by_time(candidates: list[_Part]) -> list[list[_Part]]:
    from zoo.results.independence import in_lockstep, overlap
    from zoo.results.monitor import Monitor, read_monitor

    try:
        monitors = [read_monitor(part.run.monitors[0], quiet=True) for part in candidates]
    except BadInput:  # reported if and when the file is plotted
        return [candidates] if _is_env_number(candidates[0]) else [[part] for part in candidates]
    runs: list[tuple[Monitor, list[_Part]]] = []
    for part, monitor in zip(candidates, monitors, strict=True):
        is_one_run = overlap if _is_env_number(part) else in_lockstep
        envs = next((envs for first, envs in runs if is_one_run(first, monitor)), None)
        if envs is None:
            runs.append((monitor, envs := []))
        envs.append(part)
    return [envs for _, envs in runs]


def _without_evaluation_monitors(parts: list[_Part]) -> list[_Part]:
    """An evaluation env's monitor beside a training env's: its steps are not training steps."""

    def evaluation_words(part: _Part) -> int:
        return sum(word in EVALUATION_WORDS for word in words_in(part.path))

    fewest: dict[Hashable, int] = {}
    for part in sorted(parts, key=evaluation_words):
        if part.run.monitors:
            fewest.setdefault((part.run.label, _same_words(part)), evaluation_words(part))
    kept = []
    for part in parts:
        if part.run.monitors and evaluation_words(part) > fewest[part.run.label, _same_words(part)]:
            log.info("%s is left out, as an evaluation env's monitor.", part.run.monitors[0])
        else:
            kept.append(part)
    return kept


def _join_formats(parts: list[_Part], key: Callable[[_Part], Hashable]) -> list[_Part]:
    """Join the parts with equal keys, unless two of them have the same kind of log."""
    buckets: dict[Hashable, list[_Part]] = defaultdict(list)
    for part in parts:
        buckets[part.run.label, key(part)].append(part)
    joined = []
    for bucket in buckets.values():
        kinds = [kind for part in bucket for kind in LOG_KINDS if getattr(part.run, kind)]
        envs = {part.run.env for part in bucket} - {UNNAMED_ENV}
        if len(set(kinds)) < len(kinds) or len(envs) > 1:
            joined += bucket
        else:
            bucket.sort(key=lambda part: [not getattr(part.run, kind) for kind in LOG_KINDS])
            joined.append(_Part(_joined([part.run for part in bucket]), bucket[0].path))
    return joined


def _same_path(part: _Part) -> Hashable:
    return part.path


def _same_words(part: _Part, end_of_events: str = "") -> Hashable:
    """Equal for seed1/logs and seed1/eval."""
    has_only_events = len(part.run.events) == len(part.run.files)
    path = re.sub(f"{end_of_events}$", "", part.path) if has_only_events else part.path
    return tuple(word for word in words_in(path) if word not in GENERIC_WORDS)


def _same_but_for_counter(part: _Part) -> Hashable:
    """Equal for logs/ppo and tb/PPO_1: SB3 appends a number to tb_log_name."""
    return _same_words(part, r"_\d+")


def _same_but_for_folder(part: _Part) -> Hashable:
    """Equal for seed1 and seed1/tb/PPO_1."""
    return _same_words(part, r"/[^/]*_\d+")
