"""An agent's files in a folder of DVC 3 objects: the cache, or a remote that is a folder.

DVC names objects by MD5 and trusts the name. Here every read is checked against a SHA-256, and a
write replaces an object that is damaged.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from zoo.agent import atomic
from zoo.agent.gate import MAX_FILE_BYTES

PATH_PART = r"\w[\w.-]{0,200}"
Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]


class StoredFile(msgspec.Struct, frozen=True):
    md5: Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
    """Where DVC keeps it. Only the SHA-256 says that it is whole."""
    sha256: Sha256
    size: Annotated[int, Meta(ge=0)]


Files = dict[Annotated[str, Meta(pattern=rf"^{PATH_PART}\Z")], StoredFile]


Contents = Mapping[str, bytes]


class Missing(Exception):
    """The argument is the file that a place lacks."""


class Damaged(Exception):
    """The argument is the file that does not match its SHA-256."""


def describe(contents: Contents) -> Files:
    return {
        name: StoredFile(_md5(content), hashlib.sha256(content).hexdigest(), len(content))
        for name, content in sorted(contents.items())
    }


def folder_hash(files: Files) -> str:
    """What a .dvc file calls a folder of these files."""
    return f"{_md5(_listing(files))}.dir"


def key(md5: str) -> str:
    return f"files/md5/{md5[:2]}/{md5[2:]}"


def as_objects(contents: Contents) -> dict[str, bytes]:
    """By key. The folder's listing is last, since DVC takes it to mean that the rest is there."""
    files = describe(contents)
    members = {key(files[name].md5): content for name, content in contents.items()}
    return members | {key(folder_hash(files)): _listing(files)}


def read_objects(store: Path, files: Files) -> Contents:
    return {name: _read(store / key(file.md5), name, file) for name, file in files.items()}


def read_agent(folder: Path, files: Files) -> Contents:
    """The same, from an agent's own folder."""
    return {name: _read(folder / name, name, file) for name, file in files.items()}


def write_objects(store: Path, contents: Contents) -> bool:
    """Say whether anything had to be written."""
    written = [_write(store / name, content) for name, content in as_objects(contents).items()]
    return any(written)


def write_listing(store: Path, files: Files) -> None:
    _write(store / key(folder_hash(files)), _listing(files))


def write_agent(folder: Path, contents: Contents) -> None:
    with atomic.new_folder(folder) as draft:
        for name, content in contents.items():
            (draft / name).write_bytes(content)


def _write(path: Path, content: bytes) -> bool:
    if path.is_file() and path.read_bytes() == content:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.write_bytes(path, content)
    path.chmod(0o444)
    return True


def _read(path: Path, name: str, file: StoredFile) -> bytes:
    if not path.is_file():
        raise Missing(name)
    if path.stat().st_size != file.size or file.size > MAX_FILE_BYTES:
        raise Damaged(name)
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise Damaged(name)
    return content


def _listing(files: Files) -> bytes:
    return json.dumps([{"md5": files[n].md5, "relpath": n} for n in sorted(files)]).encode()


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
