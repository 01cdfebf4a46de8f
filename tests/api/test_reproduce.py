import json
import shutil
from pathlib import Path

import pytest
from gymnasium.envs.classic_control import PendulumEnv

import zoo
from tests.support.agents import command, edit_manifest, train


@pytest.fixture
def result():
    return train("sac", "Pendulum-v1", n_timesteps=150, save_freq=120)


def drift_from_step(monkeypatch, first):
    step = PendulumEnv.step

    def drifting(env, action):
        env.made = getattr(env, "made", 0) + 1
        observation, reward, *rest = step(env, action)
        return observation, reward + 1e-3 * (env.made >= first), *rest

    monkeypatch.setattr(PendulumEnv, "step", drifting)


def test_an_agent_and_a_checkpoint_reproduce_and_leave_no_run(result, capfd):
    code, output, _ = command(capfd, "reproduce", result.run, "--json")
    found = json.loads(output)
    assert code == 0 and found["differences"] == []
    assert (found["reproduced"], found["digest"], found["first_difference"]) == (
        True,
        result.digest,
        None,
    )
    checkpoint = zoo.reproduce(result.run, which=120)
    assert checkpoint.reproduced and checkpoint.digest != result.digest
    assert len(zoo.list_runs()) == 1


def test_an_env_that_changed_is_named_with_its_step(result, monkeypatch, capfd):
    drift_from_step(monkeypatch, 37)
    code, output, _ = command(capfd, "reproduce", result.run)
    assert (
        code == 1 and "Step 37 differs, and step 36 was still equal. The env went first" in output
    )
    early = zoo.reproduce(result.run, steps=30)
    assert (early.reproduced, early.digest, early.equal_through) == (True, None, 29)
    assert not zoo.reproduce(result.run, steps=40).reproduced


def test_a_learner_that_changed_is_named_with_its_first_update(result):
    edit_manifest(result.agent, lambda m: m["spec"]["hyperparams"].update(learning_rate=0.5))
    found = zoo.reproduce(result.run)
    assert not found.reproduced
    assert (found.first_difference.step, found.first_difference.source) == (101, "learner")


def test_an_agent_without_its_run_still_brackets_the_step(result, monkeypatch):
    alone = shutil.copytree(result.agent, "elsewhere/agent")
    assert zoo.reproduce(alone, steps=60).reproduced
    drift_from_step(monkeypatch, 37)
    difference = zoo.reproduce(alone).first_difference
    assert difference.last_equal_step < 37 <= difference.step < 45 and difference.source == "env"


def test_without_its_image_it_says_what_differs_today(result, caplog):
    def make_older(manifest):
        manifest["runtime"]["image"] = "sb3-zoo:cpu-0000"
        manifest["versions"]["torch"] = "2.0.0"

    edit_manifest(result.agent, make_older)
    found = zoo.reproduce(result.run)
    assert found.reproduced and "in place of the recorded sb3-zoo:cpu-0000" in caplog.text
    assert {change.key for change in found.differences} == {"runtime.image", "versions.torch"}


def test_diff_shows_only_what_differs():
    a, b = train(), train(seed=1, params={"gamma": 0.5})
    changes = {change.key: (change.a, change.b) for change in zoo.diff(a.run, b.agent)}
    assert changes == {
        "digest": (a.digest, b.digest),
        "spec.seed": (0, 1),
        "spec.hyperparams.gamma": (0.98, 0.5),
    }
    shutil.rmtree(b.agent)
    assert zoo.diff(a.run, b.run)[0].b is None and zoo.diff(a.run, a.agent) == []


def test_doctor_finds_an_env_that_does_not_repeat(capfd):
    Path("unseeded.py").write_text(
        "import os, gymnasium as gym\n"
        "gym.register('Unseeded-v0', lambda: gym.wrappers.TransformReward(\n"
        "    gym.make('CartPole-v1'), lambda _: float(os.urandom(1)[0])))"
    )
    good, bad = (
        zoo.check_env("LunarLander-v2"),
        zoo.check_env("Unseeded-v0", gym_packages=["unseeded"]),
    )
    assert (good["deterministic"], good["restorable"], bad["deterministic"]) == (True, True, False)
