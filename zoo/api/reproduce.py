"""`zoo reproduce`: train an agent's spec again, and say whether and where the result differs."""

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
from zoo.agent.refs import FoundAgent, stored_code
from zoo.agent.trail import Divergence
from zoo.errors import BadInput
from zoo.jobs.handlers import training
from zoo.jobs.launcher import Launcher, files_read_by
from zoo.jobs.placement import Placement, place, restore_image
from zoo.registry.opening import open_agent
from zoo.runtime.describe import describe_runtime
from zoo.runtime.numerics import choose_numerics
from zoo.spec.evaluation import deciding_evaluation
from zoo.spec.masking import masked_keys
from zoo.spec.options.declaration import option
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import STEPS, AgentOptions, CodeOptions, JobOptions
from zoo.spec.run_spec import Reporting, RunSpec
from zoo.spec.workspace import Workspace

log = logging.getLogger("zoo")


@dataclass(frozen=True, kw_only=True)
class ReproduceOptions(JobOptions, CodeOptions, AgentOptions):
    """How much to compare"""

    steps: int | None = option(None, "compare only the first steps", between=STEPS)


class Reproduction(msgspec.Struct, frozen=True, kw_only=True):
    reproduced: bool
    digest: str | None
    """Of the new agent. None if training ended early: at `steps`, or soon after a difference."""
    recorded_digest: str
    first_difference: Divergence | None
    equal_through: int | None
    """The last step at which the two runs' state hashes were found equal."""
    differences: list[Change]
    """In versions and runtime, between the recorded run and this one."""


@takes(ReproduceOptions)
def reproduce(options: ReproduceOptions, workspace: Workspace) -> Reproduction:
    """Train again from the agent's spec, in its own image where that can be had, and compare.

    Example:
        >>> zoo.reproduce("ppo/CartPole-v1", steps=5000).reproduced
    """
    ref, steps, image = options.ref, options.steps, options.image
    found = open_agent(workspace, ref, options, options.which)
    manifest = found.manifest
    if manifest.origin:
        raise BadInput(
            f"{ref} was imported: another tool trained it, so its bits cannot be made again here. "
            "`zoo train` trains a new agent, and `zoo eval` scores this one."
        )
    spec = check_spec(found.folder, found.unmasked_spec() or manifest.spec, options)
    for key in masked_keys(msgspec.to_builtins(spec)):
        raise BadInput(
            f"The agent's {key} holds a credential, which is not stored with it. Reproduce it from "
            "its run folder, which has the value."
        )
    if not manifest.exact:
        log.warning("This agent's run was resumed inexactly, so expect a difference.")
    placement = place(options.runtime, spec.device, image)
    if placement.runtime != "host" and image is None:
        image = restore_image(workspace, manifest.runtime, found.run, options.trust)
        placement = Placement(placement.runtime, placement.device, image)
    described = describe_runtime(placement.runtime, workspace, image=image)
    if described.image != manifest.runtime.image:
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
        )
        numerics = choose_numerics(spec.numerics, spec.device)
        inputs = [*files_read_by(spec, workspace, manifest.runtime), *filter(None, [parent, run])]
        launcher = Launcher(
            workspace, placement, numerics, inputs, [Path(scratch)], options.progress
        )
        outcome = launcher.run(training.repeat, job)
    return _verdict(manifest, outcome, is_partial)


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
