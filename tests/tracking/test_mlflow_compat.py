"""One test for each assumption that zoo.tracking.mlflow_compat makes about MLflow."""

import sqlite3
import sys
from contextlib import closing

from zoo.tracking import mlflow_compat
from zoo.tracking.mlflow_compat import SqliteStore


def test_the_store_modules_have_these_names():
    mlflow_compat.import_stores(sql=True)
    assert hasattr(sys.modules["mlflow.store.tracking.rest_store"], "RestStore")
    assert hasattr(sys.modules["mlflow.store.tracking.sqlalchemy_store"], "SqlAlchemyStore")


def test_a_runs_protobuf_has_the_step_of_each_last_metric(client):
    run_id = client.create_run("0").info.run_id
    for step in (5, 9):
        client.log_metric(run_id, "reward", 1.0, step=step)
    assert mlflow_compat.last_steps(client.get_run(run_id)) == {"reward": 9}


def test_every_column_that_holds_an_artifact_path_is_moved(tmp_path, empty_store):
    store = SqliteStore(tmp_path / "mlflow.db", tmp_path / "moved")
    store.create(empty_store)
    store.relocate()
    with closing(sqlite3.connect(store.database)) as database:
        columns = database.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE c.name IN ('artifact_location', 'artifact_uri', 'storage_location')"
        ).fetchall()
        (default,) = database.execute("SELECT artifact_location FROM experiments").fetchone()
    assert set(columns) == set(mlflow_compat._ARTIFACT_COLUMNS) - {("model_versions", "source")}
    assert default == f"{store.artifacts.as_uri()}/0"


def test_sql_finds_and_redirects_experiments_as_mlflow_sees_them(client, workspace):
    (database,) = workspace.root.rglob("mlflow.db")
    store = SqliteStore(database, database.parent)
    ours = client.create_experiment("ours", tags={"zoo.env_key": "a"})
    theirs = client.create_experiment("theirs")
    client.create_run(ours)
    store.send_new_runs_to("s3://bucket")
    assert store.latest_experiment() == int(ours)
    assert client.get_experiment(ours).artifact_location == f"s3://bucket/{ours}"
    assert "s3:" not in client.get_experiment(theirs).artifact_location
