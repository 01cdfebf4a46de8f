"""`zoo promote`."""

from __future__ import annotations

import logging
from dataclasses import KW_ONLY, dataclass
from datetime import datetime

import msgspec

from zoo.errors import BadInput, GateRefused, RunFailed, ZooError
from zoo.playing.contest import contest, rivals
from zoo.registry.comparing import Comparison
from zoo.registry.entry import Entry, Move, RecordedScore, Version
from zoo.registry.index import Index, check_alias
from zoo.registry.mirroring import mirror_entry, using_mlflow
from zoo.registry.mlflow_models import RegisteredModel
from zoo.registry.opening import registry_ref
from zoo.registry.pointers import prepare_git, track_registry
from zoo.spec.options.declaration import option, required
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import EPISODES, PlayOptions
from zoo.spec.workspace import Workspace
from zoo.tracking.tracker import Tracker

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class PromoteOptions(PlayOptions):
    """Which version"""

    ref: str = required("algo/env[@VERSION|@ALIAS] (default: its latest)", words="positional")
    alias: str = option("champion", "the alias to move")
    _: KW_ONLY
    force: bool = option(False, "promote it even if the gate refuses it or it is clearly worse")
    rollback: bool = option(False, "move the alias back to the version that held it before")
    episodes: int = option(100, "episodes that each version plays", between=(2, EPISODES[1]))


class Holder(msgspec.Struct, frozen=True):
    version: int
    since: datetime | None
    """None for a promotion by release 0.1."""
    forced: bool
    rollback: bool


class Promoted(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    version: int
    ref: str
    alias: str
    previous: int | None
    score: RecordedScore
    """From the comparison or, without one, from the index."""
    comparisons: list[Comparison]
    history: list[Holder]
    """Every move of the alias, oldest first."""


@takes(PromoteOptions)
def promote(options: PromoteOptions, workspace: Workspace) -> Promoted:
    """Move an alias to a version that passes the gate and is not clearly worse than its holders.

    The version plays the same episodes as the holder, and as the best holder so far.

    Example:
        >>> zoo.promote("ppo/CartPole-v1@2", "champion").previous
    """
    ref, alias = registry_ref(workspace, options.ref), check_alias(options.alias)
    if options.rollback and "@" in ref:
        raise BadInput(f"--rollback chooses the version itself. Name {ref.partition('@')[0]}.")
    index, tracker = Index(workspace), Tracker.of(workspace)
    entry, version = index.find(ref)
    with using_mlflow(tracker) as client, index.locked():
        model = RegisteredModel(tracker, client, entry := index.read(entry.name))
        mirror_entry(model)
        holders = model.holders()
    version, holder = entry.with_digest(version.digest) or version, holders.get(alias)
    previous = entry.with_digest(holder)
    objections: list[ZooError] = []
    if alias in holders and previous is None:
        lacking = f"MLflow's {alias} is a version that this clone lacks. `git pull` first."
        objections.append(_unless_forced(RunFailed(lacking), options))
    if options.rollback:
        version = _holder_before(entry, alias, holder)
    against = {} if options.rollback else rivals(entry, alias, previous)
    score: RecordedScore | None = None
    comparisons: list[Comparison] = []
    try:
        score, comparisons = contest(workspace, entry, version, against, options, options.episodes)
    except (GateRefused, RunFailed) as refusal:
        objections.append(_unless_forced(refusal, options))
    if any(comparison.is_lost for comparison in comparisons):
        verdict = f"{entry.label(version)} scores {score}, which is clearly worse."
        lost = RunFailed("\n".join([verdict, *map(str, comparisons)]))
        objections.append(_unless_forced(lost, options))
    move = Move(
        alias=alias,
        digest=version.digest,
        score=score,
        forced=bool(objections),
        rollback=options.rollback,
    )
    with using_mlflow(tracker) as client, index.locked():
        entry = index.read(entry.name)
        _move(index, RegisteredModel(tracker, client, entry), move, holder)
    numbers = {each.digest: each.number for each in entry.versions}
    moves = (each for each in entry.moves if each.alias == alias)
    return Promoted(
        name=model.name,
        version=version.number,
        ref=entry.label(version),
        alias=alias,
        previous=previous.number if previous else None,
        score=score or version.score,
        comparisons=comparisons,
        history=[Holder(numbers[m.digest], m.time, m.forced, m.rollback) for m in moves],
    )


def _holder_before(entry: Entry, alias: str, holder: str | None) -> Version:
    held = [move.digest for move in entry.holders(alias)]
    if held and holder != held[-1]:
        raise RunFailed(
            f"MLflow's {alias} was moved after this clone's, so its holder before is unknown. "
            f"`git pull`, or name the version: `zoo promote {entry.name}@VERSION`."
        )
    if len(held) < 2 or (version := entry.with_digest(held[-2])) is None:
        raise BadInput(
            f"The index knows no earlier holder of {entry.name}@{alias}. Name the version: "
            f"`zoo promote {entry.name}@VERSION`."
        )
    return version


def _move(index: Index, model: RegisteredModel, move: Move, holder: str | None) -> None:
    entry, alias = model.entry, move.alias
    if model.holders().get(alias) != holder:
        raise RunFailed(f"Someone moved {entry.name}@{alias} meanwhile. Run the command again.")
    if move.digest not in model.numbers():
        raise RunFailed(f"That version of {entry.name} cannot be pulled, so it gets no alias.")
    known = entry.aliases.get(alias)
    if known and known.digest == holder == move.digest:
        return
    if holder and entry.with_digest(holder) and not (known and known.digest == holder):
        entry.add(Move(alias=alias, digest=holder))  # it was moved in MLflow, or by a teammate
    entry.add(move, after=model.moved_at(alias))
    model.set_alias(entry.aliases[alias])
    prepare_git(index.workspace)
    index.write(entry)
    track_registry(index)


def _unless_forced(objection: ZooError, options: PromoteOptions) -> ZooError:
    if not options.force:
        raise type(objection)(f"{objection} --force promotes it anyway.") from None
    log.warning("PROMOTED BY --force, although: %s", objection)
    return objection
