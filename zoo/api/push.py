"""`zoo push`."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from zoo.errors import ZooError
from zoo.registry.index import Index
from zoo.registry.pointers import track_registry
from zoo.registry.pulling import choose, whole_contents, whole_logs
from zoo.spec.options.declaration import Options, option
from zoo.spec.options.keywords import takes_many
from zoo.spec.workspace import Workspace
from zoo.storage.remotes import DvcConfig
from zoo.storage.transfer import check_reachable, upload

log = logging.getLogger("zoo")


@dataclass(frozen=True, kw_only=True)
class PushOptions(Options):
    """What to send"""

    refs: Sequence[str] = option((), "versions (default: all)", metavar="REF", words="positional")
    remote: str | None = option(None, "a DVC remote (default: DVC's default)", "-r", metavar="NAME")
    repair: bool = option(False, "overwrite the objects that the remote already has")


class Pushed(msgspec.Struct, frozen=True):
    remote: str
    agents: list[str]
    """The versions that the remote now has."""


@takes_many("refs", PushOptions)
def push(options: PushOptions, workspace: Workspace) -> Pushed:
    """Send versions of the registry to a DVC remote.

    Example:
        >>> zoo.push("ppo/CartPole-v1@champion").agents
    """
    refs, target = options.refs, DvcConfig.of(workspace.root).remote(options.remote)
    chosen = choose(Index(workspace), refs)
    if not refs:
        chosen = [(entry, version) for entry, _ in chosen for version in entry.versions]
    check_reachable(target)
    track_registry(Index(workspace))
    agents, logs = {}, []
    for entry, version in chosen:
        try:
            agents[entry.label(version)] = whole_contents(workspace, entry, version)
        except ZooError as error:
            if refs or entry.is_in_use(version):
                raise
            log.warning("%s It is left out.", error)
            continue
        try:
            logs.append(whole_logs(workspace, entry, version))
        except ZooError as error:
            log.warning("%s It is sent without its run's logs.", error)
    upload(target, [*agents.values(), *filter(None, logs)], repair=options.repair)
    return Pushed(target.name, list(agents))
