"""`zoo list` and a `zoo sync` with nothing to do, in a large workspace and in one a tenth its size.

The runs and versions are copies of one small run with other seeds, ids and weights.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import safetensors.numpy
from msgspec.structs import replace

import zoo
from zoo.agent import atomic
from zoo.agent.manifest import MANIFEST, POLICY, read_manifest, tensor_digest
from zoo.agent.run_folder import RunFolder
from zoo.registry import publishing
from zoo.registry.cards import write_card
from zoo.registry.entry import RecordedScore
from zoo.registry.index import Index
from zoo.registry.pulling import read_whole
from zoo.spec.workspace import Workspace

ROUNDS = 5
COMMANDS = ("list", "sync")


def copy_run(first: RunFolder, number: int) -> RunFolder:
    run = RunFolder(shutil.copytree(first.path, first.path.with_name(f"CartPole-v1_{number}")))
    atomic.write_json(run.path / "spec.json", spec := replace(run.spec(), seed=number))
    run.update_status(run_id=uuid.uuid4().hex)
    tensors = safetensors.numpy.load_file(run.agent / POLICY)
    tensors["value_net.bias"] += number
    (run.agent / POLICY).write_bytes(weights := safetensors.numpy.save(tensors))
    files, digest = {POLICY: hashlib.sha256(weights).hexdigest()}, tensor_digest({POLICY: tensors})
    manifest = replace(read_manifest(run.agent), spec=spec, files=files, digest=digest)
    atomic.write_json(run.agent / MANIFEST, manifest)
    return run


def grow(first: RunFolder, runs: int, versions: int) -> None:
    index = Index(workspace := Workspace.find())
    entry, score = index.read("ppo/CartPole-v1"), zoo.evaluate(first.path, episodes=1)
    recorded: RecordedScore = publishing.recorded(score)
    for number in range(len(zoo.list_runs()) + 1, runs + 1):
        run = copy_run(first, number)
        if len(entry.versions) < versions:
            (manifest, contents), run_id = read_whole(run.agent), run.status().run_id
            version = publishing.track(workspace, entry, manifest, contents, {}, recorded, run_id)
            entry.add(version)
            write_card(workspace, entry, version, manifest)
    index.write(entry)


def seconds(command: str) -> tuple[float, float]:
    """By the clock, and of CPU time (user and system)."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-m", "zoo", command], capture_output=True, check=True)
    clock, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return clock, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report(size: str) -> None:
    for command in COMMANDS:
        first, *rounds = (seconds(command) for _ in range(1 + ROUNDS))
        clock, cpu = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {size} | {command} | {first[1]:.2f} | {cpu:.2f} | {clock:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--keep", type=Path, help="build the workspace here, and keep it")
    args = parser.parse_args()
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ["ZOO_RUNTIME"] = "host"
    with (
        TemporaryDirectory(prefix="zoo-scale-") as scratch,
        chdir(zoo.init(args.keep or scratch).workspace),
    ):
        values = {"n_envs": 1, "n_steps": 64, "batch_size": 64}
        trained = zoo.train(seed=0, n_timesteps=256, hyperparams=values, mlflow=False)
        print(
            "| Runs, versions | Command | First, CPU s | CPU s | Clock s |\n|---|---|--:|--:|--:|"
        )
        for runs in (args.runs // 10, args.runs):
            grow(RunFolder(trained.run), runs, runs // 4)
            report(f"{runs:,}, {runs // 4}")


if __name__ == "__main__":
    main()
