"""What a training job does before it builds its learner or writes to its run."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from zoo.agent.identity.observer import Observer, observing
from zoo.agent.run_folder import RunFolder, RunIsHeld
from zoo.engine.fast.startup import import_libraries
from zoo.errors import BadInput
from zoo.spec.masking import MASK, mask, masked_keys
from zoo.spec.resolve import TrainRequest, resolve, runnable_env
from zoo.spec.run_spec import RunSpec
from zoo.spec.workspace import Workspace

log = logging.getLogger("zoo")


@contextmanager
def observing_inputs(root: Path, tensorboard: str | None) -> Iterator[Observer]:
    import_libraries()
    from zoo.engine.fast.overrides import remember_libraries

    remember_libraries()
    outputs = [root, *map(Path, filter(None, [tensorboard]))]
    with observing(Workspace.find(), outputs) as observer:
        yield observer


def resolved_spec(asked: TrainRequest) -> RunSpec:
    from zoo.engine.envs.registry import register, with_implied_packages
    from zoo.engine.fast.overrides import patched_library

    request = with_implied_packages(asked)
    spec, notices = resolve(request, register(runnable_env(request.env), request.gym_packages))
    for notice in notices:
        log.warning("%s", notice)
    for key in masked_keys(msgspec.to_builtins(spec)):
        raise BadInput(f"{key} holds {MASK} in place of a credential. Give its true value.")
    for key in masked_keys(mask([spec.env_kwargs, spec.hyperparams])):
        log.info("%s is taken for a credential: it is masked, and not part of the identity.", key)
    if spec.engine == "auto" and (patch := patched_library()):
        log.info("Your code replaces %s, so the run uses stock SB3.", patch)
        return msgspec.structs.replace(spec, engine="sb3")
    return spec


@contextmanager
def held_when_free(run: RunFolder) -> Iterator[None]:
    """Another command may be training it, or an orphaned worker may still be saving."""
    with ExitStack() as stack:
        for attempt in itertools.count():
            with suppress(RunIsHeld):
                stack.enter_context(run.held())
                break
            if not attempt:
                log.warning("Waiting for the process that trains %s.", run.path)
        yield
