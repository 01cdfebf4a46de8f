"""Release 1's images, and the sources that its runs keep, work with today's command line."""

import json
import os
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.releases import CHECKOUT, RELEASE_1, export_release, new_project, python
from tests.support.tracked_runs import wait_for

pytestmark = pytest.mark.container

# Stock SB3 needs no compiled kernels, which each new workspace would have to build.
JOB = (
    "train --env Corridor-v0 --gym-packages old_lab --seed 1 -n 256 --engine sb3 --no-mlflow "
    "-params n_steps:32 batch_size:32 n_epochs:1 callback:lab.StopOnce"
)


def zoo(source, line, exit_code=0):
    return json.loads(python(source, "-m", "zoo", *line.split(), "--json", exit_code=exit_code))


def docker(*words):
    return subprocess.run(["docker", *words], capture_output=True).returncode == 0


def remove_image(tag):
    assert docker("image", "inspect", tag)
    wait_for(lambda: docker("rmi", tag))  # its last container may still be exiting


@pytest.fixture
def release_1(tmp_path, monkeypatch):
    """Its source and its image's tag.

    One added module makes the tag unique, so that the image is safe to remove. The user's env
    imports that module, and so runs only on the old code.
    """
    assert os.environ.get("DOCKER_HOST"), "name the engine that the test may use"
    source = export_release(RELEASE_1, tmp_path)
    (source / "zoo" / "only_here.py").write_text(f"# {secrets.token_hex()}\n")
    monkeypatch.chdir(new_project(tmp_path / "my project"))
    Path("old_lab.py").write_text("import lab\nimport zoo.only_here\n")
    monkeypatch.setenv("ZOO_RUNTIME", "docker-cpu")
    tag = zoo(source, "image tag")["image"]
    yield source, tag
    docker("rmi", "--force", tag)


def test_its_image_resumes_scores_and_reproduces_and_is_rebuilt_from_a_run(release_1):
    source, tag = release_1
    unbroken = zoo(source, f"{JOB} --runtime host -f unbroken")
    scoring = "--episodes 3 --stochastic"
    score = zoo(source, f"eval unbroken/ppo/Corridor-v0_1 {scoring} --runtime host")
    Path("stop").touch()
    zoo(source, JOB, exit_code=143)
    shutil.rmtree(source / "zoo")
    run, twin = "runs/ppo/Corridor-v0_1", "twin/ppo/Corridor-v0_1"
    shutil.copytree(run, twin)

    def resumes(folder):
        resumed = zoo(CHECKOUT, f"resume {folder} --image {tag} --no-mlflow")
        return (resumed["digest"], resumed["exact"]) == (unbroken["digest"], True)

    def scores():
        return zoo(CHECKOUT, f"eval {run} --image {tag} {scoring}")["rewards"] == score["rewards"]

    def reproduces():
        verdict = zoo(CHECKOUT, f"reproduce {run}")
        return (verdict["reproduced"], verdict["digest"]) == (True, unbroken["digest"])

    assert resumes(run)
    assert scores()
    assert reproduces()

    remove_image(tag)
    assert zoo(CHECKOUT, f"image build --from-run {run}")["image"] == tag
    assert scores()
    remove_image(tag)
    assert resumes(twin)
    remove_image(tag)
    assert reproduces()
