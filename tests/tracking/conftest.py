import os
import socket
import subprocess
import sys
import urllib.request
from contextlib import suppress

import pytest

from tests.support.tracked_runs import free_port, wait_for
from zoo.spec.workspace import Workspace
from zoo.tracking.mlflow_compat import SqliteStore
from zoo.tracking.tracker import NO_CALLS_HOME, Tracker, client_settings


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Its name has every character that means something in a URI."""
    root = tmp_path / "my 100%41 é?#"
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return Workspace(root)


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("draft")
    with client_settings():
        return SqliteStore(folder / "mlflow.db", folder / "artifacts").draft()


@pytest.fixture
def client(workspace, empty_store):
    """A plain MLflow client on the workspace's own store."""
    with client_settings():
        return Tracker(workspace).connect(empty_store)


@pytest.fixture(scope="session")
def server(tmp_path_factory, empty_store):
    """The host and port of a real `mlflow server`, which keeps the artifacts itself."""
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    (folder / "mlflow.db").write_bytes(empty_store)
    command = [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", "sqlite:///mlflow.db"]
    settings = NO_CALLS_HOME | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(command, cwd=folder, env=os.environ | settings) as process:

        def answers():
            assert process.poll() is None
            with suppress(OSError):
                url = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/get?experiment_id=0"
                return urllib.request.urlopen(url).status == 200

        try:
            wait_for(answers)
            yield f"127.0.0.1:{port}"
        finally:
            process.terminate()


@pytest.fixture
def closed_port():
    with socket.socket() as held:  # bound, so that nothing else can come to listen there
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def silent_port():
    """Accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"
