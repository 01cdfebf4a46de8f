"""`zoo pull`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from zoo.errors import BadInput
from zoo.registry.index import Index
from zoo.registry.pull_from import pull_from
from zoo.registry.pulling import choose, pull_versions
from zoo.spec.options.declaration import Options, option
from zoo.spec.options.keywords import takes_many
from zoo.spec.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class PullOptions(Options):
    """What to bring"""

    refs: Sequence[str] = option(
        (),
        "algo/env[@ALIAS|@VERSION] (default: the latest of each)",
        metavar="REF",
        words="positional",
    )
    source: str | None = option(
        None, "another workspace, whose agents join this registry", "--from", metavar="GIT_URL"
    )
    rev: str | None = option(None, "its branch, tag or full commit id (default: its main branch)")
    remote: str | None = option(None, "a DVC remote (default: DVC's default)", "-r", metavar="NAME")


class Pulled(msgspec.Struct, frozen=True):
    name: str
    version: int
    digest: str
    agent: Path


@takes_many("refs", PullOptions)
def pull(options: PullOptions, workspace: Workspace) -> list[Pulled]:
    """Bring agents of the registry to this machine, and replace damaged copies.

    Example:
        >>> [pulled.agent for pulled in zoo.pull("ppo/CartPole-v1")]
    """
    if options.source is not None:
        chosen = pull_from(workspace, options.source, options.rev, options.remote, options.refs)
    elif options.rev is not None:
        raise BadInput("--rev goes with --from. Here, `git checkout` an older commit and pull.")
    else:
        chosen = choose(Index(workspace), options.refs)
    folders = pull_versions(workspace, chosen, options.remote if options.source is None else None)
    return [
        Pulled(entry.name, version.number, version.digest, folder)
        for (entry, version), folder in zip(chosen, folders, strict=True)
    ]
