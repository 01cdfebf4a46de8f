"""Finds the user's files that a run reads, by watching it through Python's audit hooks.

A file is hashed when it is opened, so a later edit cannot change the record. Each process appends
what it finds to one log in a scratch folder, where the training process collects it.
"""

from __future__ import annotations

import functools
import importlib.util
import itertools
import json
import logging
import os
import re
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from zoo.agent.identity import copies
from zoo.agent.identity.compare import EDITED
from zoo.agent.identity.files import (
    INSTALLED,
    LISTING,
    MISSING,
    Locator,
    file_hash,
    installed_hash,
    is_credential_file,
    is_library,
    listing_hash,
    signature,
)
from zoo.agent.identity.packages import distributions_of
from zoo.agent.identity.sources import imported_names
from zoo.errors import BadInput
from zoo.spec.names import IN_CONFIG
from zoo.spec.workspace import Workspace

MAX_FILES = 50_000

_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/", "/lib/", "/lib64/", "/run/")
_WRITES = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_LOG = "log.jsonl"
# These call an env, so what they read is the env's data even if the env is a library's.
_ENV_CALLERS = ("gymnasium.core", "gymnasium.envs.registration", "gymnasium.wrappers")

_active: Observer | None = None
_thread = threading.local()

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Setup:
    """What another process needs to observe for the same run."""

    locator: Locator
    scratch: Path
    outputs: tuple[str, ...]
    started: float


class Observer:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.files: dict[str, str] = {}
        self.distributions: set[str] = set()
        self._signatures: dict[str, Any] = {}
        self._written: set[str] = set()
        self._collected_bytes = 0

    def modules(self) -> dict[str, ModuleType]:
        """The user's modules that this process has loaded for the run."""
        return {
            name: module
            for name, module in list(sys.modules.items())
            if isinstance(module, ModuleType) and vars(module).get("__file__") in self._signatures
        }

    def include_modules(self, names: Iterable[str]) -> None:
        """Record named code and what it imports, even if this process had loaded it before."""
        names = tuple(name.partition(IN_CONFIG)[0] for name in names)
        with paused():
            for name in names:
                if name.endswith(".py"):
                    self._read(str(self.setup.locator.path_of(name)))
            self._follow_imports([name for name in names if not name.endswith(".py")], "")

    def include_inputs(self, paths: Iterable[Path]) -> None:
        """Record files that Python may never open."""
        with paused():
            for path in paths:
                if path.is_dir():
                    self._listed(str(path), "**")
                for file in copies.files_below(path):
                    self._read(str(file))

    def collect(self) -> bool:
        """Bring `files` and `distributions` up to date, and return whether anything was new."""
        with paused(), (self.setup.scratch / _LOG).open("rb") as file:
            file.seek(self._collected_bytes)
            lines = [line for line in file if line.endswith(b"\n")]
        self._collected_bytes += sum(map(len, lines))
        for kind, name, digest in map(json.loads, lines):
            if kind == "package":
                self.distributions.add(name)
            elif kind == "wrote":
                self._written.add(name)
            elif kind == "credential":
                log.info("%s looks like a credential, so the run does not record it.", name)
            elif name not in self._written:
                self.files[name] = with_version(self.files.get(name), digest)
        if len(self.files) > MAX_FILES:
            raise BadInput(
                f"The run read more than the limit of {MAX_FILES:,} of your files. Pack its data "
                "into an archive, and read that."
            )
        return bool(lines)

    def on_event(self, event: str, args: tuple[Any, ...], caller: FrameType) -> None:
        if event == "pathlib.Path.glob" or event == "pathlib.Path.rglob":
            args = (args[0], "**/" * event.endswith("rglob") + str(args[1]))
        target = args[1] if event in ("import", "os.rename") else args[0]
        if not isinstance(target, str | bytes | os.PathLike):  # a descriptor
            return
        path = os.path.abspath(os.fsdecode(target))  # noqa: PTH100
        if event == "open" and path.endswith((".safetensors", ".zip")) and _loads_an_agent(caller):
            # Another run's agent, such as an opponent, is an input wherever it lies.
            with suppress(OSError):
                if Path(path).stat().st_mtime < self.setup.started and not is_library(path):
                    self._read(path)
        if not self._is_users(path):
            return
        module = caller.f_globals.get("__name__", "")
        if event == "os.rename" or (event == "open" and (args[2] or 0) & _WRITES):
            if "/__pycache__/" not in path and self._signatures.get(path) != "wrote":
                self._signatures[path] = "wrote"
                self._note("wrote", self.setup.locator.name_of(Path(path)))
        elif "/__pycache__/" in path:
            if event == "open" and path.endswith(".pyc") and "importlib" in module:
                # Python then compiles the source. Its cache misses an edit within one second.
                raise FileNotFoundError(path)
        elif event == "import" or (event == "open" and path.endswith(".py")):
            if module not in ("tokenize", "linecache"):  # those only print a traceback
                self._read(path)
        elif _works_for_user(caller):
            if event.startswith("pathlib"):
                self._listed(path, args[1])
            elif event == "glob.glob":
                self._listed(*_split_pattern(path))
            elif event in ("os.listdir", "os.scandir"):
                if module != "glob" and not (module == "pathlib" and event == "os.scandir"):
                    self._listed(path, "*")
            else:
                self._read(path)

    def _is_users(self, path: str) -> bool:
        if is_library(path) or f"{path}/".startswith(self.setup.outputs):
            return False
        roots = tuple(f"{root}/" for root in self.setup.locator.roots)
        return not path.startswith(_SYSTEM) or path.startswith(roots)

    def _read(self, path: str) -> None:
        file, known = Path(path), self._signatures.get(path)
        now = signature(file) if file.is_file() else MISSING
        if known in (now, "wrote") or (now == MISSING and file.exists()):
            return
        self._signatures[path] = now
        name = self.setup.locator.name_of(file)
        if is_credential_file(name):
            self._note("credential", name)
        elif now == MISSING:
            self._note("read", name, MISSING)
        elif file.suffix == ".py":
            source = file.read_bytes()
            self._note("read", name, copies.keep_source(self.setup.scratch, name, source))
            self._follow_imports(imported_names(source), ".".join(name.split("/")[:-1]))
        elif not (name.startswith("/") and file.stat().st_mtime > self.setup.started):
            self._note("read", name, file_hash(file))  # the others are C code's scratch files

    def _listed(self, folder: str, pattern: str) -> None:
        key, path = f"{folder}//{pattern}", Path(folder)
        if key not in self._signatures and path.is_dir():
            self._signatures[key] = None
            name = self.setup.locator.name_of(path)
            if not (name.startswith("/") and path.stat().st_mtime > self.setup.started):
                self._note("read", f"{LISTING}{name}//{pattern}", listing_hash(path, pattern))

    def _follow_imports(self, names: Iterable[str], package: str) -> None:
        for name in names:
            with suppress(ImportError, ValueError):
                parts = importlib.util.resolve_name(name, package).split(".")
                for module in itertools.accumulate(parts, "{}.{}".format):
                    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
                    if file and self._is_users(file):
                        self._read(file)
                self._note_package(parts[0])

    def _note_package(self, module: str) -> None:
        if (key := f"package {module}") not in self._signatures:
            self._signatures[key] = None
            found = importlib.util.find_spec(module)
            places = (
                [found.origin or "", *(found.submodule_search_locations or ())] if found else []
            )
            for name in distributions_of([module] if any(map(is_library, places)) else []):
                self._note("package", name)
                if digest := installed_hash(name):
                    self._note("read", f"{INSTALLED}{name}", digest)

    def _note(self, kind: str, name: str, digest: str = "") -> None:
        with (self.setup.scratch / _LOG).open("ab", buffering=0) as file:
            file.write(json.dumps([kind, name, digest]).encode() + b"\n")


