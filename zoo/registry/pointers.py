"""A .dvc file for each version, so that DVC's own gc, push, pull and status know all of them."""

from __future__ import annotations

import logging
import re
from contextlib import suppress
from pathlib import Path

from zoo.agent import atomic
from zoo.errors import BadInput
from zoo.registry.entry import Entry
from zoo.registry.index import Index
from zoo.spec.workspace import Workspace
from zoo.storage import objects
from zoo.storage.objects import Contents, Damaged, Files, Missing
from zoo.storage.remotes import DvcConfig

GIT_FILES = {
    ".gitattributes": (
        # Git must not touch line ends in files whose hashes DVC and the index have recorded.
        "* -text",
        "store/** binary",
        # A merge keeps the lines of both clones, and `zoo sync` then puts the rest right.
        "index/**/*.jsonl merge=union",
        "cards/** merge=union",
        "published/**/*.dvc merge=union",
        ".gitignore merge=union",
    ),
    # With a bare * at the end, DVC would take the folders above for ignored, and miss the files.
    "published/.gitignore": ("/*/*/[0-9a-f]*/",),
}


log = logging.getLogger("zoo")


def prepare_git(workspace: Workspace) -> list[str]:
    """Add the lines that git's files in registry/ lack, and name the files that changed."""
    changed = []
    for name, wanted in GIT_FILES.items():
        path = workspace.registry / name
        lines = path.read_bytes().splitlines() if path.exists() else []
        if missing := [line for line in map(str.encode, wanted) if line not in lines]:
            path.parent.mkdir(parents=True, exist_ok=True)
            atomic.write_bytes(path, b"\n".join([*lines, *missing, b""]))
            changed.append(f"registry/{name}")
    return changed


def store(workspace: Workspace, folder: str, contents: Contents) -> None:
    """What `dvc add` does, but a damaged object in the cache is replaced."""
    prepare_git(workspace)
    objects.write_objects(DvcConfig.of(workspace.root).cache, contents)
    objects.write_agent(workspace.root / folder, contents)
    _point(workspace.root / folder, objects.describe(contents))


def track_registry(index: Index) -> list[str]:
    """Track the versions that release 0.1 left to the pipeline alone, and name the new files."""
    written = []
    with index.locked():
        for name in index.names():
            with suppress(BadInput):  # a damaged entry is reported where it is used
                written += track_versions(index.workspace, index.read(name))
    if written:
        log.warning(
            "%s more .dvc files keep versions from `dvc gc`. Commit registry/.", len(written)
        )
    return written


def track_versions(workspace: Workspace, entry: Entry) -> list[str]:
    """Write the .dvc files that are missing or wrong, and name them."""
    written = []
    for version in entry.versions:
        parts = {entry.own_folder(version): version.files, entry.logs_folder(version): version.logs}
        for folder, files in parts.items():
            if files and not _points_at(f"{workspace.root}/{folder}.dvc", files):
                _track(workspace, folder, files, version.folder or folder)
                written.append(f"{folder}.dvc")
    return written


def _track(workspace: Workspace, folder: str, files: Files, built_in: str) -> None:
    cache = DvcConfig.of(workspace.root).cache
    with suppress(Missing, Damaged):
        return store(workspace, folder, objects.read_agent(workspace.root / built_in, files))
    with suppress(Missing, Damaged):
        return store(workspace, folder, objects.read_objects(cache, files))
    prepare_git(workspace)
    objects.write_listing(cache, files)  # without it, `dvc gc` cannot tell which files to keep
    _point(workspace.root / folder, files)


def _points_at(pointer: str, files: Files) -> bool:
    """False too for a file that holds both sides of a merge."""
    try:
        content = Path(pointer).read_bytes()
    except FileNotFoundError:
        return False
    return re.findall(rb"md5: (\w+\.dir)", content) == [objects.folder_hash(files).encode()]


def _point(folder: Path, files: Files) -> None:
    size = sum(file.size for file in files.values())
    text = (
        f"outs:\n- md5: {objects.folder_hash(files)}\n  size: {size}\n  nfiles: {len(files)}\n"
        f"  hash: md5\n  path: '{folder.name}'\n"
    )
    folder.parent.mkdir(parents=True, exist_ok=True)
    atomic.write_bytes(folder.with_name(f"{folder.name}.dvc"), text.encode())
