"""Finding the one MLflow run that belongs to a run folder, or making it."""

from __future__ import annotations

import getpass
import hashlib
import re
from typing import TYPE_CHECKING

import filelock

from zoo.agent.run_folder import RunFolder
from zoo.errors import BadInput
from zoo.tracking import labels
from zoo.tracking.tracker import Tracker

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment, Run

RUN_ID_TAG = "zoo.run_id"
_ENV_TAG = "zoo.env_key"


def checked_run_id(run: RunFolder) -> str:
    """The folder's id, which goes into a search filter and a file name."""
    run_id = run.status().run_id
    if not re.fullmatch(r"[\w-]{1,64}", run_id, re.ASCII):
        raise BadInput(f"The run_id in {run.path}/status.json is damaged. Restore it from a copy.")
    return run_id


def find_or_create(tracker: Tracker, client: MlflowClient, run: RunFolder) -> Run:
    spec = run.spec()
    name = labels.run_name(spec, run.path.name)
    return run_with_id(tracker, client, checked_run_id(run), spec.env, name, run.status().started)


def run_with_id(
    tracker: Tracker, client: MlflowClient, run_id: str, env: str, name: str, started: float
) -> Run:
    from mlflow.entities import ViewType

    locks = tracker.workspace.local_state / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(locks / f"mlflow-{run_id}"):
        experiments = _experiments_of(client, env)
        if ids := [experiment.experiment_id for experiment in experiments]:
            query = f"tags.`{RUN_ID_TAG}` = '{run_id}'"
            if found := client.search_runs(ids, query, ViewType.ALL):
                return min(found, key=lambda run: run.info.lifecycle_stage != "active")
        active = [e.experiment_id for e in experiments if e.lifecycle_stage == "active"]
        return client.create_run(
            active[0] if active else _new_experiment(tracker, client, env),
            start_time=round(started * 1000),
            run_name=name,
            tags={RUN_ID_TAG: run_id, "mlflow.user": _user(), "mlflow.source.name": "zoo train"},
        )


def _experiments_of(client: MlflowClient, env: str) -> list[Experiment]:
    """The experiment named after the env, then any of ours for it that has another name."""
    from mlflow.entities import ViewType

    named = client.get_experiment_by_name(env)
    query = f"tags.`{_ENV_TAG}` = '{_env_key(env)}'"
    tagged = client.search_experiments(ViewType.ALL, filter_string=query)
    return [*([named] if named else []), *(e for e in tagged if e.name != env)]


def _new_experiment(tracker: Tracker, client: MlflowClient, env: str) -> str:
    from mlflow import MlflowException

    tags = {_ENV_TAG: _env_key(env), "mlflow.experimentKind": "custom_model_development"}
    location = tracker.artifact_location(re.sub(r"[^A-Za-z0-9_-]", "-", env)[:80])
    name, number = env, 1
    while True:
        try:
            return str(client.create_experiment(name, location, tags))
        except MlflowException:
            existing = client.get_experiment_by_name(name)
            if existing is None:
                raise
            if existing.lifecycle_stage == "active":  # another run made it a moment ago
                return str(existing.experiment_id)
        number += 1
        name = f"{env} ({number})"  # a deleted experiment keeps its name


def _env_key(env: str) -> str:
    """Stands for the env in filters, which have no way to quote every text."""
    return hashlib.sha256(env.encode()).hexdigest()[:16]


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
