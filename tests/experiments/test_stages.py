"""The stages in this process. tests/services/test_pipeline.py runs them under DVC."""

import json
import shutil
from pathlib import Path

import pytest

import zoo
from tests.support.agents import TINY, command, train
from tests.support.stops import Stopper, stopping
from zoo.experiments import stages

STOPPABLE = {"callback": f"{Stopper.__module__}.Stopper"}


@pytest.fixture(autouse=True)
def workspace(own_folder, monkeypatch):
    for name in ("registry", ".dvc"):
        Path(name).mkdir()
    untracked = lambda _, options: zoo.train(**options.given, mlflow=False)  # noqa: E731
    monkeypatch.setattr(stages, "train_run", untracked)


def resolved(capfd, **agents):
    Path("params.yaml").write_text(json.dumps({"agents": agents}))
    assert command(capfd, "stage", "resolve")[0] == 0
    return {path.stem: path.read_bytes() for path in Path("registry/specs").iterdir()}


def test_a_spec_changes_with_its_entry_and_the_numerics_version_alone(capfd, monkeypatch):
    pole, arm = ({"algo": "ppo", "env": env} for env in ("CartPole-v1", "Acrobot-v1"))
    before = resolved(capfd, pole=pole, arm=arm)
    after = resolved(capfd, pole=pole | {"seed": 1}, arm=arm | {"episodes": 3})
    assert after["pole"] != before["pole"] and after["arm"] == before["arm"]
    monkeypatch.setattr(stages, "NUMERICS_VERSION", 1000)
    (only,) = resolved(capfd, arm=arm).values()
    assert json.loads(only) == json.loads(before["arm"]) | {"numerics_version": 1000}


def test_an_interrupted_stage_goes_on_where_it_stopped(capfd):
    values = TINY["ppo"] | STOPPABLE
    job = {"algo": "ppo", "env": "CartPole-v1", "n_timesteps": 320, "hyperparams": values}
    resolved(capfd, pole=job)
    with stopping(100):
        assert command(capfd, "stage", "train", "pole")[0] == 143
    (stopped,) = zoo.list_runs()
    assert stopped.state == "interrupted" and 0 < stopped.step < 320

    shutil.rmtree("registry/results")  # as DVC does before it runs a stage
    with stopping(100):  # a run that began again would be stopped again
        assert command(capfd, "stage", "train", "pole")[0] == 0
    assert [(row.run, row.state) for row in zoo.list_runs()] == [(stopped.run, "finished")]
    unbroken = train(params=STOPPABLE, n_timesteps=320)
    assert zoo.inspect("registry/agents/ppo/CartPole-v1")["digest"] == unbroken.digest
