"""Compares the package versions that an agent was saved with to those installed."""

from __future__ import annotations

import platform
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib import metadata

import zoo

CORE = (
    *("python", "cloudpickle", "torch", "numpy", "stable-baselines3", "sb3-contrib"),
    *("gymnasium", "sb3-zoo"),
)
_NEWER_MAJOR_REFUSED = ("python", "torch", "numpy", "stable-baselines3", "gymnasium")
_PICKLE_DEPENDS_ON = ("python", "cloudpickle")


@dataclass(frozen=True)
class Difference:
    name: str
    saved: str | None
    installed: str | None

    def __str__(self) -> str:
        saved, installed = self.saved or "not recorded", self.installed or "none"
        return f"{self.name}: saved {saved}, installed {installed}"

    def why_refused(self, *, strict: bool, opens_pickle: bool) -> str | None:
        saved, installed = release(self.saved), release(self.installed)
        if self.name in _NEWER_MAJOR_REFUSED and installed and saved[:1] > installed[:1]:
            return f"it was saved with a newer major release of {self.name}"
        if opens_pickle and self.name in _PICKLE_DEPENDS_ON:
            only_the_patch_differs = self.name == "python" and saved[:2] == installed[:2]
            if not only_the_patch_differs:
                return f"its pickles need the {self.name} that wrote them"
        return "--strict allows no difference" if strict else None


def release(version: str | None) -> tuple[int, ...]:
    numbers = re.match(r"\d{1,9}(\.\d{1,9})*", version or "")
    return tuple(map(int, numbers[0].split("."))) if numbers else ()


def installed_version(name: str) -> str | None:
    if name == "python":
        return platform.python_version()
    if name == "sb3-zoo":
        return zoo.__version__
    try:
        return metadata.version(name)
    except (metadata.PackageNotFoundError, ValueError):
        return None


def installed_versions(extra: Iterable[str] = ()) -> dict[str, str]:
    versions = {name: installed_version(name) for name in (*CORE, *extra)}
    return {name: version for name, version in versions.items() if version}


def differences(
    saved: Mapping[str, str], installed: Callable[[str], str | None] = installed_version
) -> list[Difference]:
    names = dict.fromkeys([*CORE, *saved])
    pairs = (Difference(name, saved.get(name), installed(name)) for name in names)
    return [pair for pair in pairs if pair.saved != pair.installed]
