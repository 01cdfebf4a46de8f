"""`zoo pull --from`: agents of another workspace become versions in this one."""

from __future__ import annotations

from collections.abc import Sequence

from zoo.agent.manifest import Manifest
from zoo.errors import GateRefused
from zoo.registry.index import Entry, Index, Version, agent_name
from zoo.registry.publishing import manifest_of, record, require_registry, track
from zoo.registry.pulling import choose
from zoo.spec.masking import mask_text
from zoo.spec.workspace import Workspace
from zoo.storage.git_source import checked_out
from zoo.storage.objects import Contents
from zoo.storage.remotes import DvcConfig
from zoo.storage.transfer import fetch


def pull_from(
    workspace: Workspace, url: str, rev: str | None, remote: str | None, refs: Sequence[str]
) -> list[tuple[Entry, Version]]:
    require_registry(workspace)
    with checked_out(url, rev) as source:
        config = DvcConfig.of(source.root, is_ours=False)
        fetched = []
        for entry, theirs in choose(Index(source), refs):
            contents = fetch(config, entry.label(theirs), theirs.files, remote)
            fetched.append((entry.name, theirs, contents, _checked(entry, theirs, contents)))
    index, added = Index(workspace), []
    with index.locked():
        for name, theirs, contents, manifest in fetched:
            entry = index.read(name)
            if (version := entry.with_digest(theirs.digest)) is None:
                version = track(workspace, entry, manifest, contents, theirs.score, theirs.run_id)
                version.origin, version.seconds = mask_text(url), theirs.seconds
                record(index, entry, version, manifest)
            added.append((entry, version))
    return added


def _checked(entry: Entry, version: Version, contents: Contents) -> Manifest:
    manifest = manifest_of(contents)
    its_name = agent_name(manifest.spec.algo, manifest.spec.env)
    if (its_name, manifest.digest) != (entry.name, version.digest):
        raise GateRefused(
            f"{entry.label(version)} is not the agent that its index says. Have it published again."
        )
    return manifest
