"""Real environments, built by uv from the locks."""

import json
import os
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

import zoo
from tests.support.agents import TINY, command
from tests.support.package_index import add_wheel
from tests.support.projects import edit, train, write_project
from tests.support.releases import RELEASE_1, export_release, python
from zoo.agent.run_folder import RunFolder

WHERE = "import sys, zoo, torch; print('in', sys.prefix, zoo.__file__, torch.__file__)\n"


@pytest.mark.release
def test_a_users_env_has_one_digest_on_the_host_and_in_the_venv(
    capfd, monkeypatch, tmp_path_factory
):
    write_project()
    edit("walk.py", "HERE = ", f"{WHERE}HERE = ")
    on_host = train()
    capfd.readouterr()
    assert train(runtime="venv").digest == on_host.digest
    (where,) = (line for line in capfd.readouterr().err.splitlines() if line.startswith("in "))
    assert where.count("/.zoo/venvs/") == 3
    assert {item.kind for item in zoo.gc(only_kinds=["venvs"], yes=True).items} == {"venvs"}
    assert not list(Path(".zoo/venvs").glob("[!.]*"))


@pytest.mark.release
def test_a_run_of_release_1_reproduces_plays_and_resumes_in_its_own_venv(tmp_path_factory, capfd):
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
    run = RunFolder(Path(old["run"]))
    shutil.rmtree(run.agent)
    run.update_status(state="interrupted")
    assert zoo.resume(run.path, runtime="venv", mlflow=False).digest == old["digest"]
    shutil.rmtree(".zoo/venvs")


@pytest.mark.slow
def test_a_bundle_brings_its_own_requirements(monkeypatch, tmp_path_factory):
    write_project()
    without = train(runtime="venv")
    wheels = add_wheel(tmp_path_factory.mktemp("wheels"), "stride", "1.0", "STRIDE = 1").parent
    monkeypatch.setenv("PIP_FIND_LINKS", f"{os.environ.get('PIP_FIND_LINKS', '')} {wheels}")
    monkeypatch.setenv("UV_OFFLINE", "1")  # uv's cache has the rest by now
    Path("zoo-requirements.txt").write_text("stride\n")
    edit("parts/shape.py", "STRIDE = 1", "from stride import STRIDE")
    zoo.export(train(runtime="venv").run, "bundle", "paper.zip", inputs=["level.json", "walls"])
    paper = Path("paper.zip").absolute()
    with chdir(tmp_path_factory.mktemp("reviewer")):
        found = zoo.reproduce(paper, recorded_code=True, runtime="venv")
        shutil.rmtree(".zoo")
    assert (found.reproduced, found.digest) == (True, without.digest)
