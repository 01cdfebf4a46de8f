"""Two users on a real MLflow server with its basic-auth login."""

import secrets
import subprocess
import sys
from pathlib import Path

import pytest
import requests

import zoo
from tests.services.conftest import answers
from tests.support.agents import train
from tests.support.registry import MODEL, NAME, commit, git, in_mlflow, mlflow_client, snapshot
from tests.support.servers import running
from tests.support.tracked_runs import free_port, wait_for
from zoo.tracking.tracker import NO_CALLS_HOME

pytestmark = pytest.mark.services

PASSWORD = secrets.token_hex(12)
# MLflow's defaults, but with its cache: otherwise it hashes the password at every request.
SETTINGS = """[mlflow]
default_permission = READ
database_uri = sqlite:///users.db
admin_username = admin
auth_cache_ttl_seconds = 600
"""


@pytest.fixture
def server(tmp_path_factory):
    root, port = tmp_path_factory.mktemp("logins"), free_port()
    needed = Path(__file__).with_name("requirements-login.txt")
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "-r", needed]
    subprocess.run([*install, "--target", root / "packages"], check=True)
    command = [sys.executable, "-m", "mlflow", "server", "--app-name=basic-auth", "--workers=1"]
    command += ["--backend-store-uri=sqlite:///mlflow.db", "--host=127.0.0.1", f"--port={port}"]
    (root / "auth.ini").write_text(SETTINGS)
    env = NO_CALLS_HOME | {
        "MLFLOW_AUTH_CONFIG_PATH": str(root / "auth.ini"),
        "PYTHONPATH": str(root / "packages"),
        "MLFLOW_FLASK_SERVER_SECRET_KEY": secrets.token_hex(12),
        "MLFLOW_AUTH_ADMIN_PASSWORD": PASSWORD,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    address = f"http://127.0.0.1:{port}"
    with running(command, root, env) as process:
        wait_for(lambda: process.poll() is not None or answers(f"{address}/health"))
        assert process.poll() is None, (root / "log").read_text()[-3000:]
        for name in ("alice", "bob"):
            user, url = {"username": name, "password": PASSWORD}, "api/2.0/mlflow/users/create"
            requests.post(
                f"{address}/{url}", json=user, auth=("admin", PASSWORD)
            ).raise_for_status()
        yield address


def test_a_second_user_reads_all_and_writes_under_own_names(server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "alice")
    git("init", "--quiet", "alice")
    monkeypatch.chdir("alice")
    zoo.init()
    first = zoo.publish(train().run, episodes=1)
    zoo.promote(NAME)
    zoo.push()
    commit()
    git("clone", "--quiet", ".", "../bob")

    monkeypatch.chdir("../bob")
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "bob")
    assert not zoo.sync().failed
    assert zoo.load(f"models:/{MODEL}@champion").digest == first.digest
    run = train(seed=1)
    with pytest.raises(zoo.RunFailed, match=r"Permission denied.*set mlflow_experiment"):
        zoo.publish(run.run, episodes=1)

    names = "workspace: {mlflow_experiment: '{user}/{env}', mlflow_model: '{user}.{algo}-{env}'}\n"
    Path("params.yaml").write_text(Path("params.yaml").read_text() + names)
    second = zoo.publish(run.run, episodes=1)
    zoo.promote(f"models:/bob.{MODEL}/2", "trial")
    assert (second.name, second.version) == (f"bob.{MODEL}", 2)
    assert in_mlflow(second.name) == (
        {1: first.digest, 2: second.digest},
        {"champion": 1, "trial": 2},
    )
    assert in_mlflow() == ({1: first.digest}, {"champion": 1})
    with mlflow_client() as client:
        tracked = client.get_run(zoo.sync().runs[0].mlflow_run_id)
        assert client.get_experiment(tracked.info.experiment_id).name == "bob/CartPole-v1"
    assert tracked.data.tags["mlflow.user"] == "bob"
    assert not any(PASSWORD.encode() in data for data in snapshot().values())
