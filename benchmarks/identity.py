"""What recording the user's code costs, and how long a sweep takes to skip finished runs.

Both are in CPU seconds, so a busy machine hardly changes them.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import chdir
from pathlib import Path

from zoo.runtime import numerics

STEPS = 200_000
FINISHED_RUNS = 500


def recording_share():
    """The time inside the functions that record, against all of the run's."""
    from tests.support.projects import train
    from zoo.agent.identity.observer import Observer
    from zoo.engine.fast import overrides
    from zoo.jobs.handlers.own_code import InputsRecord

    spent, depth, events = 0.0, 0, 0

    def timed(function):
        def wrapper(*args, **kwargs):
            nonlocal spent, depth
            began, depth = time.thread_time(), depth + 1
            try:
                return function(*args, **kwargs)
            finally:
                depth -= 1
                spent += 0 if depth else time.thread_time() - began

        return wrapper

    def count(event, args):
        nonlocal events
        events += 1

    for owner, names in {
        Observer: ("on_event", "collect", "include_modules", "include_inputs"),
        InputsRecord: ("update", "complete"),
        overrides: ("remember_libraries", "patched_library"),
    }.items():
        for name in names:
            setattr(owner, name, timed(getattr(owner, name)))
    sys.addaudithook(count)
    began = time.process_time()
    train(n_timesteps=STEPS, hyperparams={"n_steps": 2048, "batch_size": 64}, log_folder="long")
    total, seen, began = time.process_time() - began, events, time.thread_time()
    for _ in range(100_000):  # every other audit event only passes through the hook
        sys.audit("benchmark")
    passing = (time.thread_time() - began) / 100_000 * seen
    return spent + passing, total


def seconds_to_skip():
    from tests.support.projects import FLAGS

    sweep = [sys.executable, "-m", "zoo", "sweep", "--algo=ppo", *FLAGS, "--no-mlflow", "--json"]
    subprocess.run(sweep, check=True, capture_output=True)
    for seed in range(1, FINISHED_RUNS):
        run = Path(shutil.copytree("runs/ppo/Walk-v0_1", f"runs/ppo/Walk-v0_{seed + 1}"))
        for name, change in {
            "spec": {"seed": seed},
            "status": {"run_id": uuid.uuid4().hex},
        }.items():
            path = run / f"{name}.json"
            path.write_text(json.dumps(json.loads(path.read_text()) | change))
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.run([*sweep, f"--n-seeds={FINISHED_RUNS}"], check=True, capture_output=True)
    assert [run["skipped"] for run in json.loads(output.stdout)["runs"]] == [True] * FINISHED_RUNS
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main():
    numerics.restart_with_fixed_hash_order()
    os.environ["ZOO_RUNTIME"] = "host"
    with numerics.process_is_ours():
        numerics.activate(numerics.choose_numerics(None))
    from tests.support.projects import write_project

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_project()
        print(f"Skipping {FINISHED_RUNS} finished runs: {seconds_to_skip():.1f} s")
        spent, total = recording_share()
        print(f"Recording: {spent:.3f} s of {total:.1f} s, {spent / total:.1%}")


if __name__ == "__main__":
    main()
