"""Whether a version on this machine would pass steps 1 to 4 of the gate, for `zoo list`."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

import zoo
from zoo.agent import atomic, versions
from zoo.agent.gate import GateOptions, check_spec
from zoo.agent.manifest import read_manifest
from zoo.errors import ZooError
from zoo.registry.entry import Version
from zoo.spec.workspace import Workspace
from zoo.storage.objects import Damaged, Missing, read_agent

_MOST_KEPT = 20_000
_Passed = dict[str, dict[str, str]]
"""The library versions of each agent that passed, by the state of its files."""


class LoadCheck:
    """Files that passed are not read again until they change. A load always reads them."""

    def __init__(self, workspace: Workspace) -> None:
        self._file = workspace.local_state / "loadable.json"
        self._rules = [zoo.__version__, *sorted(workspace.trusted_names())]
        self._installed = cache(versions.installed_version)
        self._passed: _Passed = {}
        with suppress(OSError, msgspec.DecodeError):
            self._passed = msgspec.json.decode(self._file.read_bytes(), type=_Passed)
        self._count = len(self._passed)

    def why_refused(self, folder: Path, version: Version) -> str | None:
        state = self._state(folder, version)
        try:
            if state not in self._passed:
                read_agent(folder, version.files)
                manifest = read_manifest(folder)
                check_spec(folder, manifest.spec, GateOptions())
                self._passed[state] = manifest.versions
        except (Missing, Damaged) as file:
            return f"{file} is damaged; `zoo pull` repairs it"
        except ZooError as refusal:
            return " ".join(str(refusal).split())
        found = versions.differences(self._passed[state], self._installed)
        reasons = (each.why_refused(strict=False, opens_pickle=False) for each in found)
        return next(filter(None, reasons), None)

    def save(self) -> None:
        if len(self._passed) > self._count:
            newest = dict(list(self._passed.items())[-_MOST_KEPT:])
            with suppress(OSError):  # the workspace may be read-only
                self._file.parent.mkdir(exist_ok=True)
                atomic.write_bytes(self._file, msgspec.json.encode(newest))

    def _state(self, folder: Path, version: Version) -> str:
        facts: list[object] = [self._rules]
        for name, file in version.files.items():
            with suppress(OSError):
                stat = (folder / name).stat()
                facts += [file.sha256, stat.st_ino, stat.st_size, stat.st_ctime_ns]
        return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:32]
