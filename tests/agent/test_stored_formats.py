"""What format 1 stored must open for ever. Never write the fixture again."""

import shutil
import tarfile

import numpy as np
import pytest

import zoo
from tests.support.agents import STORED_RUN
from tests.support.registry import git


def test_a_format_1_run_opens_whole():
    run = shutil.copytree(STORED_RUN, "run")
    (row,) = zoo.list_runs(run)
    assert (row.state, row.algo, row.env, row.step) == ("finished", "ppo", "Pendulum-v1", 512)
    for which in ("final", "best", 256):
        assert zoo.load(run, which=which).digest == zoo.inspect(run, which=which)["digest"]
    logged = np.load(STORED_RUN / "evaluations.npz")
    score = zoo.evaluate(run, which=256, episodes=1, seed=int(logged["seeds"][0, 0]))
    assert score.mean_reward == pytest.approx(logged["results"][0, 0], rel=1e-3)


def test_a_format_1_agent_of_a_users_algorithm_opens_whole():
    folder = STORED_RUN.with_name("own-algorithm-format-1")
    agent = zoo.load(folder, trust=["tests.support.own_algorithms.Shifted"])
    assert agent.digest == zoo.inspect(folder)["digest"]
    assert agent.model.statistics.count == pytest.approx(32, abs=0.01)


def test_a_format_1_registry_opens_whole():
    with tarfile.open(STORED_RUN.with_name("registry-format-1.tar.xz")) as archive:
        archive.extractall(filter="data")
    git("init", "--quiet")
    (row,) = zoo.list_agents()
    assert (row.name, row.version, sorted(row.aliases)) == (
        "ppo/Pendulum-v1",
        1,
        ["champion", "latest"],
    )
    score = zoo.evaluate("ppo/Pendulum-v1@champion", episodes=1, seed=0)
    assert score.digest == row.digest == zoo.inspect(STORED_RUN)["digest"]
    assert score.mean_reward == pytest.approx(row.score.mean_reward, rel=1e-3)
