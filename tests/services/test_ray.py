"""A head and two worker nodes. Ray starts only inside `ray_cluster`'s network namespace."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.batches import (
    SPACE,
    STUDY,
    TINY,
    digest_of_train,
    halting,
    outcomes,
    tune,
    write_json,
)
from tests.support.ray_cluster import S3_PORT, ray_cluster
from tests.support.registry import CHECKOUT
from tests.support.tracked_runs import wait_for

GRID = {"algos": "ppo", "envs": "CartPole-v1", "n_timesteps": 96, "resume_interval": 0}
ON_RAY = ("--executor", "ray", "--no-mlflow", "--json", "--debug")


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster() as started:
        yield started


@pytest.fixture
def two_nodes(cluster):
    while sum(node.poll() is None for node in cluster.nodes) < 2:
        cluster.add_node()
    return cluster


def sweep_with_a_node_killed(cluster, halt_at, *flags):
    note = Path("note").absolute()
    grids = [GRID | {"seeds": 0, "hyperparams": halting(halt_at, note)}]
    grids += [GRID | {"seeds": [1, 2], "hyperparams": TINY}]
    process = cluster.zoo("sweep", write_json("sweep.yml", grids), *ON_RAY, *flags)
    wait_for(lambda: note.exists() or process.poll() is not None, 300)
    if note.exists():
        cluster.kill_node_of(int(note.read_text()))
    output, errors = process.communicate(timeout=400)
    assert process.returncode == 0 and "Ray lost its worker" in errors, errors
    runs = json.loads(output)["runs"]
    assert [run["digest"] for run in runs] == [digest_of_train(seed=seed) for seed in range(3)]
    return runs, errors


@pytest.mark.services
def test_a_node_with_another_lock_is_refused(two_nodes):
    for folder in ("zoo", "docker"):
        shutil.copytree(CHECKOUT / folder, Path("other", folder))
    for lock in Path("other/docker").glob("requirements-?pu.txt"):
        lock.write_text(f"{lock.read_text()}left-pad==1.0\n")
    words = ["sweep", "--algos", "ppo", "--envs", "CartPole-v1", *ON_RAY]
    process = two_nodes.zoo(*words, env={"PYTHONPATH": str(Path("other").absolute())})
    output, errors = process.communicate(timeout=300)
    assert process.returncode == 2, errors
    assert "is refused: it has the lock" in json.loads(output)["error"]
    assert not Path("runs").exists()


@pytest.mark.services
def test_a_killed_nodes_run_resumes_elsewhere_with_the_digests_of_zoo_train(two_nodes):
    runs, errors = sweep_with_a_node_killed(two_nodes, 70)
    assert "Resuming from step 64" in errors
    assert {run["run"] for run in runs} == {str(p.absolute()) for p in Path("runs/ppo").iterdir()}


@pytest.mark.slow
def test_nodes_without_a_shared_disk_sweep_and_tune_through_s3(two_nodes):
    if not shutil.which("weed"):
        pytest.skip("This needs SeaweedFS's `weed` on PATH.")
    cluster, data = two_nodes, Path("s3").absolute()
    data.mkdir()
    flags = f"-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -s3 -s3.port={S3_PORT}"
    flags += " -s3.port.iceberg=0 -master.volumeSizeLimitMB=64 -volume.max=100"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    cluster.start(["weed", f"-logdir={data}", "server", f"-dir={data}", *flags.split()], **quiet)
    make_bucket = [
        sys.executable,
        "-c",
        "import boto3; boto3.client('s3').create_bucket(Bucket='runs')",
    ]
    wait_for(lambda: cluster.start(make_bucket, **quiet).wait() == 0)
    stored = ["--run-store", "s3://runs/team", "-f", cluster.private]

    runs, errors = sweep_with_a_node_killed(cluster, 70, *stored)
    assert "Resuming from step 64" in errors
    assert all(Path(run["agent"], "manifest.json").is_file() for run in runs)

    words = [
        "tune",
        "--env",
        "Pendulum-v1",
        "-conf",
        STUDY["conf_file"],
        "--n-trials",
        2,
        "--n-final-seeds",
        0,
    ]
    words += ["-params", *(f"{key}:{value}" for key, value in TINY.items()), "--eval-episodes", 1]
    words += ["--search-space", write_json("space.yml", SPACE), "--no-optim-plots"]
    output, errors = cluster.zoo(*words, *ON_RAY, *stored).communicate(timeout=400)
    trials = [
        (t["number"], t["state"], t["value"], t["sampled"]) for t in json.loads(output)["trials"]
    ]
    assert trials == outcomes(tune(n_trials=2)), errors
