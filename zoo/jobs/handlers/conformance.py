"""The job of `zoo doctor --algo`."""

from __future__ import annotations

import logging
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from zoo.agent import versions
from zoo.agent.provenance import Provenance, Runtime
from zoo.engine.fast.startup import import_libraries
from zoo.errors import BadInput
from zoo.jobs.messages import Emit
from zoo.spec.algorithms import Algorithm
from zoo.spec.own_algorithms import find_algorithm
from zoo.spec.resolve import TrainRequest, resolve, runnable_env
from zoo.spec.run_spec import RunSpec

STEPS = 600

_ENVS = ("CartPole-v1", "Pendulum-v1")
_MASKED_ENV = "Taxi-v4"
# Small enough for a short run to update often, and to wrap its replay buffer.
_ON_POLICY = {"n_envs": 2, "n_steps": 32, "batch_size": 32, "n_epochs": 2}
_OFF_POLICY = {
    **{"learning_starts": 64, "buffer_size": 256, "batch_size": 32},
    **{"train_freq": 8, "gradient_steps": 2},
}
_GRADIENT_FREE = {"n_delta": 2, "n_top": 2}
_LONGEST_TARGET_INTERVAL = 50

log = logging.getLogger("zoo")


class CheckJob(msgspec.Struct, frozen=True, kw_only=True):
    request: TrainRequest
    """Its env is empty where the check may choose one."""
    runtime: Runtime


def check_algorithm(job: CheckJob, emit: Emit) -> dict[str, Any]:
    import_libraries()
    from zoo.engine.training import conformance

    record = find_algorithm(job.request.algo)
    spec = _first_that_builds(job.request, record)
    log.info("Checking %s in runs of %s steps on %s.", spec.algo, spec.n_timesteps, spec.env)
    provenance = Provenance(versions=versions.installed_versions(), runtime=job.runtime)
    with tempfile.TemporaryDirectory(prefix="zoo-doctor-") as folder:
        problems = conformance.check_algorithm(spec, provenance, Path(folder))
    return {
        "algo": spec.algo,
        "env": spec.env,
        "passed": not any(problems.values()),
        **{name: problem is None for name, problem in problems.items()},
        "problems": {name: problem for name, problem in problems.items() if problem},
    }


def _first_that_builds(request: TrainRequest, record: Algorithm) -> RunSpec:
    from zoo.engine.masks import takes_masks
    from zoo.engine.models import stock_class
    from zoo.engine.training.learner import build_learner

    if request.env:
        return _short_spec(request, record)
    if takes_masks(stock_class(record.name)):
        masked = {"env_wrapper": "zoo.wrappers.MasksFromInfo"} | request.hyperparams
        request = msgspec.structs.replace(request, env=_MASKED_ENV, hyperparams=masked)
        return _short_spec(request, record)
    errors = []
    for env in _ENVS:
        spec = _short_spec(msgspec.structs.replace(request, env=env), record)
        try:
            with build_learner(spec):
                return spec
        except Exception as error:  # the user's constructor may refuse the spaces in any way
            errors.append(error)
    if not all(isinstance(error, BadInput | AssertionError) for error in errors):
        raise next(error for error in errors if not isinstance(error, BadInput | AssertionError))
    reasons = " ".join(
        f"On {env}: {str(e).rstrip('.')}." for env, e in zip(_ENVS, errors, strict=True)
    )
    raise BadInput(
        f"{record.name} runs on neither of the usual envs; name one with --env. {reasons}"
    )


def _short_spec(request: TrainRequest, record: Algorithm) -> RunSpec:
    from zoo.engine.envs.registry import register, with_implied_packages

    request = with_implied_packages(request)
    family = register(runnable_env(request.env), request.gym_packages)
    small: dict[str, Any] = _OFF_POLICY if record.off_policy else _ON_POLICY
    small = _GRADIENT_FREE if record.gradient_free else small
    values = {key: value for key, value in small.items() if key in (*record.arguments, "n_envs")}
    steps = request.n_timesteps or STEPS * (10 if record.gradient_free else 1)
    short = msgspec.structs.replace(
        request, hyperparams=values | request.hyperparams, n_timesteps=steps
    )
    spec = resolve(short, family, record)[0]
    interval = spec.hyperparams.get("target_update_interval")
    if isinstance(interval, int) and "target_update_interval" not in request.hyperparams:
        shorter = {"target_update_interval": min(interval, _LONGEST_TARGET_INTERVAL)}
        spec = msgspec.structs.replace(spec, hyperparams=spec.hyperparams | shorter)
    return spec
