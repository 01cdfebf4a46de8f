"""Tries on a few short runs whether an algorithm repeats, resumes exactly, and saves and loads."""

from __future__ import annotations

import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from zoo.agent import trail
from zoo.agent.gate import GateOptions, check_agent
from zoo.agent.provenance import Provenance
from zoo.agent.run_folder import RunFolder, new_run
from zoo.engine.inference.agent import Agent
from zoo.engine.inference.evaluate import evaluation_envs
from zoo.engine.inference.loading import load_agent
from zoo.engine.masks import env_masks
from zoo.engine.resume.training_state import NotRestorable
from zoo.engine.training.learner import Learner, build_learner
from zoo.engine.training.loop import Controls, train
from zoo.engine.training.stop_request import StopRequest
from zoo.errors import GateRefused, Interrupted
from zoo.spec.evaluation import for_evaluation
from zoo.spec.names import own_names
from zoo.spec.run_spec import Reporting, RunSpec

_STOPS = (0.3, 0.6)
"""The shares of the run after which it is stopped."""
_STEPS_PLAYED = 200

Problems = dict[str, str | None]


@dataclass(frozen=True)
class _Finished:
    run: RunFolder
    digest: str


class _StopAt(StopRequest):
    """Asks to stop once the model has made `step` steps, as a signal would."""

    def __init__(self, learner: Learner, step: float) -> None:
        self._model, self._step = learner.agent.model, step

    @property
    def signal_number(self) -> int | None:  # type: ignore[override]
        return signal.SIGTERM if self._model.num_timesteps >= self._step else None


def check_algorithm(spec: RunSpec, provenance: Provenance, folder: Path) -> Problems:
    """For each check, what is wrong, or None."""

    def finished(reporting: Reporting, then: Callable[[Agent], object] = id) -> _Finished:
        with (
            build_learner(msgspec.structs.replace(spec, reporting=reporting)) as learner,
            new_run(folder, learner.spec, provenance) as run,
        ):
            digest = _train(learner, run, np.inf)
            then(learner.agent)
            return _Finished(run, digest)

    played: list[list[np.ndarray]] = []
    first = finished(Reporting(eval_freq=0), lambda agent: played.append(_actions(agent, spec)))
    problems: Problems = {"repeats": None, "ignores_evaluation": None, "resumes": None}
    if difference := _difference(first, finished(Reporting(eval_freq=0))):
        problems = dict.fromkeys(problems, "This cannot be tested until it repeats.")
        problems["repeats"] = (
            f"Two runs with one seed {difference}. Seed each generator from self.seed, and keep "
            "no state in the class, in a module or from the clock."
        )
    else:
        watched = Reporting(eval_freq=spec.n_timesteps // 3, eval_episodes=1)
        if difference := _difference(first, finished(watched)):
            problems["ignores_evaluation"] = (
                f"Runs with and without evaluation {difference}. Let predict change nothing that "
                "training uses."
            )
        problems["resumes"] = _resume_problem(first, provenance, folder)
    return problems | _loading_problems(first.run, spec, played[0])


def _train(learner: Learner, run: RunFolder, stop_at: float) -> str:
    return train(learner, run, Controls(_StopAt(learner, stop_at), lambda progress: None)).digest


def _resume_problem(unbroken: _Finished, provenance: Provenance, folder: Path) -> str | None:
    spec, digest, stops = unbroken.run.spec(), None, 0
    with new_run(folder, spec, provenance) as run:
        for share in (*_STOPS, np.inf):
            try:
                with build_learner(spec) as learner:
                    digest = _train(learner, run, share * spec.n_timesteps)
                break
            except Interrupted:
                stops += 1
            except NotRestorable as error:
                return str(error).partition(" Add --allow-inexact")[0]
    if not stops:
        return (
            "It could not be stopped. State is saved as collect_rollouts begins, so learn must "
            "call that. If its rollouts are long, raise -n."
        )
    assert digest
    difference = _difference(unbroken, _Finished(run, digest))
    return difference and (
        f"A stopped and an unbroken run {difference}. Keep all state in attributes of the model, "
        "and none in closures, globals or the variables of learn."
    )


def _difference(first: _Finished, second: _Finished) -> str | None:
    n_envs = first.run.spec().n_envs
    divergence, _ = trail.compare(first.run.read_trail(), second.run.read_trail(), n_envs)
    if divergence:
        return f"diverge at step {divergence.step:,}"
    return None if first.digest == second.digest else "end with different weights"


def _loading_problems(run: RunFolder, spec: RunSpec, actions: list[np.ndarray]) -> Problems:
    try:
        checked = check_agent(run.agent, GateOptions(trust=own_names(spec)))
        loaded = load_agent(checked, run.spec().device)
    except GateRefused as error:
        reason = str(error).removeprefix(str(run.agent)).partition(". ")[0]
        return {"loads": f"The agent{reason}.", "acts_the_same": "This needs an agent that loads."}
    is_same = all(map(np.allclose, actions, _actions(loaded, spec)))
    problem = (
        "The loaded agent takes other actions than the trained one. Make what predict uses in the "
        "constructor, and keep it in attributes of the model."
    )
    return {"loads": None, "acts_the_same": None if is_same else problem}


def _actions(agent: Agent, spec: RunSpec) -> list[np.ndarray]:
    actions = []
    with evaluation_envs(agent, for_evaluation(spec, n_envs=1)) as venv:
        venv.seed(spec.seed)
        observations, memory, starts = venv.reset(), None, np.ones(venv.num_envs, bool)
        for _ in range(_STEPS_PLAYED):
            masks = env_masks(venv) if agent.takes_masks else None
            action, memory = agent.act(observations, memory, starts, True, masks)
            observations, _, starts, _ = venv.step(action)
            actions.append(action)
    return actions
