"""Atomic writes: a path holds either its old content or the new, never a partial write."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

_PARTIAL = ".partial-"


def partial_name(path: Path) -> Path:
    """A hidden sibling of `path` in which to prepare it."""
    return path.with_name(f".{path.name}{_PARTIAL}{secrets.token_hex(4)}")


def write_bytes(path: Path, content: bytes) -> None:
    partial = partial_name(path)
    try:
        partial.write_bytes(content)
        _flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    write_bytes(path, msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path` once the block has succeeded."""
    partial = partial_name(path)
    partial.mkdir(parents=True)
    try:
        yield partial
        for file in partial.rglob("*"):
            _flush(file)
        # A folder cannot be renamed over another. `recover` undoes a kill between these renames.
        if path.exists():
            shutil.rmtree(_replaced(path), ignore_errors=True)
            path.rename(_replaced(path))
        partial.rename(path)
        _flush(path.parent)
        shutil.rmtree(_replaced(path), ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def recover(folder: Path) -> None:
    """Clean up after killed writers below `folder`. The caller must be its only writer."""
    for partial in list(folder.rglob(f".*{_PARTIAL}*")):
        if partial.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
        else:
            partial.unlink(missing_ok=True)
    for replaced in list(folder.rglob(".*.replaced")):
        final = replaced.with_name(replaced.stem.removeprefix("."))
        if final.exists():
            shutil.rmtree(replaced)
        else:
            replaced.rename(final)


def _replaced(path: Path) -> Path:
    return path.with_name(f".{path.name}.replaced")


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
