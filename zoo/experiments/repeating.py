"""Trains an agent's spec again, and says whether and where the result differs."""

from __future__ import annotations

import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path

import msgspec

from zoo.agent.changes import Change
from zoo.agent.gate import check_spec
from zoo.agent.identity.explain import provenance_changes
from zoo.agent.manifest import Manifest
from zoo.agent.provenance import Provenance
from zoo.agent.refs import FoundAgent, OpenedAgent, stored_code
from zoo.agent.trail import Divergence
from zoo.errors import BadInput
from zoo.jobs.handlers import training
from zoo.jobs.launcher import Launcher, files_read_by
from zoo.jobs.placement import Placement, describe_placement, place, place_run, restore_image
from zoo.runtime.numerics import choose_numerics
from zoo.spec.evaluation import deciding_evaluation
from zoo.spec.masking import masked_keys
from zoo.spec.options.declaration import option
from zoo.spec.options.loading import STEPS, CodeOptions, JobOptions, LoadOptions
from zoo.spec.run_spec import Reporting, RunSpec
from zoo.spec.workspace import Workspace

_WHO_WENT_FIRST = {
    "env": "The env went first: it answered the same actions differently.",
    "learner": "The learner went first: it had seen the same observations and rewards.",
    "unknown": "The run folder's full trail would tell whether the env or the learner went first.",
}

log = logging.getLogger("zoo")


@dataclass(frozen=True, kw_only=True)
class RepeatOptions(JobOptions, CodeOptions, LoadOptions):
    """How much to compare"""

    steps: int | None = option(None, "compare only the first steps", between=STEPS)


class Reproduction(msgspec.Struct, frozen=True, kw_only=True):
    reproduced: bool
    digest: str | None = None
    """Of the new agent. None if training ended early: at `steps`, or soon after a difference."""
    recorded_digest: str = ""
    first_difference: Divergence | None = None
    equal_through: int | None = None
    """The last step at which the two runs' state hashes were found equal."""
    differences: list[Change] = []
    """In versions and runtime, between the recorded run and this one."""
    runs: list[Reproduction] = []
    """One for each run of a bundle or a folder. With several, only `reproduced` is set beside."""
    run: str | None = None
    error: str | None = None
    """With `run`, for an item of `runs`: why it could not be trained."""

    def verdict(self) -> str:
        if self.error:
            return f"Not reproduced. {self.error}"
        equal, divergence = self.equal_through, self.first_difference
        if self.reproduced and self.digest:
            return f"Reproduced: the digest is {self.digest} again."
        if self.reproduced:
            return f"Reproduced so far: the state hashes are equal through step {equal:,}."
        if divergence:
            equal = divergence.last_equal_step
            before = "" if equal is None else f", and step {equal:,} was still equal"
            who = _WHO_WENT_FIRST[divergence.source]
            return f"Not reproduced. Step {divergence.step:,} differs{before}. {who}"
        if equal is None:
            return "Not reproduced. The agent has no trail of state hashes to tell where."
        return f"Not reproduced. The runs diverge after step {equal:,}, their last hash."


def repeat_agent(
    workspace: Workspace,
    found: OpenedAgent,
    options: RepeatOptions,
    *,
    seconds: float | None = None,
    as_today: bool = False,
    one_of_many: bool = False,
) -> Reproduction:
    """`as_today` takes today's image instead of the recorded one. `seconds` limits the training."""
    steps, image = options.steps, options.image
    manifest = found.manifest
    if manifest.origin:
        raise BadInput(
            f"{found.folder} was imported: another tool trained it, so its bits cannot be made "
            "again here. `zoo train` trains a new agent, and `zoo eval` scores this one."
        )
    spec = check_spec(found.folder, found.unmasked_spec() or manifest.spec, options)
    for key in masked_keys(msgspec.to_builtins(spec)):
        raise BadInput(
            f"The agent's {key} holds a credential, which is not stored with it. Reproduce it from "
            "its run folder, which has the value."
        )
    if not manifest.exact:
        log.warning("This agent's run was resumed inexactly, so expect a difference.")
    if as_today:
        placement = place(options.runtime, spec.device, image)
    else:
        placement = place_run(workspace, manifest, found.run, spec.device, options)
    if placement.runtime != "host" and image is None and not as_today:
        image = restore_image(workspace, manifest.runtime, found.run, options.trust)
        placement = Placement(placement.runtime, placement.device, image)
    described = describe_placement(placement, workspace)
    if described.image != manifest.runtime.image and not as_today:
        log.warning(
            "Trying %s in place of the recorded %s.", described.image, manifest.runtime.image
        )
    is_partial = steps is not None and steps < manifest.timesteps
    parent, run = _parent_of(found, spec), found.run.path if found.run else None
    with tempfile.TemporaryDirectory(prefix="zoo-") as scratch:
        job = training.RepeatJob(
            spec=_unwatched(spec),
            runtime=described,
            gate=options.gate_for(spec),
            stored_code=stored_code(found.run, manifest.runtime, options),
            recorded_runtime=manifest.runtime,
            required_versions=manifest.versions if options.strict else {},
            folder=scratch,
            parent=str(parent) if parent else None,
            until=steps if is_partial else None if manifest.kind == "final" else manifest.timesteps,
            recorded_run=str(run) if run else None,
            recorded_sample=manifest.trail,
            seconds=seconds,
        )
        numerics = choose_numerics(spec.numerics, spec.device)
        inputs = [*files_read_by(spec, workspace, manifest.runtime), *filter(None, [parent, run])]
        # Python keeps a module once it is imported, and the next agent may need another version.
        isolated = one_of_many and bool(manifest.runtime.files or manifest.runtime.user_code)
        launcher = Launcher(
            workspace, placement, numerics, inputs, [Path(scratch)], options.progress, isolated
        )
        outcome = launcher.run(training.repeat, job)
    return _verdict(manifest, outcome, is_partial or bool(seconds and not outcome.digest))


def _unwatched(spec: RunSpec) -> RunSpec:
    """Without the saves and evaluations that change nothing."""
    settings = {"eval_freq": 0, "resume_interval": 1e9} | deciding_evaluation(spec)
    return msgspec.structs.replace(spec, reporting=msgspec.convert(settings, Reporting))


def _verdict(manifest: Manifest, outcome: training.Repeated, is_partial: bool) -> Reproduction:
    divergence = outcome.divergence
    if is_partial:
        reproduced = divergence is None and outcome.equal_through is not None
    else:
        reproduced = outcome.digest == manifest.digest
    recorded = Provenance(versions=manifest.versions, runtime=manifest.runtime)
    return Reproduction(
        reproduced=reproduced,
        digest=None if is_partial else outcome.digest,
        recorded_digest=manifest.digest,
        first_difference=divergence,
        equal_through=outcome.equal_through,
        differences=provenance_changes(recorded, outcome.provenance),
    )


def _parent_of(found: FoundAgent, spec: RunSpec) -> Path | None:
    if spec.parent is None:
        return None
    folder = found.run.parent if found.run else Path(spec.parent.path)
    if not folder.is_dir():
        raise BadInput(
            f"This agent was fine-tuned from {spec.parent.digest}, which is no longer at {folder}. "
            "Put it back, or reproduce from the run folder, which has a copy."
        )
    return folder
