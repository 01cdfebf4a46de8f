"""Names and hashes for the user's files.

A file is named from the folder in which Python would find it, so that its name holds in a moved
workspace, in a container and on a colleague's machine.
"""

from __future__ import annotations

import functools
import glob
import hashlib
import json
import os
import re
import site
import sys
import sysconfig
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import zoo
from zoo.agent.identity.sources import code_hash
from zoo.spec.masking import names_a_credential
from zoo.spec.requirements import read_requirements
from zoo.spec.workspace import Workspace

MISSING = "missing"
LISTING = "listing:"
"""Starts the name of a glob pattern. Its hash covers the names that match."""
INSTALLED = "installed:"
"""Starts the name of a package that was installed from a folder, a file or a repository."""

_CREDENTIAL_FILE = re.compile(
    r"(^|/)(\.(ssh|aws|gnupg|kube)/.*|\.env(\..*)?|\.(netrc|pypirc|npmrc|pgpass|git-credentials)"
    r"|id_(rsa|dsa|ecdsa|ed25519)|.*\.(env|pem|key|p12|pfx|lic)|(secrets|mjkey)(\.\w+)?)$",
    re.IGNORECASE,
)
_NEVER_LISTED = ("__pycache__", "runs")


@dataclass(frozen=True)
class Locator:
    roots: tuple[Path, ...]
    """In the order in which imports search them."""

    @classmethod
    def of(cls, workspace: Workspace) -> Locator:
        searched = [Path(entry).absolute() for entry in sys.path]
        own = [*read_requirements(workspace).import_roots(), Path.cwd(), workspace.root]
        roots = (root for root in (*searched, *own) if not is_library(f"{root}/"))
        # Workers have sb3-zoo's checkout first on their path, and other processes do not.
        checkout = Path(zoo.__file__).parents[1]
        ordered = sorted(
            dict.fromkeys(roots), key=lambda root: root == checkout and root not in own
        )
        return cls(tuple(ordered))

    def name_of(self, path: Path) -> str:
        for root in sorted(self.roots, key=lambda root: -len(root.parts)):
            for spelling in (root, root.resolve()):
                if path.is_relative_to(spelling):
                    name = path.relative_to(spelling).as_posix()
                    found = self.path_of(name)
                    if not found.exists() or found.resolve() == path.resolve():
                        return name
        home = Path("~").expanduser()
        return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)

    def path_of(self, name: str) -> Path:
        if name.startswith(("/", "~/")):
            return Path(name).expanduser()
        if name == ".":
            return Path.cwd()
        paths = (root / name for root in self.roots)
        return next((path for path in paths if os.path.lexists(path)), Path.cwd() / name)

    def hash_of(self, name: str) -> str:
        """Today's hash of what a run recorded under `name`."""
        if name.startswith(INSTALLED):
            return installed_hash(name.removeprefix(INSTALLED)) or MISSING
        if name.startswith(LISTING):
            folder, _, pattern = name.removeprefix(LISTING).rpartition("//")
            return listing_hash(self.path_of(folder), pattern)
        return file_hash(self.path_of(name))

    def module_file(self, module: str) -> Path:
        """Where a module or a Python config lies, found without importing it."""
        stem = module.replace(".", "/")
        names = [module] if module.endswith(".py") else [f"{stem}/__init__.py", f"{stem}.py"]
        paths = [root / name for root in (*self.roots, *map(Path, sys.path)) for name in names]
        return next((path for path in paths if path.is_file()), paths[-1])


def file_hash(path: Path) -> str:
    try:
        return _hash(path, signature(path)) if path.is_file() else MISSING
    except OSError:
        return MISSING


def signature(path: Path) -> tuple[int, ...]:
    """Changes whenever the file does."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def listing_hash(folder: Path, pattern: str) -> str:
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    kept = sorted(name for name in names if set(name.split("/")).isdisjoint(_NEVER_LISTED))
    return hashlib.sha256(ascii(kept).encode()).hexdigest()


def installed_hash(distribution: str) -> str | None:
    """Such a package can change and keep its version. None for one from an index."""
    with suppress(metadata.PackageNotFoundError, ValueError):
        found = metadata.distribution(distribution)
        origin = json.loads(found.read_text("direct_url.json") or "null")
        if origin and not origin.get("dir_info", {}).get("editable"):
            files = [
                (str(file), file_hash(Path(str(file.locate()))))
                for file in found.files or ()
                if file.hash and not re.match(r"\.\.|[^/]*\.dist-info/", str(file))
            ]
            return hashlib.sha256(ascii(sorted(files)).encode()).hexdigest()
    return None


def shown(name: str) -> str:
    if name.startswith(LISTING):
        return f"the list of `{name.removeprefix(LISTING).removeprefix('.//').replace('//', '/')}`"
    return f"the package `{name[len(INSTALLED) :]}`" if name.startswith(INSTALLED) else f"`{name}`"


def is_credential_file(name: str) -> bool:
    path = Path(name)
    is_named_so = names_a_credential(path.stem) or re.search(r"(^|[_.-])token$", path.stem)
    return path.suffix != ".py" and bool(_CREDENTIAL_FILE.search(name) or is_named_so)


def is_library(path: str) -> bool:
    """Whether `path` belongs to Python, to an installed package or to sb3-zoo."""
    return path.startswith(_library_folders()) or bool(re.search(r"/(site|dist)-packages/", path))


@functools.cache
def _library_folders() -> tuple[str, ...]:
    kinds = ("stdlib", "platstdlib", "purelib", "platlib", "scripts")
    folders = [*map(sysconfig.get_path, kinds), site.getusersitepackages(), *zoo.__path__]
    return tuple({f"{each}/" for folder in folders for each in (folder, Path(folder).resolve())})


@functools.lru_cache(maxsize=100_000)
def _hash(path: Path, signature: tuple[int, ...]) -> str:
    if path.suffix == ".py":
        return code_hash(path.name, path.read_bytes())
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
