"""`zoo diff`: what differs between two agents or runs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import msgspec

from zoo.agent.changes import Change, changes
from zoo.agent.manifest import read_manifest
from zoo.agent.refs import find_run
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
    """The differences in digest, spec, versions and runtime. It loads neither side.

    Example:
        >>> for change in zoo.diff("runs/ppo/CartPole-v1_1", "ppo/CartPole-v1@latest"):
        ...     print(change.key, change.a, change.b)
    """
    return changes(_facts(workspace, options.a, options), _facts(workspace, options.b, options))


def _facts(workspace: Workspace, ref: Ref, options: LoadOptions) -> dict[str, Any]:
    made: Any
    try:
        made = read_manifest(locate(workspace, ref, options).folder)
        digest, spec = made.digest, made.spec
    except BadInput:  # an unfinished run has no agent yet
        run = find_run(workspace, ref)
        digest, spec, made = None, run.spec(), run.provenance()
    facts = {"digest": digest, "spec": spec, "versions": made.versions, "runtime": made.runtime}
    return mask(msgspec.json.decode(msgspec.json.encode(facts)))
