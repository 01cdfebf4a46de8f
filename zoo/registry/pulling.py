"""Brings a version's files from DVC, and finds the copies that are already here."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from zoo.agent.gate import check_files
from zoo.agent.manifest import MANIFEST, Manifest, read_manifest
from zoo.errors import BadInput, GateRefused, ZooError
from zoo.registry.entry import Entry, Version
from zoo.registry.index import Index
from zoo.spec.workspace import Workspace
from zoo.storage import objects
from zoo.storage.objects import Contents, Damaged, Files, Missing
from zoo.storage.remotes import DvcConfig
from zoo.storage.transfer import fetch
from zoo.tracking.artifacts import without_secrets

log = logging.getLogger("zoo")


def pull_versions(
    workspace: Workspace, chosen: list[tuple[Entry, Version]], remote: str | None
) -> list[Path]:
    """The folder of each version, with damaged copies replaced."""
    # Everything is fetched before anything is written, so that a failure changes nothing.
    agents = [whole_contents(workspace, entry, version, remote) for entry, version in chosen]
    folders = []
    for (entry, version), contents in zip(chosen, agents, strict=True):
        folders.append(_places(workspace, entry, version)[0])
        own = workspace.root / entry.own_folder(version)
        for folder in [folders[-1], *[own] * own.with_suffix(".dvc").exists()]:
            _put(workspace, version.files, contents, folder)
        try:
            if logs := whole_logs(workspace, entry, version, remote):
                _put(workspace, version.logs, logs, workspace.root / entry.logs_folder(version))
        except ZooError as error:
            log.warning("%s The agent itself is whole.", error)
    return folders


def choose(index: Index, refs: Sequence[str]) -> list[tuple[Entry, Version]]:
    if not refs and not index.names():
        raise BadInput("The registry is empty. `zoo publish` and `zoo pull --from` add to it.")
    return [index.find(ref) for ref in refs or index.names()]


def local_copy(workspace: Workspace, entry: Entry, version: Version) -> Path | None:
    """The folder that has this version's manifest. Its other files are not looked at."""
    for folder in _places(workspace, entry, version):
        with suppress(Missing, Damaged):
            objects.read_agent(folder, {MANIFEST: version.files[MANIFEST]})
            return folder
    return None


def ensure_pulled(workspace: Workspace, entry: Entry, version: Version) -> Path:
    """A whole copy. Unlike `pull`, this overwrites nothing in registry/."""
    label, places = entry.label(version), _places(workspace, entry, version)
    folder = local_copy(workspace, entry, version)
    if folder is None:
        contents = whole_contents(workspace, entry, version)
        if workspace.is_read_only:
            objects.write_agent(folder := places[-1], contents)
        else:
            folder = next((place for place in places if not place.exists()), places[-1])
            _put(workspace, version.files, contents, folder)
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
    for folder in _places(workspace, entry, version):
        with suppress(Missing, Damaged):
            return objects.read_agent(folder, version.files)
    return fetch(DvcConfig.of(workspace.root), entry.label(version), version.files, remote)


def whole_logs(
    workspace: Workspace, entry: Entry, version: Version, remote: str | None = None
) -> Contents:
    with suppress(Missing, Damaged):
        return objects.read_agent(workspace.root / entry.logs_folder(version), version.logs)
    label = entry.label(version)
    return fetch(DvcConfig.of(workspace.root), label, version.logs, remote)


def version_manifest(workspace: Workspace, entry: Entry, version: Version) -> Manifest:
    """Without fetching the weights."""
    if folder := local_copy(workspace, entry, version):
        return read_manifest(folder)
    files = {MANIFEST: version.files[MANIFEST]}
    contents = fetch(DvcConfig.of(workspace.root), entry.label(version), files)
    with TemporaryDirectory(prefix="zoo-agent-") as scratch:
        Path(scratch, MANIFEST).write_bytes(contents[MANIFEST])
        return read_manifest(Path(scratch))


def read_whole(folder: Path) -> tuple[Manifest, Contents]:
    """An agent's manifest, and the checked bytes of all its files, with any secret masked."""
    manifest = read_manifest(folder)
    return manifest, {**check_files(folder, manifest), MANIFEST: without_secrets(folder / MANIFEST)}


def manifest_of(contents: Contents) -> Manifest:
    with TemporaryDirectory(prefix="zoo-agent-") as scratch:
        objects.write_agent(Path(scratch, "agent"), contents)
        return read_whole(Path(scratch, "agent"))[0]


def _places(workspace: Workspace, entry: Entry, version: Version) -> list[Path]:
    """Where DVC checks the version out, and then a place outside git's view."""
    tracked = dict.fromkeys(filter(None, [version.folder, entry.own_folder(version)]))
    aside = workspace.cache / "agents" / version.files[MANIFEST].sha256[:16]
    return [*(workspace.root / folder for folder in tracked), aside]


def _put(workspace: Workspace, files: Files, contents: Contents, folder: Path) -> None:
    with Index(workspace).locked():
        objects.write_objects(DvcConfig.of(workspace.root).cache, contents)
        try:
            objects.read_agent(folder, files)
        except (Missing, Damaged):
            objects.write_agent(folder, contents)
