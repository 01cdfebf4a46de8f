"""The follower's thread that copies one run to Weights & Biases."""

from __future__ import annotations

import importlib.util
import itertools
import os
import threading
from operator import attrgetter
from pathlib import Path
from queue import SimpleQueue

import msgspec

from zoo.agent.manifest import read_manifest
from zoo.agent.run_folder import RunFolder
from zoo.errors import BadInput
from zoo.spec.masking import mask, mask_text
from zoo.tracking.labels import run_name
from zoo.tracking.metrics_tail import MetricsTail
from zoo.tracking.notes import Note, Outcome, WandbSettings

_POLL_SECONDS = 2.0
_MAX_WAIT_SECONDS = 300.0


def require_wandb() -> None:
    if importlib.util.find_spec("wandb") is None:
        raise BadInput("--track needs Weights & Biases. Install the extra sb3-zoo[wandb].")


class WandbDelivery(threading.Thread):
    def __init__(self, settings: WandbSettings, outcome: Outcome) -> None:
        super().__init__(daemon=True)
        importlib.import_module("wandb")  # here, so that it does not race MLflow's imports
        self.notes: SimpleQueue[Note] = SimpleQueue()
        self._settings, self._outcome, self._ended = settings, outcome, threading.Event()
        outcome.wandb_problem = "it did not answer in time"

    def finish(self) -> None:
        self._ended.set()
        self.join(_MAX_WAIT_SECONDS)

    def run(self) -> None:
        try:
            _mirror(RunFolder(Path(self.notes.get().key)), self._settings, self._ended)
            self._outcome.wandb_problem = None
        except Exception as error:
            key = os.environ.get("WANDB_API_KEY", "")
            self._outcome.wandb_problem = mask_text(str(error), [key]).rstrip(".")


def _mirror(run: RunFolder, settings: WandbSettings, ended: threading.Event) -> None:
    import wandb

    spec = run.spec()
    Path(settings.folder).mkdir(parents=True, exist_ok=True)
    mirrored = wandb.init(
        project=settings.project,
        entity=settings.entity,
        group=settings.group,
        tags=settings.tags,
        id=run.status().run_id,  # so that `train --resume` continues the same W&B run
        resume="allow",
        name=run_name(spec, run.path.name),
        config=mask(msgspec.to_builtins(spec) | msgspec.to_builtins(run.provenance())),
        dir=settings.folder,
        # All of these would describe this process, and not the one that trains.
        settings=wandb.Settings(
            console="off",
            disable_git=True,
            save_code=False,
            x_disable_meta=True,
            x_disable_stats=True,
            x_disable_machine_info=True,
            x_save_requirements=False,
        ),
    )
    tail, first_step, has_ended = MetricsTail(run.metrics, {}), mirrored.step, False
    while not has_ended:
        has_ended = ended.wait(_POLL_SECONDS)
        for step, points in itertools.groupby(tail.new_points(), attrgetter("step")):
            if step >= first_step:
                mirrored.log({"global_step": step, **{p.key: p.value for p in points}}, step=step)
    is_finished = run.status().state == "finished"
    if is_finished:
        mirrored.summary["digest"] = read_manifest(run.agent).digest
    mirrored.finish(exit_code=0 if is_finished else 1)
    wandb.teardown()
