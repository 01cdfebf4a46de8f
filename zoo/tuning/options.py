"""The options of `zoo tune`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from zoo.spec.algorithms import DEFAULT_ALGORITHM
from zoo.spec.options.declaration import Options, Ref, option
from zoo.spec.options.training import DEFAULT_ENV, BatchOptions

MAX_EVALUATIONS = 1000


@dataclass(frozen=True, kw_only=True)
class StudyOptions(Options):
    """The study"""

    study_name: str | None = option(
        None, "the study (default: named after its settings, so that the same command continues it)"
    )
    storage: Ref | None = option(
        None, "a database URL, or a FILE.log journal (default: SQLite)", metavar="URL"
    )


@dataclass(frozen=True)
class TuneOptions(StudyOptions, BatchOptions):
    """The search"""

    algo: str | None = option(None, f"the algorithm (default: {DEFAULT_ALGORITHM})")
    env: str | None = option(None, f"the env's id (default: {DEFAULT_ENV})")
    _: KW_ONLY
    n_trials: int = option(
        500, "trials in the whole study, over all processes and restarts", between=(1, 100_000)
    )
    seed: int = option(0, "seed of the sampler and of each trial's first run")
    n_seeds: int = option(1, "runs that score each trial", between=(1, 100))
    n_best: int = option(3, "best trials to score again and write a config for", between=(1, 100))
    n_final_seeds: int = option(5, "unused seeds to score those on; 0 is off", between=(0, 100))
    search_space: Ref | Mapping[str, Any] | None = option(
        None, "a YAML file that changes the search space", metavar="FILE"
    )
    sampler: Literal["tpe", "random", "auto"] = option("tpe", "Optuna's sampler; auto is tpe")
    pruner: Literal["median", "halving", "none"] = option("median", "Optuna's pruner")
    n_startup_trials: int = option(
        10, "trials before the sampler learns and the pruner prunes", between=(0, 100_000)
    )
    n_evaluations: int | None = option(
        None,
        "evaluations in a run, instead of --eval-freq (default: one each 100k steps, at least 4)",
        between=(1, MAX_EVALUATIONS),
    )
    optimization_log_path: Ref | None = option(
        None, "the study's folder (default: runs/studies/NAME)", metavar="DIR"
    )
    plots: bool = option(True, "draw the study's figures", opposite="--no-optim-plots")
    report: bool = option(False, "only write the results of a stored study")
    n_jobs: int = option(1, "number of worker processes; -1 is one for each core or GPU")
