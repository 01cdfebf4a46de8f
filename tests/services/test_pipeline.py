"""dvc.yaml under the real DVC. It needs no server, and is here for its many processes."""

import json
import re
from pathlib import Path

import pytest
import yaml

import zoo
from tests.support.agents import TINY
from tests.support.registry import NAME, commit, dvc, git, version

pytestmark = pytest.mark.services


def write_params(**agents):
    tiny = {"algo": "ppo", "seed": 0, "n_timesteps": 128, "hyperparams": TINY["ppo"], "episodes": 2}
    entries = {key: json.loads(json.dumps(tiny | values)) for key, values in agents.items()}
    Path("params.yaml").write_text(yaml.safe_dump({"agents": entries}))


def stages_run_by(*words):
    return re.findall(r"^Running stage '(.+)'", dvc(*words), re.MULTILINE)


@pytest.fixture(autouse=True)
def workspace(own_folder):
    git("init", "--quiet")
    git("config", "user.name", "test")
    git("config", "user.email", "test@localhost")
    zoo.init()


def test_an_experiment_rebuilds_one_agent_and_dvc_shows_the_difference():
    write_params(pole={"env": "CartPole-v1"}, arm={"env": "Acrobot-v1"})
    dvc("repro")
    dvc("push")
    first = commit()
    built = zoo.inspect(NAME)["digest"]
    assert built[:12] in Path("registry/benchmark.md").read_text()

    ran = stages_run_by("exp", "run", "--set-param", "agents.pole.seed=1")
    assert ran == ["resolve", "train@pole", "score@pole", "benchmark"]
    changed = json.loads(dvc("params", "diff", "--json"))["params.yaml"]
    assert changed == {"agents.pole.seed": {"old": 0, "new": 1, "diff": 1}}
    scores = json.loads(dvc("metrics", "diff", "--json"))["registry/results/pole/score.json"]
    rows = [row for row in zoo.list_agents() if row.name == NAME]
    assert [scores["mean_reward"][side] for side in ("old", "new")] == [
        row.score.mean_reward for row in rows
    ]
    dvc("plots", "diff")
    assert "registry/results/pole/curve.csv" in Path("dvc_plots/index.html").read_text()
    assert zoo.inspect(NAME)["digest"] != built == zoo.inspect(f"{NAME}@1")["digest"]

    assert all("metrics.jsonl" in version(f"{NAME}@{n}").logs for n in (1, 2))
    assert json.loads(dvc("status", "--json")).keys() == {"resolve"}
    second = commit()
    git("checkout", "--quiet", first)
    assert zoo.inspect(NAME)["digest"] == built
    dvc("checkout")
    assert zoo.inspect(f"registry/agents/{NAME}")["digest"] == built

    # Going back to the first values finds their finished run, and the index follows.
    git("checkout", "--quiet", second)
    git("checkout", first, "--", "params.yaml")
    assert stages_run_by("repro") == ["resolve", "train@pole", "score@pole", "benchmark"]
    assert len(list(Path("runs/pipeline").glob("*/ppo/CartPole-v1_*"))) == 2
    assert (version().number, version().digest) == (1, built)
