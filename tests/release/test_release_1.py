"""What users wrote against release 1, and what they stored with it, works with today's code.

Both sides use only the public API and command line.
"""

import json
import shutil
import subprocess
import uuid
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from mlflow import MlflowClient

import zoo
from tests.release.user_project.script import NAME, PPO, STUDY
from tests.support.releases import CHECKOUT, RELEASE_1, export_release, new_project, python

pytestmark = pytest.mark.release

# The tag is a hash of the source, so runs that record it were made by release 1's own code.
RELEASE_1_IMAGE = "sb3-zoo:cpu-9e01deea4d394988"
STOPPED_RUNS = ["runs/ppo/Corridor-v0_2", "runs/sac/Pendulum-v1_2"]


def run_script(source, project):
    package, *lines = python(source, "script.py", cwd=new_project(project)).splitlines()
    assert Path(package) == source / "zoo"
    return dict(map(json.loads, lines))


@pytest.fixture(scope="module")
def release_1(tmp_path_factory):
    source = export_release(RELEASE_1, tmp_path_factory.mktemp("release-1"))
    project = tmp_path_factory.mktemp("work") / "my project"
    printed = run_script(source, project)
    manifest = json.loads((project / printed["train"]["agent"] / "manifest.json").read_text())
    assert manifest["runtime"]["image"] == RELEASE_1_IMAGE
    backup = shutil.copytree(project, project.with_name("backup"), symlinks=True)
    return SimpleNamespace(printed=printed, project=project, backup=backup)


@pytest.fixture
def old(release_1, monkeypatch):
    """Works in the workspace as release 1 left it, and gives what release 1 printed."""
    shutil.rmtree(release_1.project)
    monkeypatch.chdir(shutil.copytree(release_1.backup, release_1.project, symlinks=True))
    return release_1.printed


def tracked():
    """What the workspace's MLflow store holds, read with MLflow's own client."""
    (database,) = Path.cwd().rglob("mlflow.db")
    # MLflow keeps a connection for each address, and other tests have replaced the file since.
    copy = shutil.copy(database, database.parents[2] / f"{uuid.uuid4()}.db")
    client = MlflowClient(f"sqlite:///{copy}", f"sqlite:///{copy}")
    runs = client.search_runs([each.experiment_id for each in client.search_experiments()])
    return SimpleNamespace(
        states={run.info.run_id: run.info.status for run in runs},
        points=Counter(
            (run.info.run_id, key, point.step)
            for run in runs
            for key in run.data.metrics
            for point in client.get_metric_history(run.info.run_id, key)
        ),
        versions=sorted(int(each.version) for each in client.search_model_versions()),
        aliases=[model.aliases for model in client.search_registered_models()],
    )


def test_a_script_prints_the_same(release_1, tmp_path):
    assert run_script(CHECKOUT, tmp_path / "my project") == release_1.printed


@pytest.mark.parametrize(
    ("label", "ref", "options"),
    [
        ("evaluate", "runs/ppo/CartPole-v1_1", {"seed": 7}),
        ("best", "runs/ppo/CartPole-v1_1", {"which": "best", "deterministic": False}),
        ("evaluate own env", "runs/ppo/Corridor-v0_1", {"deterministic": False}),
        ("champion", f"{NAME}@champion", {}),
    ],
)
def test_its_agents_score_the_same(old, label, ref, options):
    score = zoo.evaluate(ref, episodes=old[label]["episodes"], **options)
    assert (score.rewards, score.digest) == (old[label]["rewards"], old[label]["digest"])


@pytest.mark.parametrize("run", STOPPED_RUNS)
def test_its_stopped_runs_resume_to_the_unbroken_digest_as_one_mlflow_run(old, run):
    (stopped,) = zoo.list_runs(run)
    assert stopped.state == "interrupted" and 100 <= stopped.step < 256
    before = tracked()
    resumed = zoo.resume(run)
    assert (resumed.digest, resumed.exact) == (old[f"unbroken {stopped.env}"]["digest"], True)
    after = tracked()
    assert after.states == before.states | {resumed.mlflow_run_id: "FINISHED"} != before.states
    assert after.states.keys() == before.states.keys()
    assert after.points > before.points and set(after.points.values()) == {1}


@pytest.mark.parametrize("ref", [f"{NAME}@2", "runs/ppo/Corridor-v0_1", "runs/sac/Pendulum-v1_1"])
def test_its_agents_reproduce(old, ref):
    verdict = zoo.reproduce(ref)
    assert (verdict.reproduced, verdict.digest) == (True, zoo.inspect(ref)["digest"])


def test_its_registry_takes_the_next_version_and_keeps_its_champion(old):
    again = zoo.publish("runs/ppo/CartPole-v1_1", episodes=3)
    assert (again.version, again.is_new) == (1, False)
    trained = zoo.train(seed=5, n_timesteps=64, hyperparams=PPO)
    assert zoo.publish(trained.run, episodes=3).version == 3
    assert zoo.load(f"{NAME}@champion").digest == old["publish"]["digest"]
    assert zoo.promote(f"{NAME}@3", force=True).previous == 1
    aliases = {row.version: row.aliases for row in zoo.list_agents()}
    assert aliases == {1: [], 2: ["candidate"], 3: ["champion", "latest"]}
    store = tracked()
    assert (store.versions, store.aliases) == ([1, 2, 3], [{"candidate": 2, "champion": 3}])


def test_a_clone_pulls_what_it_pushed(old, tmp_path, monkeypatch):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (
        ["add", "--all"],
        ["commit", "-qm", "work"],
        ["clone", "-q", ".", tmp_path / "c"],
    ):
        subprocess.run([*git, *words], check=True)
    monkeypatch.chdir(tmp_path / "c")
    assert not any(row.pulled for row in zoo.list_agents())
    zoo.pull()
    assert zoo.load(f"{NAME}@champion").digest == old["publish"]["digest"]


def test_its_study_continues(old):
    before = tracked()
    study = zoo.tune(**STUDY, n_trials=3)
    assert study.study_name == old["tune"]["study_name"]
    assert [trial.state for trial in study.trials] == [old["tune"]["trials.state"][0]] * 3
    assert [trial.sampled for trial in study.trials[:2]] == old["tune"]["trials.sampled"]
    assert [trial.value for trial in study.trials[:2]] == old["tune"]["trials.value"]
    assert study.mlflow_run_id in before.states
    assert len(tracked().states) == len(before.states) + 2  # the new trial, and its seed's run


def test_its_sweep_is_not_trained_again(old):
    job = {"n_timesteps": 40, "engine": "sb3", "hyperparams": {"n_envs": 1}, "mlflow": False}
    swept = zoo.sweep("a2c", "CartPole-v1", [0, 1], n_jobs=1, log_folder="swept", **job)
    assert [run.digest for run in swept.runs if run.skipped] == old["sweep"]["runs.digest"]


def test_sync_adds_what_mlflow_lacks_and_nothing_twice(old):
    before = tracked()
    result = zoo.sync()
    assert not result.failed and len(result.runs) == len(old["sync"]["runs.run"]) >= 6
    assert tracked() == before and before.versions == [1, 2]
    added = {run.mlflow_run_id for run in zoo.sync("swept").runs}
    assert len(added - before.states.keys()) == 2
    assert tracked().states.keys() == before.states.keys() | added
