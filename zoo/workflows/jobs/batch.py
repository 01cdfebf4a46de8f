"""The jobs of a sweep and of a study."""

from __future__ import annotations

import inspect
import logging
import warnings
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any

from zoo.agent.run_folder import RunFolder, RunIsHeld
from zoo.spec.config import find_entry, is_python_config
from zoo.spec.hyperparams import parsed
from zoo.spec.resolve import resolve, runnable_env
from zoo.workflows.jobs import training
from zoo.workflows.jobs.events import Advanced, Emit, Evaluated, Event, Started

log = logging.getLogger("zoo")


def train(order: training.TrainOrder, emit: Emit) -> dict[str, Any]:
    """Finish a spec's run, and report each of its evaluations, those of before a stop included."""
    watcher = _Watcher(emit)
    warnings.filterwarnings("ignore", "You have specified a mini-batch size")
    try:
        while True:
            try:
                return training.train(order, watcher.see) | {"skipped": not watcher.has_trained}
            except RunIsHeld as held:  # as by a worker that has lost its launcher, and is saving
                _wait_for(held.run)
    finally:
        watcher.report_evaluations()


def describe(order: training.TrainOrder, emit: Emit) -> dict[str, Any]:
    """The values that a request trains with, once its env and its model have been built."""
    from zoo.engine.envs.registry import is_registered_by, register
    from zoo.engine.models import stock_class
    from zoo.engine.training.learner import build_learner

    request, packages = order.request, list(order.request.gym_packages)
    config = request.conf_file
    if config and is_python_config(config) and is_registered_by(config, request.env):
        packages.append(config)
    family = register(runnable_env(request.env), packages)
    with build_learner(resolve(request, family)[0]) as learner:
        spec = learner.spec
    entry = find_entry(request.algo, request.env, request.conf_file, family)
    given = entry.values | request.hyperparams | {"n_timesteps": spec.n_timesteps}
    values = {key: parsed(value, key) for key, value in given.items()}
    if request.env_kwargs is not None:
        values["env_kwargs"] = request.env_kwargs
    arguments = inspect.signature(stock_class(spec.algo)).parameters.values()
    defaults = {a.name: a.default for a in arguments if type(a.default) in (int, float)}
    return {"values": values, "defaults": defaults, "gym_packages": packages}


def _wait_for(run: RunFolder) -> None:
    log.warning("Waiting for the process that trains %s.", run.path)
    while True:
        with suppress(RunIsHeld), run.held():
            return


class _Watcher:
    def __init__(self, emit: Emit) -> None:
        self.has_trained = False
        self._emit = emit
        self._evaluations: Path | None = None
        self._read_at = self._reported = 0

    def see(self, event: Event) -> None:
        if isinstance(event, Started):
            self._evaluations = RunFolder(Path(event.run)).evaluations
        elif isinstance(event, Advanced):
            self.has_trained = True
            self.report_evaluations()
        self._emit(event)

    def report_evaluations(self) -> None:
        import numpy as np

        path = self._evaluations
        if path is None or not path.exists() or path.stat().st_size == self._read_at:
            return
        self._read_at = path.stat().st_size
        with np.load(path) as arrays:
            rows = arrays["results"][self._reported :].tolist()
        for rewards in rows:
            self._reported += 1
            self._emit(Evaluated(self._reported, fmean(rewards)))
