"""Has a candidate for an alias play the same episodes as the versions that have held it."""

from __future__ import annotations

import logging
import math
from dataclasses import replace
from typing import Any

from zoo.agent.refs import OpenedAgent
from zoo.errors import RunFailed
from zoo.jobs.handlers import playing
from zoo.playing.scoring import playback
from zoo.registry.comparing import Comparison, Episodes, compare
from zoo.registry.entry import Entry, RecordedScore, Version
from zoo.registry.opening import open_agent
from zoo.registry.publishing import recorded
from zoo.registry.pulling import ensure_pulled
from zoo.spec.options.loading import PlayOptions
from zoo.spec.workspace import Workspace

log = logging.getLogger("zoo")


def rivals(entry: Entry, alias: str, holder: Version | None) -> dict[str, Version]:
    """By role: the holder, and the best of those before it unless the holder is the best."""
    if holder is None:
        return {}
    held = [(entry.with_digest(move.digest), move.score) for move in entry.holders(alias)]
    scores = {version.digest: score or version.score for version, score in held if version}
    scores.setdefault(holder.digest, holder.score)
    best = max(reversed(scores), key=lambda d: (scores[d].success_rate or 0, scores[d].mean_reward))
    found = {alias: holder}
    if best != holder.digest and (version := entry.with_digest(best)):
        found[f"best {alias} so far"] = version
    return found


def contest(
    workspace: Workspace,
    entry: Entry,
    candidate: Version,
    against: dict[str, Version],
    options: PlayOptions,
    episodes: int,
) -> tuple[RecordedScore | None, list[Comparison]]:
    """With no one to play against, one episode shows that the candidate runs."""
    against = {role: v for role, v in against.items() if v.digest != candidate.digest}
    ours, *theirs = (
        open_agent(workspace, ensure_pulled(workspace, entry, version), options)
        for version in (candidate, *against.values())
    )
    if not theirs:
        playback(workspace, ours, options, episodes=1).play()
        return None, []
    options = replace(options, env_kwargs=_common_arguments([*theirs, ours], options))
    played = _play(workspace, ours, entry.label(candidate), options, episodes)
    return played.score, [
        compare(played, _play(workspace, agent, entry.label(v), options, episodes), v.number, role)
        for (role, v), agent in zip(against.items(), theirs, strict=True)
    ]


def _common_arguments(agents: list[OpenedAgent], options: PlayOptions) -> dict[str, Any]:
    """Where their envs' arguments differ, all play with those of the first that sets each."""
    trained, given = [agent.manifest.spec.env_kwargs for agent in agents], options.env_kwargs or {}
    merged = {key: value for kwargs in reversed(trained) for key, value in kwargs.items()}
    differing = {
        key: value
        for key, value in merged.items()
        if key not in given and any(key not in each or each[key] != value for each in trained)
    }
    if differing:
        log.warning(
            "These versions were trained with different env arguments. All play with %s; "
            "--env-kwargs sets others.",
            differing,
        )
    return {**differing, **given}


def _play(
    workspace: Workspace, agent: OpenedAgent, label: str, options: PlayOptions, episodes: int
) -> Episodes:
    planned = playback(workspace, agent, options, episodes=episodes)
    played = planned.launcher.run(playing.play, planned.job)
    if not all(map(math.isfinite, played.rewards)):
        raise RunFailed(f"{label} gets a reward that is not finite, so it cannot be compared.")
    score = recorded(planned.score(played))
    successes = [bool(episode.success) for episode in played.episodes]
    return Episodes(score, played.rewards, None if score.success_rate is None else successes)
