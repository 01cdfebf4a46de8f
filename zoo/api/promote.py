"""`zoo promote`."""

from __future__ import annotations

import logging
import math
from dataclasses import KW_ONLY, dataclass

import msgspec

from zoo.errors import GateRefused, RunFailed
from zoo.playing.scoring import playback
from zoo.registry.index import Entry, Index, RecordedScore, Version, check_alias
from zoo.registry.mlflow_models import RegisteredModel
from zoo.registry.opening import open_agent, registry_ref
from zoo.registry.publishing import mirror_entry, using_mlflow
from zoo.registry.pulling import ensure_pulled
from zoo.spec.options.declaration import option, required
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import PlayOptions
from zoo.spec.workspace import Workspace
from zoo.tracking.tracker import Tracker

_STANDARD_ERRORS = 2.0
_LEAST_SHARE = 0.02

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class PromoteOptions(PlayOptions):
    """Which version"""

    ref: str = required("algo/env[@VERSION|@ALIAS] (default: its latest)", words="positional")
    alias: str = option("champion", "the alias to move")
    _: KW_ONLY
    force: bool = option(False, "promote it even if the gate refuses it or it is clearly worse")


class Promoted(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    version: int
    ref: str
    alias: str
    previous: int | None


@takes(PromoteOptions)
def promote(options: PromoteOptions, workspace: Workspace) -> Promoted:
    """Move an alias to a version that passes the gate and is not clearly worse than its holder.

    Example:
        >>> zoo.promote("ppo/CartPole-v1@2", "champion").previous
    """
    ref, alias, force = options.ref, options.alias, options.force
    check_alias(alias)
    index, tracker = Index(workspace), Tracker.of(workspace)
    entry, version = index.find(registry_ref(ref))
    try:
        agent = open_agent(workspace, ensure_pulled(workspace, entry, version), options)
        playback(workspace, agent, options, episodes=1).play()
    except GateRefused as refusal:
        _refuse(GateRefused, str(refusal), force)
    with using_mlflow(tracker) as client, index.locked():
        entry = index.read(entry.name)
        mirror_entry(tracker, client, entry)
        model = RegisteredModel(tracker, client, entry)
        holders = model.holders()
        holder = entry.with_digest(holders.get(alias))
        if objection := _objection(entry, version, alias, holder, is_held=alias in holders):
            _refuse(RunFailed, objection, force)
        if version.digest not in (numbers := model.numbers()):
            raise RunFailed(f"{entry.label(version)} cannot be pulled, so it gets no alias.")
        model.set_alias(alias, numbers[version.digest])
        entry.aliases[alias] = version.number
        index.write(entry)
    return Promoted(
        name=entry.model_name,
        version=version.number,
        ref=entry.label(version),
        alias=alias,
        previous=holder.number if holder else None,
    )


def is_clearly_worse(score: RecordedScore, than: RecordedScore) -> bool:
    """By more than the episodes' spread explains, and by enough to matter."""
    error = math.hypot(*(s.std_reward / math.sqrt(max(s.episodes - 1, 1)) for s in (score, than)))
    margin = max(_STANDARD_ERRORS * error, _LEAST_SHARE * abs(than.mean_reward))
    return than.mean_reward - score.mean_reward > margin


def _objection(
    entry: Entry, version: Version, alias: str, holder: Version | None, *, is_held: bool
) -> str | None:
    if is_held and holder is None:
        return f"MLflow's {alias} is a version that this clone lacks. `git pull` to compare them."
    if holder and is_clearly_worse(version.score, holder.score):
        return (
            f"{entry.label(version)} scores {version.score}, clearly worse than the "
            f"{holder.score} of {alias}, version {holder.number}."
        )
    return None


def _refuse(kind: type[Exception], reason: str, force: bool) -> None:
    if not force:
        raise kind(f"{reason} --force promotes it anyway.") from None
    log.warning("PROMOTED BY --force, although: %s", reason)
