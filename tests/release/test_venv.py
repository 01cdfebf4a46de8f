"""Real environments, built by uv from the locks."""

import json
import shutil
from pathlib import Path

import pytest

import zoo
from tests.support.agents import TINY, command
from tests.support.projects import edit, train, write_project
from tests.support.releases import RELEASE_1, export_release, python

pytestmark = pytest.mark.release

WHERE = "import sys, zoo, torch; print('in', sys.prefix, zoo.__file__, torch.__file__)\n"


def test_a_users_env_has_one_digest_on_the_host_and_in_the_venv(capfd):
    write_project()
    edit("walk.py", "HERE = ", f"{WHERE}HERE = ")
    on_host = train()
    capfd.readouterr()
    assert train(runtime="venv").digest == on_host.digest
    (where,) = (line for line in capfd.readouterr().err.splitlines() if line.startswith("in "))
    assert where.count("/.zoo/venvs/") == 3
    assert {item.kind for item in zoo.gc(only_kinds=["venvs"], yes=True).items} == {"venvs"}
    assert not list(Path(".zoo/venvs").glob("[!.]*"))


def test_a_run_of_release_1_reproduces_and_plays_in_its_own_venv(tmp_path_factory, capfd):
    source = export_release(RELEASE_1, tmp_path_factory.mktemp("release-1"))
    values = [f"{key}:{value}" for key, value in TINY["ppo"].items()]
    flags = ["--seed", 0, "-n", 128, "--no-mlflow", "--json", "-params", *values]
    old = json.loads(python(source, "-m", "zoo", "train", *flags))
    found = zoo.reproduce(old["run"], runtime="venv")
    assert (found.reproduced, found.digest) == (True, old["digest"])
    assert "runtime.image" not in {change.key for change in found.differences}
    (kept,) = Path(".zoo/venvs").glob("source-*")
    assert (kept / "zoo/workflows").is_dir()  # only release 1 has that package
    code, output, errors = command(capfd, "eval", old["run"], "--runtime", "venv", "--json")
    assert code == 0 and "Installing" not in errors
    assert json.loads(output)["rewards"] == zoo.evaluate(old["run"]).rewards
    shutil.rmtree(".zoo/venvs")
