"""A user's algorithm that only the image can import."""

from pathlib import Path

import pytest

import zoo
from tests.support.checkout import CHECKOUT
from zoo.experiments.pipeline import read_build

pytestmark = pytest.mark.container

ALGO = "only_in_the_image.CuriousPPO"
GUARD = """
import os
assert os.environ.get("ZOO_IMAGE_BASE"), "imported on the host"
"""
IN_IMAGE = {"runtime": "docker-cpu"}
VALUES = {"n_envs": 2, "n_steps": 16, "batch_size": 16, "n_epochs": 1, "bonus": 0.5}
JOB = {"n_timesteps": 96, "hyperparams": VALUES, "mlflow": False}


def test_it_trains_plays_and_is_tuned_there_with_the_bits_of_the_host(workspace, monkeypatch):
    source = (CHECKOUT / "examples/curious_ppo/curious_ppo.py").read_text()
    Path("anywhere.py").write_text(source)
    Path("only_in_the_image.py").write_text(source + GUARD)
    run = zoo.train(ALGO, "CartPole-v1", seed=0, **JOB, **IN_IMAGE)
    assert run.digest == zoo.train("anywhere.CuriousPPO", "CartPole-v1", seed=0, **JOB).digest
    assert zoo.evaluate(f"{ALGO}/CartPole-v1", episodes=1, **IN_IMAGE).digest == run.digest

    search = {"search_space": {"width": {"low": 4, "high": 8}}, "n_trials": 1, "n_final_seeds": 0}
    study = zoo.tune(ALGO, "CartPole-v1", plots=False, eval_episodes=1, **search, **JOB, **IN_IMAGE)
    assert "width: 32" in study.best_config.read_text()

    monkeypatch.setenv("ZOO_RUNTIME", "docker-cpu")
    Path("params.yaml").write_text(f"agents: {{mine: {{algo: {ALGO}, env: CartPole-v1}}}}")
    assert read_build(workspace, "mine").identity(workspace)["hyperparams"]["bonus"] == 0.1
