"""A study compares only trials that ran the same code."""

from __future__ import annotations

import itertools
import logging
from pathlib import Path

from zoo.agent.identity.compare import (
    INCOMPLETE,
    Difference,
    Identity,
    Today,
    identity_of,
    in_one_line,
)
from zoo.agent.run_folder import find_runs
from zoo.errors import BadInput
from zoo.tuning.storage import open_storage
from zoo.tuning.studies import StudyPaths
from zoo.tuning.trial_store import TrialStore, study_names

log = logging.getLogger("zoo")


def current_study(paths: StudyPaths, usual: str, today: Today, *, allow_stale: bool) -> str:
    """The study to continue or to begin: `usual`, `usual-2` and so on, one for each edit."""
    stale: tuple[str, list[Difference]] | None = None
    for number in itertools.count(1):
        name = paths.name or (usual if number == 1 else f"{usual}-{number}")
        if (changed := _changes(paths, name, today)) is None:
            break
        if not changed or (paths.name and allow_stale):
            return name
        if paths.name:
            raise BadInput(
                f"Since the study {name} began, {in_one_line(changed)}, so its scores would not "
                "compare. Give another --study-name, or add --allow-stale."
            )
        stale = name, changed
    if stale and allow_stale:
        return stale[0]
    if stale:
        log.warning("Starting a new study: %s since %s.", in_one_line(stale[1]), stale[0])
    return name


def _changes(paths: StudyPaths, name: str, today: Today) -> list[Difference] | None:
    """None if there is no such study."""
    address = paths.address(name)
    if not paths.storage and not Path(address).exists():
        return None
    with open_storage(address, create=True) as storage:
        if name not in study_names(storage):
            return None
        store = TrialStore(storage, name)
        if store.identity() is None and store.record():  # release 1 kept it only in the runs
            for run in find_runs(paths.folder(name))[:1]:
                store.add_identity(identity_of(run.provenance()))
        if not (recorded := store.identity() or Identity()).is_complete:
            log.warning(INCOMPLETE)
        return today.changes_since(recorded)
