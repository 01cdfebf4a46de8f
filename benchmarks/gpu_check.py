"""Check on a real GPU what the tests can only simulate, and write the results as one JSON file.

Each job is trained twice and must give one digest, and its agent must pass the load gate on the
CPU. One run is stopped and resumed. Then TQC with HER on FetchPush is timed beside RL Zoo.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zoo
from benchmarks import speed
from benchmarks.peers import ROOT, install_peers

_ON_POLICY = "-n 256 -params n_envs:2 n_steps:64"
_OFF_POLICY = "-n 300 -params learning_starts:100 buffer_size:1000 batch_size:64 gradient_steps:1"
JOBS = {
    "a2c": f"--algo a2c --env CartPole-v1 {_ON_POLICY}",
    "ars": "--algo ars --env Pendulum-v1 -n 800 -params n_delta:2 n_top:2",
    "crossq": f"--algo crossq --env Pendulum-v1 {_OFF_POLICY}",
    "ddpg": f"--algo ddpg --env Pendulum-v1 {_OFF_POLICY}",
    "dqn": f"--algo dqn --env CartPole-v1 {_OFF_POLICY} train_freq:1",
    "maskable_ppo": f"--algo maskable_ppo --env Taxi-v4 {_ON_POLICY} batch_size:64",
    "ppo-cnn": f"--algo ppo --env PongNoFrameskip-v4 {_ON_POLICY} batch_size:64",
    "ppo-gsde": f"--algo ppo --env Pendulum-v1 {_ON_POLICY} use_sde:True normalize:True",
    "ppo_lstm": f"--algo ppo_lstm --env CartPoleNoVel-v1 {_ON_POLICY} batch_size:64 n_epochs:2",
    "qrdqn": f"--algo qrdqn --env CartPole-v1 {_OFF_POLICY} train_freq:1",
    "sac-gsde": f"--algo sac --env Pendulum-v1 {_OFF_POLICY} use_sde:True",
    "td3": f"--algo td3 --env Pendulum-v1 {_OFF_POLICY}",
    "tqc-her": f"--algo tqc --env FetchPush-v1 {_OFF_POLICY} --save-freq 150 -n 600",
    "trpo": f"--algo trpo --env Pendulum-v1 {_ON_POLICY}",
}
RESUMED = "tqc-her"
TIMED = speed.Job("tqc", "FetchPush-v1", 2_000, ("sb3-zoo", "RL Zoo"))
SCRATCH = ROOT / ".zoo" / "gpu-check"

_JOBS_AT_ONCE = min(4, os.cpu_count() or 1)  # starting torch takes most of a short job's time
_TIMEOUT_SECONDS = 300

Result = dict[str, Any]


class CheckFailed(Exception):
    pass


@dataclass(frozen=True)
class Checker:
    """Runs the checks through the command line, in a workspace of its own."""

    runtime: str
    device: str
    workspace: Path

    def repeats(self, name: str) -> Result:
        first, second = (self._zoo(*self._train(name, folder)) for folder in ("first", "second"))
        manifest = json.loads(Path(first["agent"], "manifest.json").read_text())
        # The load gate replays the outputs that the agent recorded on the GPU.
        score = self._zoo("eval", first["agent"], "--device=cpu", "--episodes=1")
        return {
            "passed": first["digest"] == second["digest"],
            "digests": [first["digest"], second["digest"]],
            "reward_on_cpu": score["mean_reward"],
            "trained_on": manifest["runtime"]["gpu"],
            "torch": manifest["versions"]["torch"],
        }

    def resumes(self, name: str) -> Result:
        unbroken = self._zoo(*self._train(name, "unbroken"))
        folder = self.workspace / "stopped" / name
        command = self._command(*self._train(name, "stopped"))
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, cwd=self.workspace, stdout=quiet, stderr=quiet) as process:
            while process.poll() is None and not any(folder.glob("*/*/checkpoints/*")):
                time.sleep(0.02)
            process.terminate()
        (status,) = folder.glob("*/*/status.json")
        stopped = json.loads(status.read_text())
        if stopped["state"] != "interrupted":
            raise CheckFailed(f"The run was to be stopped midway, but it is {stopped['state']}.")
        resumed = self._zoo("resume", str(status.parent), "--no-mlflow")
        return {
            "passed": resumed["digest"] == unbroken["digest"],
            "digests": [unbroken["digest"], resumed["digest"]],
            "stopped_at": stopped["step"],
        }

    def timed(self, job: speed.Job, scratch: Path) -> Result:
        install_peers(scratch, cuda=self.device == "cuda")
        device = f"--device={self.device}"
        ours = speed.measure(job, "sb3-zoo", scratch, device, f"--runtime={self.runtime}")
        theirs = speed.measure(job, "RL Zoo", scratch, device)
        if f"Using {self.device} device" not in (scratch / "output.txt").read_text():
            raise CheckFailed(f"RL Zoo did not train on {self.device}: see {scratch}/output.txt.")
        seconds = {"sb3-zoo": ours["seconds"], "RL Zoo": theirs["seconds"]}
        return {"passed": True, "steps": job.steps, "wall_seconds": seconds}

    def _train(self, name: str, folder: str) -> list[str]:
        where = [f"--device={self.device}", f"--log-folder={folder}/{name}", "--no-mlflow"]
        return ["train", *shlex.split(JOBS[name]), "--seed=1", "--engine=sb3", *where]

    def _command(self, *words: str) -> list[str]:
        return [sys.executable, "-m", "zoo", *words, f"--runtime={self.runtime}", "--json"]

    def _zoo(self, *words: str) -> Any:
        done = subprocess.run(
            self._command(*words),
            cwd=self.workspace,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT_SECONDS,
        )
        if done.returncode:
            raise CheckFailed(f"zoo {words[0]} exited with {done.returncode}: {done.stderr[-600:]}")
        return json.loads(done.stdout)


def attempt(label: str, check: Callable[..., Result], *arguments: Any) -> tuple[str, Result]:
    """A check that fails must not keep the others from running."""
    try:
        result = check(*arguments)
    except (Exception, SystemExit) as error:
        result = {"passed": False, "error": str(error)}
    print(f"{label:<18} {'passed' if result['passed'] else f'FAILED {result}'}", flush=True)
    return label, result


def run_checks(runtime: str, device: str, scratch: Path) -> dict[str, Result]:
    with tempfile.TemporaryDirectory(prefix="zoo-gpu-check-") as folder:
        checker = Checker(runtime, device, Path(folder))
        with ThreadPoolExecutor(_JOBS_AT_ONCE) as pool:
            futures = [pool.submit(attempt, f"resume {RESUMED}", checker.resumes, RESUMED)]
            futures += [pool.submit(attempt, f"repeat {n}", checker.repeats, n) for n in JOBS]
        results = [future.result() for future in futures]
        return dict([*results, attempt("speed", checker.timed, TIMED, scratch)])


def prepare(requested: str | None, machine: Result) -> str:
    """Check that a GPU can be used, get the image, and return the runtime."""
    if not machine["gpu"]["devices"]:
        raise CheckFailed("There is no GPU to check: `nvidia-smi` lists none.")
    runtime = requested or ("docker-gpu" if machine["engine"]["version"] else "host")
    if runtime == "docker-gpu":
        if problem := machine["gpu"]["container_problem"]:
            raise CheckFailed(
                f"A container cannot use a GPU here: {problem}. "
                '`make gpu-check GPU=1 ARGS="--runtime host"` needs no container.'
            )
        command = ["-m", "zoo", "image", "build", "--runtime=docker-gpu"]
    else:
        command = ["-c", "import torch; torch.cuda.init()"]
    if subprocess.run([sys.executable, *command]).returncode:
        advice = " `make gpu-check GPU=1` installs torch's CUDA build." * (runtime == "host")
        raise CheckFailed(f"The runtime {runtime} is not ready, for the reason above.{advice}")
    return runtime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", choices=("host", "docker-gpu"), help="(Docker if it answers)")
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-check.json"))
    args = parser.parse_args()
    machine = zoo.doctor(runtime=args.runtime or "auto")
    report: Result = {"passed": False, "gpus": machine["gpu"]["devices"]}
    try:
        report["runtime"] = prepare(args.runtime, machine)
        began = time.monotonic()
        report["checks"] = run_checks(report["runtime"], "cuda", SCRATCH)
        report["seconds"] = round(time.monotonic() - began)
        report["passed"] = all(check["passed"] for check in report["checks"].values())
    except CheckFailed as error:
        report["error"] = str(error)
        print(f"error: {error}", file=sys.stderr)
    args.output.write_text(json.dumps(report, indent=2) + "\n")
    print(f"{'Passed' if report['passed'] else 'FAILED'}. The results are in {args.output}.")
    return 0 if report["passed"] else 1


if __name__ == "__main__":
    sys.exit(main())
