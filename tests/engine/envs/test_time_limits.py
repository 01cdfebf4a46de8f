import numpy as np
import pytest

import zoo
from tests.support import endless_envs
from tests.support.agents import edit_manifest, train
from tests.support.stops import left_by, resume
from zoo.agent.run_folder import RunFolder, find_runs
from zoo.engine.envs import time_limits
from zoo.engine.training import loop

OWN = {"gym_packages": [endless_envs.__name__]}
WATCHED = {"eval_freq": 64, "eval_episodes": 2}
NOTICE = "episodes are cut after 40 steps"


@pytest.fixture
def low_caps(monkeypatch):
    monkeypatch.setattr(time_limits, "EPISODE_CAP", 40)
    monkeypatch.setattr(time_limits, "FALLBACK_CAP", 70)
    monkeypatch.setattr(loop, "EPISODE_CAP", 40)


def test_cliff_walking_is_evaluated_up_to_the_stated_cap(caplog):
    result = train(env="CliffWalking-v1", eval_freq=128, eval_episodes=1)
    assert np.load(result.run / "evaluations.npz")["ep_lengths"].tolist() == [[10_000]]
    assert "cut after 10,000 steps" in caplog.text


@pytest.mark.parametrize(
    ("env", "options"),
    [
        ("Treadmill-v0", {"params": {"monitor_kwargs": {"allow_early_resets": False}}}),
        ("Treadmill-v0", {"vec_env": "subproc", "n_eval_envs": 2}),
        (
            "Treadmill-v0",
            {"params": {"env_wrapper": {"gymnasium.wrappers.ClipReward": {"max_reward": 1}}}},
        ),
        ("Treadmills-v0", {}),
    ],
)
def test_a_cut_episode_scores_the_envs_own_rewards(env, options, low_caps, caplog):
    result = train(env=env, **OWN, **WATCHED, **options)
    assert np.load(result.run / "evaluations.npz")["results"].tolist() == [[80, 80]] * 2
    assert caplog.text.count(NOTICE) == 1
    score = zoo.evaluate(result.agent, episodes=3, n_envs=2)
    assert (score.rewards, score.lengths, score.capped_episodes) == ([80] * 3, [40] * 3, 3)
    assert caplog.text.count(NOTICE) == 2


def test_every_verb_that_plays_episodes_ends(low_caps):
    run = train(env="Treadmill-v0", **OWN).run
    assert zoo.record(run, episodes=1).clips[0].rewards == [80]
    assert zoo.enjoy(run, n_timesteps=90, render=False).episodes == 0


def test_a_limit_of_ones_own_replaces_the_cap(low_caps, caplog):
    agent = train(env="Treadmill-v0", **OWN).agent
    for env_kwargs, length in [({"max_episode_steps": 90}, 90), ({"length": 40}, 40)]:
        score = zoo.evaluate(agent, episodes=1, env_kwargs=env_kwargs)
        assert (score.lengths, score.capped_episodes) == ([length], 0)
    assert NOTICE not in caplog.text


def test_a_stored_agent_keeps_its_long_episodes_and_still_ends(low_caps):
    agent = train(env="Treadmill-v0", **OWN).agent
    edit_manifest(agent, lambda manifest: manifest["spec"]["reporting"].pop("episode_cap"))
    assert zoo.evaluate(agent, episodes=1, env_kwargs={"length": 60}).lengths == [60]
    assert zoo.evaluate(agent, episodes=1).lengths == [70]


@pytest.mark.parametrize("env", ["CartPoleNoVel-v1", "CartPole-v1"])
def test_the_spec_of_an_env_with_a_limit_gains_nothing(env):
    run = train("ars", env, params={"n_delta": 1, "n_top": 1}, n_timesteps=1).run
    assert "episode_cap" not in (run / "spec.json").read_text()
    assert RunFolder(run).spec().env_kwargs == {}


@pytest.mark.parametrize(
    ("algo", "params", "steps"),
    [("ars", {"n_delta": 1, "n_top": 1}, 80), ("td3", {"train_freq": [1, "episode"]}, 40)],
)
def test_a_run_that_learns_from_whole_episodes_gets_a_limit(algo, params, steps, low_caps, caplog):
    result = train(algo, "Treadmill-v0", params=params, n_timesteps=10, **OWN)
    assert result.timesteps == steps and "gets a limit of 40 steps" in caplog.text
    assert zoo.reproduce(result.run).reproduced


def test_a_signal_stops_a_stored_run_whose_episode_never_ends(low_caps, monkeypatch, tmp_path):
    monkeypatch.setattr("zoo.engine.training.learner.with_needed_time_limit", lambda s: (s, None))
    monkeypatch.setenv("SIGNALS", "1")
    with pytest.raises(zoo.Interrupted, match="step 41, in a very long episode"):
        train("ars", "Treadmill-v0", env_kwargs={"signal_at": 5}, **OWN)


@pytest.mark.parametrize(("seconds", "message"), [(0, "in an evaluation"), (1e9, "from there")])
def test_a_signal_in_an_evaluation_is_obeyed(seconds, message, low_caps, monkeypatch, tmp_path):
    job = {"env": "Treadmill-v0", "eval_env_kwargs": {"signal_at": 5}, **OWN, **WATCHED}
    unbroken = train(**job)
    monkeypatch.setattr(loop, "_SECONDS_TO_FINISH_EVALUATING", seconds)
    monkeypatch.setenv("SIGNALS", "1")
    with pytest.raises(zoo.Interrupted, match=message) as stop:
        train(**job, log_folder="broken")
    (run,) = find_runs(tmp_path / "broken")
    assert (stop.value.exit_code, run.status().state) == (143, "interrupted")
    monkeypatch.delenv("SIGNALS")
    assert left_by(resume(run.path).run) == left_by(unbroken.run)
