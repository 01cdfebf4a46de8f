"""Finding a study, and reading one without training."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.errors import BadInput, did_you_mean
from zoo.spec.options.declaration import Ref, absolute
from zoo.spec.resolve import TrainRequest
from zoo.spec.workspace import Workspace
from zoo.tracking.follower import Follower
from zoo.tuning.configs import as_written, empty_config
from zoo.tuning.results import TuneResult
from zoo.tuning.rl_zoo_studies import config_values, record_for
from zoo.tuning.space import overlaid
from zoo.tuning.storage import check_address, open_storage

if TYPE_CHECKING:
    from zoo.tuning.trial_store import TrialStore

_DATABASE = "study.db"
_LONGEST_NAME = 200


@dataclass(frozen=True)
class StudyPaths:
    """Where the user has asked for a study and its files."""

    workspace: Workspace
    name: str | None = None
    storage: str | None = None
    log_folder: Ref | None = None
    own_folder: Ref | None = None

    def __post_init__(self) -> None:
        name = self.name
        if name is not None and not (
            0 < len(name.encode()) <= _LONGEST_NAME and name.isprintable()
        ):
            raise BadInput(f"--study-name takes 1 to {_LONGEST_NAME} bytes of printable text.")
        if self.storage is not None:
            check_address(self.storage)

    @property
    def root(self) -> Path:
        """A folder that holds the study's, known before its name is."""
        return absolute(self.own_folder or self.log_folder or self.workspace.runs)

    def folder(self, name: str) -> Path:
        if self.own_folder:
            return self.root
        return self.root / "studies" / re.sub(r"^\.|[^\w.+-]", "-", name)

    def address(self, name: str) -> str:
        return self.storage or str(self.folder(name) / _DATABASE)


@contextmanager
def existing_study(paths: StudyPaths) -> Iterator[TrialStore]:
    """Without a name, the only study that is there."""
    from zoo.tuning.trial_store import TrialStore, study_names

    folder_name = paths.name or ""
    if not (paths.storage or paths.own_folder):
        folders = sorted(path.parent.name for path in paths.root.glob(f"studies/*/{_DATABASE}"))
        wanted = paths.name and paths.folder(paths.name).name
        folder_name = _choose(wanted, folders, str(paths.root / "studies"))
    with open_storage(paths.address(folder_name), create=False) as storage:
        store = TrialStore(storage, _choose(paths.name, study_names(storage), storage.address))
        if len(store.study.directions) > 1:
            raise BadInput(f"{store.name} has several objectives. Read it with Optuna itself.")
        yield store


def report_study(
    paths: StudyPaths, n_best: int, request: TrainRequest | None, *, plots: bool, mlflow: bool
) -> TuneResult:
    """`request` says what a study of RL Zoo tuned."""
    from zoo.tuning.outputs import write_outputs
    from zoo.tuning.tracking import StudyTracker

    follower = Follower(paths.workspace, mlflow=mlflow)
    with follower, existing_study(paths) as store:
        record = store.record()
        known = record or (record_for(request) if request else None)
        result = write_outputs(store, known, paths.folder(store.name), n_best, plots=plots)
        if record:
            StudyTracker(follower, record, store.name).everything(store.trials(), result)
    result.mlflow_run_id = follower.ids.get(record.id) if record else None
    return result


def trial_values(
    number: int, algo: str, env: str, paths: StudyPaths
) -> tuple[dict[str, Any], Path | None]:
    """A trial's values, as `hyperparams` of `train`, and a config that holds no others.

    A study of RL Zoo keeps only what it sampled, and so gives no config.
    """
    with existing_study(paths) as store:
        name, record, trials = store.name, store.record(), store.trials()
    if record and record.settings.algo != algo:
        raise BadInput(f"{name} tuned {record.settings.algo}. Add --algo {record.settings.algo}.")
    if not 0 <= number < len(trials):
        raise BadInput(f"{name} has {len(trials)} trials, from 0, and no trial {number}.")
    if record is None:
        return overlaid({}, config_values(algo, trials[number].params)), None
    sampled = trials[number].user_attrs.get("sampled", {})
    values = as_written(record.settings, overlaid(record.settings.values, sampled))
    return values, empty_config(paths.workspace, env)


def _choose(wanted: str | None, names: list[str], where: str) -> str:
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    if not names:
        raise BadInput(f"There is no study in {where}. Check --storage and -f.")
    problem = f"has no study {wanted}.{did_you_mean(wanted, names)}" if wanted else "has several."
    raise BadInput(f"{where} {problem} Give --study-name one of {', '.join(names[:20])}.")
