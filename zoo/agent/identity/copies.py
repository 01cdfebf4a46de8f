"""A run's copies of the user's files, as `code/<hash>/<file name>`, and running from them."""

from __future__ import annotations

import hashlib
import importlib
import logging
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path

from zoo.agent import atomic
from zoo.agent.identity.compare import EDITED
from zoo.agent.identity.files import (
    INSTALLED,
    LISTING,
    MISSING,
    Locator,
    file_hash,
    is_credential_file,
)
from zoo.agent.identity.sources import KNOWN_TOKENS, code_hash, without_credentials
from zoo.errors import BadInput, GateRefused
from zoo.spec.masking import is_secret, looks_generated, names_a_credential
from zoo.spec.requirements import REQUIREMENTS, read_requirements
from zoo.spec.workspace import Workspace

MAX_COPIED_BYTES = 256 * 2**20

_SETTING = re.compile(r"""([\w-]{1,60})["']?[ \t]{0,9}[:=][ \t]{0,9}["']?([^\s"',]{4,200})""")

log = logging.getLogger("zoo")


def copy_of(folder: Path, name: str, digest: str) -> Path:
    """Where the newest recorded version of a file is kept, if it was copied."""
    return folder / re.sub(r"\W", "", digest.rpartition(EDITED)[2])[:16] / Path(name).name


def keep_source(folder: Path, name: str, source: bytes) -> str:
    """Store a module without its credentials, and return its hash."""
    digest = code_hash(name, source)
    _write(copy_of(folder, name, digest), without_credentials(name, source))
    return digest


def keep_inputs(folder: Path, locator: Locator, inputs: Iterable[Path]) -> None:
    for file in (file for path in inputs for file in files_below(path)):
        name, content = locator.name_of(file), file.read_bytes()
        if file.suffix == ".py":
            keep_source(folder, name, content)
        elif seems_secret(name, content):
            log.warning("%s seems to hold a credential, so it is not copied into the run.", name)
        else:
            _write(copy_of(folder, name, hashlib.sha256(content).hexdigest()), content)


def keep_new(scratch: Path, folder: Path, files: Mapping[str, str]) -> None:
    """Take over the copies that the observer has made."""
    for name, versions in files.items():
        for digest in versions.split(EDITED) if name.endswith(".py") else ():
            if (made := copy_of(scratch, name, digest)).is_file():
                _write(copy_of(folder, name, digest), made.read_bytes())


def files_below(path: Path) -> list[Path]:
    """The file itself, or a folder's files that are not hidden."""
    if not path.is_dir():
        return [path]
    return [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and not re.search(r"(^|/)(\.|__pycache__/)", str(file.relative_to(path)))
    ]


def check_inputs(inputs: Sequence[Path]) -> None:
    for path in inputs:
        if not path.exists():
            raise BadInput(f"There is no file or folder {path}. Check --inputs.")
    size = sum(file.stat().st_size for path in inputs for file in files_below(path))
    if size > MAX_COPIED_BYTES:
        raise BadInput(
            f"--inputs names {size / 2**20:,.0f} MiB, over the limit of "
            f"{MAX_COPIED_BYTES // 2**20} MiB that each run copies. Leave out what Python opens "
            "itself: that is recorded by its hash anyway."
        )


def stored_files(folder: Path, files: Mapping[str, str]) -> dict[str, Path]:
    """The checked copy of each recorded file that has one."""
    found = {}
    for name, digest in files.items():
        copy = copy_of(folder, name, digest)
        if name.startswith((LISTING, INSTALLED, "/", "~/")) or ".." in Path(name).parts:
            continue
        if copy.exists() or (name.endswith(".py") and not digest.endswith(MISSING)):
            if file_hash(copy) != digest.rpartition(EDITED)[2]:
                raise GateRefused(
                    f"The stored copy of {name} in {folder} is missing or was changed. Copy the "
                    "run folder again."
                )
            found[name] = copy
    return found


@contextmanager
def running_from(folder: Path, files: Mapping[str, str], workspace: Workspace) -> Iterator[None]:
    """Work in a scratch folder that has the stored files, and links to today's others."""
    stored, locator = stored_files(folder, files), Locator.of(workspace)
    projects = read_requirements(workspace).import_roots()
    with tempfile.TemporaryDirectory(prefix="zoo-code-") as scratch:
        root = Path(scratch).resolve()
        for name, copy in stored.items():
            _write(root / name, copy.read_bytes())
        for inner in {parent for name in stored for parent in Path(name).parents[:-1]}:
            _link_missing(root / inner, locator.path_of(str(inner)))
        for source in (Path.cwd(), workspace.root, *projects):
            _link_missing(root, source)
        (root / REQUIREMENTS).unlink(missing_ok=True)  # its relative paths do not hold here
        before = [*sys.path]
        sys.path.insert(0, str(root))
        importlib.invalidate_caches()
        try:
            with chdir(root):
                yield
        finally:
            sys.path[:] = before


def _link_missing(folder: Path, source: Path) -> None:
    for path in source.iterdir() if source.is_dir() else ():
        if path.name != "__pycache__" and not os.path.lexists(folder / path.name):
            (folder / path.name).symlink_to(path)


def seems_secret(name: str, content: bytes) -> bool:
    return is_credential_file(name) or _holds_credential(content)


def _holds_credential(content: bytes) -> bool:
    if b"\0" in content[:1024]:
        return False
    text = content.decode(errors="replace")
    mentions = re.search(r"pass|secret|token|key|credential|auth", text, re.IGNORECASE)
    settings = _SETTING.findall(text) if mentions else ()
    return bool(KNOWN_TOKENS.search(text)) or any(
        names_a_credential(key) or (is_secret(key, value) and looks_generated(value))
        for key, value in settings
    )


def _write(path: Path, content: bytes) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        atomic.write_bytes(path, content)
