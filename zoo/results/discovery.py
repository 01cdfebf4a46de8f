"""Finds logs below a path: sb3-zoo's runs, RL Zoo's runs, and bare SB3 log files."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from zoo.agent.foreign.file_names import env_in_path
from zoo.agent.manifest import MANIFEST
from zoo.agent.run_folder import RUN_NUMBER, RunFolder
from zoo.errors import BadInput
from zoo.results.csv_files import (
    env_in_header,
    find_header,
    is_monitor_header,
    is_progress_header,
    read_start,
)
from zoo.results.runs import (
    LOG_KINDS,
    UNNAMED_ENV,
    LoggedRun,
    natural_order,
    own_run,
    with_rl_zoo_settings,
)
from zoo.spec.algorithms import is_algorithm_folder

MAX_DEPTH = 8

log = logging.getLogger("zoo")


def find_logs(path: Path) -> list[LoggedRun]:
    """The logs at or below `path`, which may also be a run's agent or a single log file.

    Each bare file is an entry of its own, until `join_logs` has found which belong to one run.
    """
    if path.is_file():
        kind = _kind(path, is_named=True)
        return _describe(path.parent, {kind: (path,)}) if kind else []
    if (path / MANIFEST).is_file():
        return [own_run(above) for above in path.resolve().parents[:2] if RunFolder(above).exists()]
    return list(_walk(path, MAX_DEPTH, set()))


def _walk(folder: Path, depth: int, seen: set[Path]) -> Iterator[LoggedRun]:
    if depth < 0 or folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    if RunFolder(folder).exists():
        try:
            yield own_run(folder)
        except BadInput as error:
            log.warning("%s The run is left out.", error)
        return
    children = sorted(folder.glob("[!.]*"), key=natural_order)
    kinds = {child: _kind(child) for child in children if child.is_file()}
    if any(kinds.values()):
        files = {kind: tuple(path for path in kinds if kinds[path] == kind) for kind in LOG_KINDS}
        yield from _describe(folder, files)
    for child in children:
        if child.is_dir() and child.name != "__MACOSX":
            yield from _walk(child, depth - 1, seen)


def _kind(path: Path, *, is_named: bool = False) -> str | None:
    """`is_named` means that the user named this very file, so any name will do."""
    name = path.name.lower()
    if ".tfevents." in name and not name.endswith(".profile-empty"):
        return "events"
    if name.endswith(".npz"):
        return "evaluations" if "evaluations" in name or (is_named and "eval" in name) else None
    if name.endswith("monitor.csv"):
        return "monitors"
    if not name.endswith(".csv") or not (is_named or re.search("monitor|progress", name)):
        return None
    lines = read_start(path).splitlines()
    if find_header(lines, is_progress_header) or (is_named and "progress" in name):
        return "progress"
    return "monitors" if is_named or find_header(lines, is_monitor_header) else None


def _describe(folder: Path, files: dict[str, Any]) -> list[LoggedRun]:
    if RunFolder(folder).exists():
        return [replace(replace(own_run(folder), monitors=()), **files)]
    config_file = next(folder.glob("*/config.yml"), None)
    if config_file is not None and _is_rl_zoos(config_file):
        above, name = folder.resolve().parts[-2:]
        env = RUN_NUMBER.sub("", name)
        run = LoggedRun(folder, str(folder), "RL Zoo", above, env, **files)
        return [with_rl_zoo_settings(run, config_file)]
    # SB3 starts a new event file whenever it opens a folder again, so those stay together.
    parts = [{kind: (path,)} for kind in files if kind != "events" for path in files[kind]]
    parts += [{"events": files["events"]}] if files.get("events") else []
    return [_bare(folder, part) for part in parts]


def _is_rl_zoos(config_file: Path) -> bool:
    """RL Zoo keeps a run's settings in <algo>/<env>_<n>/<env>/."""
    settings = config_file.resolve().parent
    is_in_layout = settings.parent.name.startswith(f"{settings.name}_")
    has_args = (settings / "args.yml").is_file()
    return has_args or (is_in_layout and is_algorithm_folder(settings.parent.parent.name))


def _bare(folder: Path, files: dict[str, Any]) -> LoggedRun:
    run = LoggedRun(folder, str(folder), "SB3", "", UNNAMED_ENV, **files)
    named = env_in_path(folder if run.events else run.files[0])
    env = (run.monitors and env_in_header(run.monitors[0])) or (named and named.env)
    return replace(run, env=env or UNNAMED_ENV)