def with_version(versions: str | None, digest: str) -> str:
    """A file's hashes so far, with `digest` as the newest."""
    if versions is None or digest.startswith(versions):
        return digest
    return versions if versions.endswith(digest) else f"{versions}{EDITED}{digest}"


@contextmanager
def observing(workspace: Workspace, outputs: Iterable[Path] = ()) -> Iterator[Observer]:
    """Start this before the job imports any of the user's code."""
    global _active
    folders = (*outputs, workspace.runs, workspace.local_state)
    with tempfile.TemporaryDirectory(prefix="zoo-inputs-") as scratch:
        Path(scratch, _LOG).touch()
        spellings = {f"{each}/" for path in folders for each in (path, path.resolve())}
        locator, ignored = Locator.of(workspace), (*spellings, f"{scratch}/")
        # A folder of runs may hold the user's code too, as under `-f .`.
        ignored = tuple(each for each in ignored if not f"{Path.cwd()}/".startswith(each))
        before = _active
        try:
            yield join(Setup(locator, Path(scratch), ignored, time.time()))
        finally:
            _active = before


def join(setup: Setup) -> Observer:
    """Observe this process too, as an env's worker does."""
    global _active
    _install_hook()
    _active = Observer(setup)
    return _active


def active() -> Observer | None:
    return _active


@functools.cache
def _install_hook() -> None:
    """Python cannot remove a hook, so one serves every run of the process."""
    events = {"open", "import", "os.rename", "os.listdir", "os.scandir", "ctypes.dlopen"}
    events |= {"glob.glob", "pathlib.Path.glob", "pathlib.Path.rglob", "sqlite3.connect"}

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event in events and _active and not getattr(_thread, "is_paused", False):
            with paused(), suppress(PermissionError, ValueError):
                listed = (".",) if event.startswith("os.") and args[0] is None else args
                _active.on_event(event, listed, sys._getframe(1))

    sys.addaudithook(hook)


@contextmanager
def paused() -> Iterator[None]:
    before, _thread.is_paused = getattr(_thread, "is_paused", False), True
    try:
        yield
    finally:
        _thread.is_paused = before


def _works_for_user(frame: FrameType | None) -> bool:
    """Whether the user's code or an env is reading, and not sb3-zoo or a library as it loads."""
    while frame:
        module, file = frame.f_globals.get("__name__", ""), frame.f_code.co_filename
        if module.startswith(("zoo.", "importlib._bootstrap", "importlib.metadata")):
            return False
        if module.startswith(_ENV_CALLERS) or not (file.startswith("<") or is_library(file)):
            return True
        frame = frame.f_back
    return False


def _loads_an_agent(frame: FrameType | None) -> bool:
    """Whether the user's code is reading, itself or through `zoo.load`."""
    if _works_for_user(frame):
        return True
    while frame and frame.f_globals.get("__name__") != "zoo.playing.loading":
        frame = frame.f_back
    return frame is not None


def _split_pattern(pattern: str) -> tuple[str, str]:
    """The folder before the first wildcard, and the rest."""
    start = re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]
    return start or "/", pattern[len(start) + 1 :]
