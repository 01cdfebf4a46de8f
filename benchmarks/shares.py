"""How much of a benchmark job's processor time goes to network passes and to the simulator.

The job runs in this process, on one thread and without MLflow. The rest of the time is imports,
optimiser steps and Python.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import zoo
from benchmarks.speed import JOBS
from zoo.engine.fast.startup import import_libraries
from zoo.runtime import numerics

seconds: Counter[str] = Counter()


def timed(part: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        began = time.thread_time()
        try:
            return function(*arguments, **keywords)
        finally:
            seconds[part] += time.thread_time() - began

    return call


def install_timers() -> None:
    import gymnasium as gym
    import torch

    from zoo.engine import portable
    from zoo.engine.fast.kernels import passes

    forwards = (torch.nn.functional, "linear"), (torch.nn.functional, "conv2d")
    backwards = (torch.autograd, "backward"), (torch.autograd, "grad"), (passes, "backward")
    for owner, name in (*forwards, (torch.nn.LSTM, "forward"), (passes, "forward"), *backwards):
        setattr(owner, name, timed("network passes", getattr(owner, name)))
    wide, make = portable._OpenBlasLinear, gym.make
    in_openblas, in_torch = timed("network passes", wide.forward), torch.nn.Linear.forward
    wide.forward = lambda layer, x: (in_openblas if len(x) >= portable._MIN_ROWS else in_torch)(
        layer, x
    )

    def make_timed(*arguments: Any, **keywords: Any) -> Any:
        simulator = (env := make(*arguments, **keywords)).unwrapped
        simulator.step = timed("simulator", type(simulator).step.__get__(simulator))
        return env

    gym.make = make_timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    job = JOBS[parser.parse_args().job]
    numerics.restart_with_fixed_hash_order()
    with numerics.process_is_ours():
        numerics.activate("portable")
    import_libraries()
    install_timers()
    with tempfile.TemporaryDirectory() as folder:
        settings = {"seed": 0, "num_threads": 1, "mlflow": False, "runtime": "host"}
        zoo.train(job.algo, job.env, n_timesteps=job.steps, log_folder=folder, **settings)
    total = time.process_time()
    shares = (f"{part} {spent / total:.0%}" for part, spent in sorted(seconds.items()))
    print(f"{job.algo} {job.env}: {total:.1f} s of processor time;", ", ".join(shares))


if __name__ == "__main__":
    main()
