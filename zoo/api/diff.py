"""`zoo diff`: what differs between two agents or runs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import msgspec

from zoo.agent.changes import Change, changes
from zoo.agent.identity.explain import CODE, code_diff, provenance_changes
from zoo.agent.manifest import Manifest, read_manifest
from zoo.agent.provenance import Provenance
from zoo.agent.refs import OpenedAgent, find_run
from zoo.agent.run_folder import RunFolder
from zoo.errors import BadInput
from zoo.registry.opening import locate
from zoo.spec.masking import mask
from zoo.spec.options.declaration import Ref, required
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import LoadOptions
from zoo.spec.workspace import Workspace

_SIDE = "an agent folder, a run folder or algo/env"


@dataclass(frozen=True)
class DiffOptions(LoadOptions):
    """Which agents"""

    a: Ref = required(_SIDE, words="positional")
    b: Ref = required(_SIDE, words="positional")


@takes(DiffOptions)
def diff(options: DiffOptions, workspace: Workspace) -> list[Change]:
    """The differences in digest, spec, your own files, versions and runtime. It loads neither side.

    Example:
        >>> for change in zoo.diff("runs/ppo/CartPole-v1_1", "ppo/CartPole-v1@latest"):
        ...     print(change.key, change.a, change.b)
    """
    (facts_a, made_a, run_a), (facts_b, made_b, run_b) = (
        _side(workspace, ref, options) for ref in (options.a, options.b)
    )
    others = [
        msgspec.structs.replace(each, patch=code_diff(each, run_a, run_b))
        if each.key.startswith(CODE)
        else each
        for each in provenance_changes(made_a, made_b)
    ]
    return [*changes(facts_a, facts_b), *others]


def _side(
    workspace: Workspace, ref: Ref, options: LoadOptions
) -> tuple[dict[str, Any], Provenance | Manifest, RunFolder | None]:
    made: Provenance | Manifest
    try:
        found = locate(workspace, ref, options)
        made = read_manifest(found.folder)
        agent = OpenedAgent(found.folder, found.run, made)
        digest, spec, run = made.digest, agent.unmasked_spec() or made.spec, found.run
    except BadInput:  # an unfinished run has no agent yet
        run = find_run(workspace, ref)
        digest, spec, made = None, run.spec(), run.provenance()
    facts = msgspec.json.decode(msgspec.json.encode({"digest": digest, "spec": spec}))
    return mask(facts), made, run
