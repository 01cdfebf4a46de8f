"""`zoo reproduce`: train an agent's spec again, and say whether and where the result differs."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from pathlib import Path

import msgspec

from zoo.agent.bundle import is_from_bundle, refs_in_bundle
from zoo.agent.identity.copies import stored_files
from zoo.agent.identity.files import Locator
from zoo.agent.refs import OpenedAgent
from zoo.agent.run_folder import RunFolder, find_runs
from zoo.errors import BadInput, GateRefused, Interrupted, explain
from zoo.experiments.repeating import RepeatOptions, Reproduction, repeat_agent
from zoo.registry.opening import open_agent
from zoo.spec.options.declaration import Ref, absolute
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import AgentOptions
from zoo.spec.workspace import Workspace

log = logging.getLogger("zoo")


@dataclass(frozen=True, kw_only=True)
class ReproduceOptions(RepeatOptions, AgentOptions):
    """How much to compare"""


@takes(ReproduceOptions)
def reproduce(options: ReproduceOptions, workspace: Workspace) -> Reproduction:
    """Train again from the agent's spec, in its own image where that can be had, and compare.

    A bundle or a folder of runs gives one result for each, under `runs`.

    Example:
        >>> zoo.reproduce("ppo/CartPole-v1", steps=5000).reproduced
    """
    refs = refs_in_bundle(workspace, options.ref) or _runs_below(options.ref)
    if not refs:
        found = open_agent(workspace, options.ref, options, options.which)
        return repeat_agent(workspace, found, options)
    if not refs[1:]:
        only = repeat_agent(workspace, _opened(workspace, refs[0], options), options)
        return msgspec.structs.replace(only, runs=[msgspec.structs.replace(only, run=str(refs[0]))])
    # Every refusal of the gate comes before any training.
    agents: dict[Path, OpenedAgent | BadInput] = {}
    for ref in refs:
        try:
            agents[ref] = _opened(workspace, ref, options)
        except BadInput as error:
            agents[ref] = error
    runs = []
    for number, (ref, agent) in enumerate(agents.items(), 1):
        log.info("Reproducing %s (%s of %s).", ref, number, len(agents))
        runs.append(msgspec.structs.replace(_attempt(workspace, agent, options), run=str(ref)))
    return Reproduction(reproduced=all(run.reproduced for run in runs), runs=runs)


def _runs_below(ref: Ref) -> list[Path]:
    folder = absolute(ref)
    runs = [] if RunFolder(folder).exists() else find_runs(folder)
    return [Path(ref, run.path.relative_to(folder)) for run in runs]


def _opened(workspace: Workspace, ref: Path, options: ReproduceOptions) -> OpenedAgent:
    try:
        agent = open_agent(workspace, ref, options, options.which)
    except GateRefused as error:
        if "--trust" not in str(error) or options.recorded_code:
            raise
        raise GateRefused(f"{error}\n--recorded-code runs the copy stored with it.") from None
    if agent.run and not options.recorded_code:
        stored = stored_files(agent.run.code, agent.manifest.runtime.files or {})
        is_foreign, locator = is_from_bundle(workspace, agent.folder), Locator.of(workspace)
        if needed := [name for name in stored if is_foreign or not locator.path_of(name).exists()]:
            raise GateRefused(
                f"{ref} needs its stored copy of {', '.join(needed[:5])}. Read what is in "
                f"{agent.run.code}, and then pass --recorded-code to run it."
            )
    return agent


def _attempt(
    workspace: Workspace, agent: OpenedAgent | BadInput, options: ReproduceOptions
) -> Reproduction:
    if isinstance(agent, BadInput):
        return Reproduction(reproduced=False, error=str(agent))
    try:
        return repeat_agent(workspace, agent, options, one_of_many=True)
    except (Interrupted, GateRefused):
        raise
    except Exception as error:  # the user's env may raise anything, and other runs remain
        digest = agent.manifest.digest
        return Reproduction(reproduced=False, recorded_digest=digest, error=str(explain(error)))
