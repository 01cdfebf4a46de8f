"""Where SB3's logged values go, and how often."""

from __future__ import annotations

import sys
from pathlib import Path

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import HumanOutputFormat, KVWriter, Logger
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from zoo.agent.run_folder import RunFolder, folder_name
from zoo.engine.compat.sb3 import ResumingTensorBoard
from zoo.errors import BadInput
from zoo.spec.own_algorithms import find_algorithm
from zoo.spec.run_spec import RunSpec

_SILENT = -2


def make_logger(
    spec: RunSpec, run: RunFolder, metrics: KVWriter, *, step: int, print_tables: bool
) -> Logger:
    writers = [metrics]
    if spec.reporting.tensorboard_log:
        root = Path(spec.reporting.tensorboard_log)
        folder = root / folder_name(spec.env_asked) / f"{spec.algo}_{run.status().run_id[:8]}"
        try:
            writers.append(ResumingTensorBoard(folder, step + 1))
        except OSError as error:
            raise BadInput(f"Cannot write to {root}: {error.strerror}. Check -tb.") from None
    if print_tables:
        writers.append(HumanOutputFormat(sys.stderr))
    return Logger(str(run.path), writers)


def set_up_log_interval(spec: RunSpec, model: BaseAlgorithm) -> int | None:
    """The `log_interval` to pass to `learn`."""
    interval = spec.reporting.log_interval
    if interval <= _SILENT or interval == 0:
        return None
    if interval < 0:
        interval = find_algorithm(spec.algo).log_interval
    if not isinstance(model, OnPolicyAlgorithm):
        return interval
    dump_logs, steps_per_iteration = model.dump_logs, model.n_steps * model.n_envs

    # SB3 counts iterations in a local variable, which would start again after a resume.
    def dump_when_due(iteration: int = 0) -> None:
        iteration = model.num_timesteps // steps_per_iteration
        if iteration % interval == 0 or model.num_timesteps >= spec.n_timesteps:
            dump_logs(iteration)

    vars(model)["dump_logs"] = dump_when_due
    return 1
