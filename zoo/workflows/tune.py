"""`zoo tune`."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Mapping
from typing import Any

import msgspec

from zoo.agent.refs import Ref
from zoo.errors import BadInput
from zoo.spec.algorithms import DEFAULT_ALGORITHM
from zoo.spec.resolve import TrainRequest, within
from zoo.workflows.jobs import batch
from zoo.workflows.parallel.calls import Call, Chore
from zoo.workflows.parallel.options import converted, make_request, runs_own_code, split_options
from zoo.workflows.parallel.site import Site, open_site
from zoo.workflows.tuning.results import TuneResult
from zoo.workflows.tuning.settings import Search, Settings
from zoo.workflows.tuning.space import build_space, nearest_params, read_changes
from zoo.workflows.tuning.storage import open_storage
from zoo.workflows.tuning.stored import Places, report_study

MAX_TRIALS = 100_000
MAX_SEEDS = MAX_BEST = 100
MAX_EVALUATIONS = 1000
_STEPS_PER_EVALUATION = 100_000
_LEAST_EVALUATIONS = 4

log = logging.getLogger("zoo")


def tune(
    algo: str | None = None,
    env: str | None = None,
    *,
    n_trials: int = 500,
    seed: int = 0,
    n_seeds: int = 1,
    n_best: int = 3,
    n_final_seeds: int = 5,
    search_space: Ref | Mapping[str, Any] | None = None,
    sampler: str = "tpe",
    pruner: str = "median",
    n_startup_trials: int = 10,
    n_evaluations: int | None = None,
    storage: Ref | None = None,
    study_name: str | None = None,
    log_folder: Ref | None = None,
    optimization_log_path: Ref | None = None,
    plots: bool = True,
    report: bool = False,
    n_jobs: int = 1,
    **options: Any,
) -> TuneResult:
    """Search for hyperparameters, or go on with a study. The arguments are the flags of `zoo tune`.

    `options` are `executor` and the arguments of `train`.
    """
    how, given = split_options("tune", options)
    address = None if storage is None else os.fspath(storage)
    places = Places(study_name, address, log_folder, optimization_log_path)
    within(n_best, "--n-best", 1, MAX_BEST)
    if report:
        tuned = make_request(algo, env, given, how) if algo and env else None
        return report_study(places, n_best, tuned, plots=plots, mlflow=how.mlflow)
    within(n_trials, "--n-trials", 1, MAX_TRIALS)
    within(n_final_seeds, "--n-final-seeds", 0, MAX_SEEDS)
    if n_evaluations is not None:
        within(n_evaluations, "--n-evaluations", 1, MAX_EVALUATIONS)
    choices = {
        "sampler": "tpe" if sampler == "auto" else sampler,
        "pruner": pruner,
        "seed": within(max(seed, 0), "--seed", 0, 2**31 - 1),
        "n_seeds": within(n_seeds, "--n-seeds", 1, MAX_SEEDS),
        "n_startup_trials": within(n_startup_trials, "--n-startup-trials", 0, MAX_TRIALS),
    }
    search = converted(choices, Search, "tune")
    request = make_request(algo or DEFAULT_ALGORITHM, env or "CartPole-v1", given, how)
    changes = read_changes(request.algo, search_space)
    most_runs = max(n_trials, (n_best + 1) * n_final_seeds)
    with open_site(how, [request], places.root, n_jobs=n_jobs, at_most=most_runs) as site:
        # Optuna loads while the workers load torch.
        from zoo.workflows.tuning.ledger import Ledger
        from zoo.workflows.tuning.outputs import write_outputs
        from zoo.workflows.tuning.searching import Searcher
        from zoo.workflows.tuning.tracking import StudyTracker

        found = site.pool.result_of(_described(site, request, places))
        values = found["values"]
        request = msgspec.structs.replace(request, gym_packages=tuple(found["gym_packages"]))
        asked = request.reporting.eval_freq if "eval_freq" in given else None
        eval_freq = _eval_freq(values["n_timesteps"], n_evaluations, asked)
        space = build_space(request, values, *changes)
        settings = _settings(site, request, search, values=values, space=space, eval_freq=eval_freq)
        name = study_name or settings.default_name()
        folder, agent = places.folder(name), request.parent and request.parent.path
        with open_storage(places.address(name), create=True) as opened:
            ledger = Ledger.begin(opened, name, settings, agent or None)
            stored = ledger.record()
            assert stored
            record = msgspec.structs.replace(stored, settings=settings)  # with no value masked
            log.info("The study %s in %s searches %s.", name, opened.address, ", ".join(space))
            tracker = StudyTracker(site.follower, record, name)
            searcher = Searcher(site, ledger, tracker, settings, request, folder)
            with tracker.running():
                searcher.run_trials(n_trials, nearest_params(space, found["defaults"] | values))
                with opened.locks.held(f"{name}/finals"):
                    if n_final_seeds:
                        searcher.run_finals(n_best, n_final_seeds)
                    result = write_outputs(ledger, record, folder, n_best, plots=plots)
            tracker.study("FINISHED", result)
    result.mlflow_run_id = site.follower.ids.get(record.id)
    return result


def _described(site: Site, request: TrainRequest, places: Places) -> Chore[dict[str, Any]]:
    order = site.order(request, places.root)
    return (yield Call(batch.describe, order, "the config", runs_own_code(request)))


def _eval_freq(n_timesteps: int, n_evaluations: int | None, eval_freq: int | None) -> int:
    if n_evaluations is None and eval_freq is not None:
        if eval_freq > 0 and n_timesteps / eval_freq > MAX_EVALUATIONS:
            raise BadInput(
                f"--eval-freq {eval_freq} is over the limit of {MAX_EVALUATIONS:,} evaluations "
                "in a run. Raise it."
            )
        return eval_freq if eval_freq > 0 else n_timesteps
    if eval_freq is not None:
        log.warning("--n-evaluations is given, so --eval-freq is not used.")
    usual = min(max(n_timesteps // _STEPS_PER_EVALUATION, _LEAST_EVALUATIONS), MAX_EVALUATIONS)
    return math.ceil(n_timesteps / (n_evaluations or usual))


def _settings(site: Site, request: TrainRequest, search: Search, **found: Any) -> Settings:
    asked = ("algo", "env", "gym_packages", "vec_env", "engine", "threads")
    return Settings(
        **msgspec.structs.asdict(search),
        **{name: getattr(request, name) for name in asked},
        **found,
        eval_episodes=request.reporting.eval_episodes,
        eval_env_kwargs=request.reporting.eval_env_kwargs,
        parent=request.parent.digest if request.parent else None,
        numerics=site.numerics,
        device=site.device,
    )
