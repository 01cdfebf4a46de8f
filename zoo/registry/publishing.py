"""Adding a version: DVC stores the bytes, and the index and MLflow describe them."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from zoo.agent.gate import check_files
from zoo.agent.manifest import MANIFEST, Manifest, read_manifest
from zoo.agent.refs import FoundAgent, OpenedAgent
from zoo.errors import BadInput, GateRefused, RunFailed, ZooError
from zoo.registry.cards import card, write_card
from zoo.registry.index import Entry, Index, RecordedScore, Version, check_fits
from zoo.registry.mlflow_models import RegisteredModel
from zoo.registry.pulling import whole_contents
from zoo.spec.workspace import Workspace
from zoo.storage import objects
from zoo.storage.dvc import run_dvc
from zoo.storage.objects import Contents
from zoo.storage.remotes import DvcConfig
from zoo.tracking.artifacts import without_secrets
from zoo.tracking.tracker import Tracker, client_settings

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from zoo.playing.scoring import Score

EPISODES = 20

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class SyncedModel:
    name: str
    version: int
    mlflow_version: int
    changed: bool


def require_registry(workspace: Workspace) -> None:
    if not (workspace.registry.is_dir() and (workspace.root / ".dvc").is_dir()):
        raise BadInput(f"{workspace.root} has no registry. `zoo init` makes it a workspace.")


def read_whole(folder: Path) -> tuple[Manifest, Contents]:
    """An agent's manifest, and the checked bytes of all its files, with any secret masked."""
    manifest = read_manifest(folder)
    return manifest, {**check_files(folder, manifest), MANIFEST: without_secrets(folder / MANIFEST)}


def scored_contents(agent: OpenedAgent) -> tuple[Manifest, Contents]:
    """As `read_whole`, after scoring: a run that is still training may have replaced the agent."""
    manifest, contents = read_whole(agent.folder)
    if manifest.digest != agent.manifest.digest:
        raise GateRefused(f"{agent.folder} changed while it was scored. Run the command again.")
    return manifest, contents


def manifest_of(contents: Contents) -> Manifest:
    with TemporaryDirectory(prefix="zoo-agent-") as scratch:
        objects.write_agent(Path(scratch, "agent"), contents)
        return read_whole(Path(scratch, "agent"))[0]


def recorded(score: Score) -> RecordedScore:
    return RecordedScore(**{key: getattr(score, key) for key in RecordedScore.__struct_fields__})


def training_seconds(found: FoundAgent) -> int | None:
    """From the start of the agent's run to its end, with any pause before a resume."""
    if found.run is None or found.folder != found.run.agent:
        return None
    status = found.run.status()
    return max(round(status.updated - status.started), 0)


def track(
    workspace: Workspace,
    entry: Entry,
    manifest: Manifest,
    contents: Contents,
    score: RecordedScore,
    run_id: str | None,
) -> Version:
    """Give an agent to DVC. It becomes a version only with `record`."""
    version = Version(
        number=entry.next_number,
        digest=manifest.digest,
        score=score,
        origin="publish",
        run_id=run_id,
        folder=f"registry/published/{entry.name}/{manifest.digest[:12]}",
        files=objects.describe(contents),
    )
    check_fits(version)
    # `dvc add` would keep a damaged object that the cache already has.
    objects.write_objects(DvcConfig.of(workspace.root).cache, contents)
    objects.write_agent(workspace.root / str(version.folder), contents)
    run_dvc(workspace.root, "add", "--no-relink", str(version.folder))
    return version


def record(index: Index, entry: Entry, version: Version, manifest: Manifest) -> None:
    """Make `version` the latest. The index is written last, since that is what counts."""
    others = [each for each in entry.versions if each.digest != version.digest]
    entry.versions = sorted([*others, version], key=lambda each: each.number)
    entry.latest = version.number
    write_card(index.workspace, entry, version, manifest)
    index.write(entry)


@contextmanager
def using_mlflow(tracker: Tracker) -> Iterator[MlflowClient]:
    """A client. Whatever fails in the block is reported without credentials."""
    with client_settings():
        client = tracker.reach()
        try:
            yield client
        except ZooError:
            raise
        except Exception as error:
            raise RunFailed(
                f"The registry at {tracker.address} failed: {tracker.explain(error)}. "
                "It is safe to run the command again."
            ) from None


def mirror_entry(tracker: Tracker, client: MlflowClient, entry: Entry) -> list[SyncedModel]:
    """Give MLflow the versions and aliases that it lacks."""
    model = RegisteredModel(tracker, client, entry)
    before = model.numbers()
    numbers, synced = dict(before), []
    for version in entry.versions:
        if version.digest not in numbers:
            try:
                contents = whole_contents(tracker.workspace, entry, version)
            except ZooError as error:
                if entry.is_in_use(version):
                    raise
                log.warning("%s It is left out of MLflow.", error)
                continue
            manifest = manifest_of(contents)
            numbers[version.digest] = model.add(version, manifest, contents)
            model.describe(numbers[version.digest], card(entry, version, manifest))
            if numbers[version.digest] != version.number:
                log.warning(
                    "%s is version %s in MLflow, which had given its number away.",
                    *(entry.label(version), numbers[version.digest]),
                )
        is_new = version.digest not in before
        synced.append(SyncedModel(entry.name, version.number, numbers[version.digest], is_new))
    holders = model.holders()
    for alias in entry.aliases:
        digest = entry.select(alias).digest
        if alias not in holders or (holders[alias] != digest and tracker.is_own):
            model.set_alias(alias, numbers[digest])
        elif holders[alias] != digest:  # a clone that lags must not undo a team's promotion
            log.warning(
                "MLflow has another %s@%s than this clone, and keeps it. `git pull`, or move it "
                "with `zoo promote`.",
                *(entry.name, alias),
            )
    return synced
