"""Brings a version's files from DVC, and finds the copies that are already here."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from zoo.agent.manifest import MANIFEST
from zoo.errors import BadInput, GateRefused
from zoo.registry.index import Entry, Index, Version
from zoo.spec.workspace import Workspace
from zoo.storage import objects
from zoo.storage.objects import Contents, Damaged, Missing
from zoo.storage.remotes import DvcConfig
from zoo.storage.transfer import fetch

log = logging.getLogger("zoo")


def pull_versions(
    workspace: Workspace, chosen: list[tuple[Entry, Version]], remote: str | None
) -> list[Path]:
    """The folder of each version, with damaged copies replaced."""
    # Everything is fetched before anything is written, so that a failure changes nothing.
    agents = [whole_contents(workspace, entry, version, remote) for entry, version in chosen]
    for (_, version), contents in zip(chosen, agents, strict=True):
        _put(workspace, version, contents, _places(workspace, version)[0])
    return [_places(workspace, version)[0] for _, version in chosen]


def choose(index: Index, refs: Sequence[str]) -> list[tuple[Entry, Version]]:
    if not refs and not index.names():
        raise BadInput("The registry is empty. `zoo publish` and `zoo pull --from` add to it.")
    return [index.find(ref) for ref in refs or index.names()]


def local_copy(workspace: Workspace, version: Version) -> Path | None:
    """The folder that has this version's manifest. Its other files are not looked at."""
    for folder in _places(workspace, version):
        with suppress(Missing, Damaged):
            objects.read_agent(folder, {MANIFEST: version.files[MANIFEST]})
            return folder
    return None


def ensure_pulled(workspace: Workspace, entry: Entry, version: Version) -> Path:
    """A whole copy. Unlike `pull`, this overwrites nothing in registry/."""
    label, places = entry.label(version), _places(workspace, version)
    folder = local_copy(workspace, version)
    if folder is None:
        contents = whole_contents(workspace, entry, version)
        folder = next((place for place in places if not place.exists()), places[-1])
        _put(workspace, version, contents, folder)
    if folder != places[0] and places[0].exists():
        log.warning(
            "%s does not match the SHA-256 of %s: it is damaged, or from another commit. It is "
            "left alone and not used; `zoo pull %s` replaces it.",
            *(places[0], label, label),
        )
    try:
        objects.read_agent(folder, version.files)
    except (Missing, Damaged) as file:
        raise GateRefused(
            f"{file} in {folder} is missing or does not match its SHA-256. "
            f"`zoo pull {label}` repairs it."
        ) from None
    return folder


def whole_contents(
    workspace: Workspace, entry: Entry, version: Version, remote: str | None = None
) -> Contents:
    """From a whole copy here if there is one, and otherwise from DVC."""
    for folder in _places(workspace, version):
        with suppress(Missing, Damaged):
            return objects.read_agent(folder, version.files)
    return fetch(DvcConfig.of(workspace.root), entry.label(version), version.files, remote)


def _places(workspace: Workspace, version: Version) -> list[Path]:
    """Where DVC checks the version out, if anywhere, and then a place outside git's view."""
    aside = workspace.local_state / "agents" / version.files[MANIFEST].sha256[:16]
    return [workspace.root / version.folder, aside] if version.folder else [aside]


def _put(workspace: Workspace, version: Version, contents: Contents, folder: Path) -> None:
    with Index(workspace).locked():
        objects.write_objects(DvcConfig.of(workspace.root).cache, contents)
        try:
            objects.read_agent(folder, version.files)
        except (Missing, Damaged):
            objects.write_agent(folder, contents)
