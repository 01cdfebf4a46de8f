"""Which agents `zoo benchmark` scores: the registry's, or all at and below what is named."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from zoo.agent.foreign.sources import MAX_TREE_DEPTH, find_sources
from zoo.agent.manifest import MANIFEST
from zoo.agent.run_folder import RunFolder
from zoo.errors import BadInput
from zoo.registry.index import Index, Version, parse_ref
from zoo.registry.pulling import choose
from zoo.spec.options.declaration import Ref
from zoo.spec.workspace import Workspace


@dataclass(frozen=True)
class Target:
    ref: Ref
    label: str
    version: Version | None = None
    unfinished: RunFolder | None = None


def find_targets(workspace: Workspace, refs: Sequence[Ref]) -> list[Target]:
    index = Index(workspace)
    if not refs:
        labels = [entry.label(version) for entry, version in choose(index, ())]
        return [Target(label, label, index.find(label)[1]) for label in labels]
    return list({target.label: target for ref in refs for target in _named(ref, index)}.values())


def _named(ref: Ref, index: Index) -> list[Target]:
    name, path = os.fspath(ref), Path(ref).expanduser()
    if not path.is_dir():
        is_version = "@" in name and parse_ref(name) and not path.exists()
        return [Target(ref, name, index.find(name)[1] if is_version else None)]
    foreign = (Path(source.path) for source in find_sources(path))
    found = [*_ours(path, MAX_TREE_DEPTH), *(Target(each, str(each)) for each in foreign)]
    if not found:
        raise BadInput(f"{name} holds no run and no agent. Name a folder such as runs/.")
    return found


def _ours(folder: Path, levels: int) -> Iterator[Target]:
    run = RunFolder(folder)
    if run.exists():
        yield Target(folder, str(folder), unfinished=None if run.agent.is_dir() else run)
    elif os.path.lexists(folder / MANIFEST):
        yield Target(folder, str(folder))
    elif levels:
        for child in sorted(folder.glob("[!.]*")):
            if child.is_dir() and not child.is_symlink():
                yield from _ours(child, levels - 1)
