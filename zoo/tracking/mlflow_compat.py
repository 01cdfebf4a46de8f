"""All that relies on MLflow's internals: its store classes, its SQL schema and its protobufs.

`tests/tracking/test_mlflow_compat.py` checks each assumption.
"""

from __future__ import annotations

import importlib
import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from zoo.agent import atomic

if TYPE_CHECKING:
    from mlflow.entities import Run

_BUSY_SECONDS = 30
_ARTIFACT_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def import_stores(*, sql: bool) -> None:
    """Import now what MLflow would import at its first request."""
    importlib.import_module("mlflow.store.tracking.rest_store")
    if sql:
        importlib.import_module("mlflow.store.tracking.sqlalchemy_store")


def last_metrics(run: Run) -> Sequence[Any]:
    """The last point of each metric, with key, value, step and timestamp."""
    return run.data.to_proto().metrics


def last_steps(run: Run) -> dict[str, int]:
    return {metric.key: metric.step for metric in last_metrics(run)}


@dataclass(frozen=True)
class StoredRun:
    run_id: str
    status: str
    lifecycle_stage: str
    artifact_uri: str | None
    tags: Mapping[str, str]


@dataclass(frozen=True)
class StoredModel:
    versions: dict[int, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    """The tags of each version."""
    aliases: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class SqliteStore:
    """A store in an SQLite file, which is created safely and can be moved."""

    database: Path
    artifacts: Path

    @property
    def uri(self) -> str:
        from sqlalchemy import URL

        return URL.create("sqlite", database=str(self.database)).render_as_string()

    def exists(self) -> bool:
        # Merely connecting to a deleted store leaves an empty file.
        return self.database.is_file() and self.database.stat().st_size > 0

    def draft(self) -> bytes:
        """The bytes of an empty store. MLflow's migrations run in memory and touch no file."""
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        # MLflow keeps one engine for each URI, so the name makes this database a new one.
        name = atomic.partial_name(Path("draft")).name
        uri = f"file:{name}?mode=memory&cache=shared"
        with closing(sqlite3.connect(uri, uri=True)) as memory:
            SqlAlchemyStore(f"sqlite:///{uri}&uri=true", self.artifacts.as_uri()).engine.dispose()
            return memory.serialize()

    def create(self, draft: bytes | None = None) -> None:
        """Make the store unless it is there. MLflow alone breaks it under a race or a kill."""
        if self.exists():
            return
        self.database.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{self.database}.lock"):
            if not self.exists():
                # SQLite would play the journal of a deleted store into the new one.
                for suffix in ("-journal", "-wal", "-shm"):
                    Path(f"{self.database}{suffix}").unlink(missing_ok=True)
                atomic.write_bytes(self.database, draft or self.draft())

    def latest_experiment(self) -> int:
        """The id of the experiment with the newest run, or of the default one."""
        query = (
            "SELECT experiment_id FROM runs WHERE lifecycle_stage = 'active' "
            "ORDER BY start_time DESC LIMIT 1"
        )
        with closing(sqlite3.connect(self.database, timeout=_BUSY_SECONDS)) as database:
            row = database.execute(query).fetchone()
        return int(row[0]) if row else 0

    def runs(self, keys: Sequence[str]) -> list[StoredRun]:
        """Every run, with the tags that have these keys. MLflow is not imported."""
        tags: dict[str, dict[str, str]] = defaultdict(dict)
        with closing(sqlite3.connect(self.database, timeout=_BUSY_SECONDS)) as database:
            query = "SELECT run_uuid, value FROM tags WHERE key = ?"
            for key in keys:
                for run_id, value in database.execute(query, [key]):
                    tags[run_id][key] = value
            query = "SELECT run_uuid, status, lifecycle_stage, artifact_uri FROM runs"
            rows = database.execute(query)
            return [StoredRun(id, status, stage, uri, tags[id]) for id, status, stage, uri in rows]

    def models(self) -> dict[str, StoredModel]:
        """The registered models by name. MLflow is not imported."""
        models: dict[str, StoredModel] = defaultdict(StoredModel)
        with closing(sqlite3.connect(self.database, timeout=_BUSY_SECONDS)) as database:
            query = (
                "SELECT name, version, key, value FROM model_version_tags JOIN model_versions "
                "USING (name, version) WHERE current_stage != 'Deleted_Internal'"
            )
            for name, version, key, value in database.execute(query):
                models[name].versions[version][key] = value
            query = "SELECT name, alias, version FROM registered_model_aliases"
            for name, alias, version in database.execute(query):
                models[name].aliases[alias] = version
        return dict(models)

    def relocate(self) -> None:
        """Point MLflow's absolute artifact paths at where the artifacts are now."""
        new = f"{self.artifacts.as_uri()}/"
        with closing(sqlite3.connect(self.database, timeout=_BUSY_SECONDS)) as database, database:
            # The default experiment lives in <root>/0, which tells where the root used to be.
            query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
            old = database.execute(query).fetchone()[0].removesuffix("0")
            if old == new:
                return
            for table, column in _ARTIFACT_COLUMNS:
                database.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": old, "new": new},
                )

    def send_new_runs_to(self, root: str) -> None:
        """MLflow has no call that moves an experiment. Its earlier runs keep their own place."""
        with closing(sqlite3.connect(self.database, timeout=_BUSY_SECONDS)) as database, database:
            database.execute(
                "UPDATE experiments SET artifact_location = :root || '/' || experiment_id "
                "WHERE substr(artifact_location, 1, length(:root) + 1) != :root || '/' AND "
                "experiment_id IN (SELECT experiment_id FROM experiment_tags WHERE key = :ours)",
                {"root": root, "ours": "zoo.env_key"},
            )
