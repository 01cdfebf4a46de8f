"""`zoo publish`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import msgspec

from zoo.playing.scoring import playback
from zoo.registry import publishing
from zoo.registry.cards import card_path
from zoo.registry.entry import RecordedScore
from zoo.registry.index import Index, agent_name
from zoo.registry.mirroring import mirror_entry, using_mlflow
from zoo.registry.mlflow_models import RegisteredModel
from zoo.registry.opening import open_agent
from zoo.registry.run_logs import logs_of
from zoo.spec.options.declaration import option
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import EPISODES, AgentOptions, PlayOptions
from zoo.spec.workspace import Workspace
from zoo.tracking.mirror import Mirror
from zoo.tracking.mlflow_runs import checked_run_id
from zoo.tracking.tracker import Tracker


@dataclass(frozen=True, kw_only=True)
class PublishOptions(PlayOptions, AgentOptions):
    """The score"""

    episodes: int = option(publishing.EPISODES, "episodes to score it on", between=EPISODES)


class Published(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    """The registered model, as in `models:/NAME@champion`."""
    version: int
    ref: str
    digest: str
    score: RecordedScore
    card: Path
    is_new: bool


@takes(PublishOptions)
def publish(options: PublishOptions, workspace: Workspace) -> Published:
    """Score an agent on fixed seeds, and add it to DVC, the index and MLflow as a new version.

    After a failure it is safe to call again: each step skips what is already done.

    Example:
        >>> zoo.publish("runs/ppo/CartPole-v1_1").ref
    """
    publishing.require_registry(workspace)
    found = open_agent(workspace, options.ref, options, options.which)
    manifest = found.manifest
    index, tracker = Index(workspace), Tracker.of(workspace)
    name = agent_name(manifest.spec.algo, manifest.spec.env)
    if known := index.read(name).with_digest(manifest.digest):
        score = known.score
    else:
        played = playback(workspace, found, options, episodes=options.episodes).play()
        score = publishing.recorded(played)
    manifest, contents = publishing.scored_contents(found)
    with using_mlflow(tracker) as client:
        if found.run:
            Mirror(tracker, client, found.run).update()
        with index.locked():
            model = RegisteredModel(tracker, client, entry := index.read(name))
            mirror_entry(model)
            version = entry.with_digest(manifest.digest)
            is_new = version is None
            if version is None:
                logs, run_id = logs_of(found.run), checked_run_id(found.run) if found.run else None
                version = publishing.track(
                    workspace, entry, manifest, contents, logs, score, run_id
                )
                version.seconds = publishing.training_seconds(found)
                number = model.numbers().get(version.digest) or model.add(version, contents)
                # MLflow gives the number, so that clones which share it never give one twice.
                if all(number != each.number for each in entry.versions):
                    version.number = number
                model.complete(version)
                publishing.record(index, entry, version, manifest)
    return Published(
        name=model.name,
        version=version.number,
        ref=entry.label(version),
        digest=version.digest,
        score=version.score,
        card=card_path(workspace, entry, version),
        is_new=is_new,
    )
