"""Reading a bundle: one zip of run folders. It is a stranger's file, so nothing in it is run."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
import zipfile
import zlib
from pathlib import Path

import msgspec

from zoo.agent import atomic
from zoo.agent.run_folder import find_runs
from zoo.errors import BadInput, GateRefused, is_out_of_space
from zoo.spec.options.declaration import Ref, absolute
from zoo.spec.workspace import Workspace

FORMAT = 1
CONTENTS = "bundle.json"
CACHE = "bundles"
MAX_FILES = 100_000
MAX_BYTES = 8 * 2**30
MAX_DEPTH = 12
_MAX_CONTENTS_BYTES = 16 * 2**20
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


class Contents(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    runs: list[str] = []
    not_inside: list[str] = []
    """The files that the runs read, and that the bundle lacks."""
    links: dict[str, str] = {}
    """Files that several runs share are stored once. Each name here gets its value's content."""


def is_bundle(path: Path) -> bool:
    try:
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                return _top(archive) is not None
    except _DAMAGE:
        pass
    return False


def path_in_bundle(workspace: Workspace, ref: Ref) -> Path | None:
    """Where `paper.zip` or `paper.zip/runs/...` lies once unpacked. None for any other REF."""
    path = Path(os.path.normpath(absolute(ref)))
    for file in filter(is_bundle, (path, *path.parents)):
        inside = _unpacked(workspace, file) / path.relative_to(file)
        if not inside.exists():
            raise BadInput(f"{file} has no {path.relative_to(file)}. Its README lists its runs.")
        return inside
    return None


def refs_in_bundle(workspace: Workspace, ref: Ref) -> list[Path]:
    """A REF for each run that `ref` covers, if that is a bundle or a folder in one."""
    folder = path_in_bundle(workspace, ref)
    return [Path(ref, run.path.relative_to(folder)) for run in find_runs(folder)] if folder else []


def is_from_bundle(workspace: Workspace, path: Path) -> bool:
    return path.is_relative_to(workspace.cache / CACHE)


def _top(archive: zipfile.ZipFile) -> str | None:
    """Unpacking a bundle and zipping it again often puts a folder around it."""
    tops = (name.removesuffix(CONTENTS) for name in archive.namelist() if name.endswith(CONTENTS))
    return next((top for top in tops if not top or top.find("/") == len(top) - 1), None)


def _unpacked(workspace: Workspace, file: Path) -> Path:
    with file.open("rb") as stream:
        folder = workspace.cache / CACHE / hashlib.file_digest(stream, "sha256").hexdigest()[:16]
        try:
            if not folder.is_dir():
                with zipfile.ZipFile(stream) as archive, atomic.new_folder(folder) as draft:
                    _extract(archive, draft)
        except (*_DAMAGE, msgspec.MsgspecError) as error:
            if is_out_of_space(error):
                raise
            raise GateRefused(f"The bundle {file} is refused: {error}. Get it again.") from None
    return folder


def _extract(archive: zipfile.ZipFile, folder: Path) -> None:
    top = _top(archive) or ""
    if archive.getinfo(top + CONTENTS).file_size > _MAX_CONTENTS_BYTES:
        raise ValueError(f"{CONTENTS} is over the limit of {_MAX_CONTENTS_BYTES // 2**20} MiB")
    contents = msgspec.json.decode(archive.read(top + CONTENTS), type=Contents)
    if contents.format != FORMAT:
        raise GateRefused(
            f"The bundle has format {contents.format}, and this sb3-zoo reads up to {FORMAT}. "
            "Upgrade sb3-zoo."
        )
    members = [m for m in archive.infolist() if m.filename.startswith(top) and not m.is_dir()]
    if len(members) + len(contents.links) > MAX_FILES:
        raise ValueError(f"it is over the limit of {MAX_FILES:,} files")
    if sum(member.file_size for member in members) > MAX_BYTES:  # zipfile reads no more than that
        raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES // 2**30} GiB")
    for member in members:
        is_plain = stat.S_IFMT(member.external_attr >> 16) in (0, stat.S_IFREG)
        if not is_plain or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{member.filename[:80]!r} is not a plain, stored or deflated file")
        target = _place(folder, member.filename.removeprefix(top))
        with archive.open(member) as source, target.open("xb") as copy:
            shutil.copyfileobj(source, copy)
    for name, original in contents.links.items():
        _place(folder, name).hardlink_to(_place(folder, original))


def _place(folder: Path, name: str) -> Path:
    parts = name.split("/")
    if {"", ".", ".."} & set(parts) or len(parts) > MAX_DEPTH or not name.isprintable():
        raise ValueError(f"{name[:80]!r} does not name a file inside it")
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return folder / name
