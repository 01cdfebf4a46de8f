"""Adding a version: DVC stores the bytes, and the index and MLflow describe them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from zoo.agent.manifest import Manifest
from zoo.agent.refs import FoundAgent, OpenedAgent
from zoo.errors import BadInput, GateRefused
from zoo.registry import pointers
from zoo.registry.cards import write_card
from zoo.registry.entry import Entry, RecordedScore, Version
from zoo.registry.index import Index, check_fits
from zoo.registry.pulling import manifest_of, read_whole
from zoo.spec.workspace import Workspace
from zoo.storage import objects
from zoo.storage.objects import Contents

if TYPE_CHECKING:
    from zoo.playing.scoring import Score

__all__ = ["manifest_of", "read_whole"]

EPISODES = 20


def require_registry(workspace: Workspace) -> None:
    if not (workspace.registry.is_dir() and (workspace.root / ".dvc").is_dir()):
        raise BadInput(f"{workspace.root} has no registry. `zoo init` makes it a workspace.")


def scored_contents(agent: OpenedAgent) -> tuple[Manifest, Contents]:
    """As `read_whole`, after scoring: a run that is still training may have replaced the agent."""
    manifest, contents = read_whole(agent.folder)
    if manifest.digest != agent.manifest.digest:
        raise GateRefused(f"{agent.folder} changed while it was scored. Run the command again.")
    return manifest, contents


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
    logs: Contents,
    score: RecordedScore,
    run_id: str | None,
) -> Version:
    """Give an agent and its run's logs to DVC. It becomes a version only with `record`."""
    version = Version(
        number=entry.next_number,
        digest=manifest.digest,
        score=score,
        origin="publish",
        run_id=run_id,
        folder=None,
        files=objects.describe(contents),
        logs=objects.describe(logs),
    )
    version.folder = entry.own_folder(version)
    check_fits(entry.name, version)
    pointers.store(workspace, version.folder, contents)
    if logs:
        pointers.store(workspace, entry.logs_folder(version), logs)
    return version


def record(index: Index, entry: Entry, version: Version, manifest: Manifest) -> None:
    """Make `version` the latest. The index is written last, since that is what counts."""
    version.time = entry.latest.time if entry.latest else None
    is_new = version != entry.latest
    if is_new:
        entry.add(version)
    pointers.prepare_git(index.workspace)
    pointers.track_versions(index.workspace, entry)
    write_card(index.workspace, entry, version, manifest)
    if is_new:
        index.write(entry)
    pointers.track_registry(index)
