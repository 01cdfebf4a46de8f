"""`differences` decides whether two runs are the same experiment. Every verb asks it."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from zoo.agent import versions
from zoo.agent.changes import changes
from zoo.agent.identity.files import MISSING, Locator, shown
from zoo.agent.identity.packages import NUMERICS, computing
from zoo.agent.manifest import Manifest
from zoo.agent.provenance import Provenance
from zoo.spec.evaluation import deciding_evaluation, evaluation_decides_bits
from zoo.spec.masking import mask
from zoo.spec.run_spec import RunSpec

EDITED = ">"
"""Joins the hashes of a file that changed during its run, oldest first."""

INCOMPLETE = (
    "Runs of sb3-zoo 0.1.0 recorded only the modules that their spec names, so your other files "
    "cannot be compared. They are taken to be unchanged."
)

_NOT_IN_IDENTITY = ("format", "reporting", "config", "env_asked")
_MAX_IN_A_LINE = 4


class Identity(msgspec.Struct, frozen=True, omit_defaults=True):
    """A part that is empty is not compared."""

    spec: dict[str, Any] = {}
    files: dict[str, str] = {}
    packages: dict[str, str] = {}
    modules: dict[str, str] = {}
    """Hashes of the bytes of the named modules, which is all that release 1 recorded."""
    is_complete: bool = True
    """False for a run of release 1 that used the user's code."""

    def __or__(self, other: Identity) -> Identity:
        """The code and packages of both."""
        parts = ("files", "packages", "modules")
        joined = {part: getattr(other, part) | getattr(self, part) for part in parts}
        return Identity(**joined, is_complete=self.is_complete and other.is_complete)


@dataclass(frozen=True)
class Difference:
    part: Literal["spec", "files", "packages"]
    key: str
    a: Any
    b: Any

    def __str__(self) -> str:
        if self.part != "files":
            return f"{self.key} changed from {self.a} to {self.b}"
        return f"{shown(self.key)} {'is missing' if self.b == MISSING else 'changed'}"


def differences(a: Identity, b: Identity) -> list[Difference]:
    """Empty for the same experiment.

    Two seeds may read different files, so only what both runs recorded is compared.
    """
    found = changes(a.spec, b.spec) if a.spec and b.spec else []
    is_complete = a.is_complete and b.is_complete
    modules = {} if is_complete else _conflicts(a.modules, b.modules)
    files = {_as_file(name): pair for name, pair in modules.items()} | _conflicts(a.files, b.files)
    packages = _conflicts(a.packages, b.packages)
    return [
        *(Difference("spec", change.key, change.a, change.b) for change in found),
        *(Difference("files", name, *pair) for name, pair in files.items()),
        *(Difference("packages", name, *pair) for name, pair in packages.items()),
    ]


def identity_of(provenance: Provenance | Manifest, spec: RunSpec | None = None) -> Identity:
    runtime = provenance.runtime
    numerics = {NUMERICS: str(runtime.numerics_version)} if runtime.numerics_version else {}
    return Identity(
        spec=spec_identity(spec) if spec else {},
        files=runtime.files or {},
        packages=computing(provenance.versions) | numerics,
        modules=runtime.user_code,
        is_complete=runtime.files is not msgspec.UNSET or not runtime.user_code,
    )


def spec_identity(spec: RunSpec) -> dict[str, Any]:
    """Every value that decides the bits. Credentials are masked, so a new key changes nothing."""
    fields = {k: v for k, v in msgspec.to_builtins(spec).items() if k not in _NOT_IN_IDENTITY}
    if evaluation_decides_bits(spec):
        fields["reporting"] = deciding_evaluation(spec)
    if spec.parent:
        has_buffer = bool(spec.parent.replay_buffer)
        fields["parent"] = {"digest": spec.parent.digest, "replay_buffer": has_buffer}
    return mask(fields)


@dataclass(frozen=True)
class Today:
    """The code and packages that a run would get if it started now."""

    locator: Locator
    numerics_version: int
    version_of: Callable[[str], str | None] = versions.installed_version
    _known: dict[tuple[str, str], Any] = dataclasses.field(default_factory=dict, init=False)

    def changes_since(self, recorded: Identity) -> list[Difference]:
        """A run is stale if there are any."""
        names = recorded.packages.keys() - {NUMERICS}
        packages = computing({name: self._once(self.version_of, name) for name in names})
        modules = {} if recorded.is_complete else recorded.modules
        now = Identity(
            files={name: self._once(self.locator.hash_of, name) for name in recorded.files},
            packages=packages | {NUMERICS: str(self.numerics_version)},
            modules={name: self._once(self._bytes_hash, name) for name in modules},
        )
        return differences(recorded, now)

    def edits_since(self, recorded: Identity) -> list[Difference]:
        """The files that changed after the run last read them."""
        found = (each for each in self.changes_since(recorded) if each.part == "files")
        return [each for each in found if each.a.rpartition(EDITED)[2] != each.b]

    def _bytes_hash(self, module: str) -> str:
        path = self.locator.module_file(module)
        return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else MISSING

    def _once(self, function: Callable[[str], Any], name: str) -> Any:
        if (key := (function.__name__, name)) not in self._known:
            self._known[key] = function(name)
        return self._known[key]


def code_labels(identities: Sequence[Identity]) -> list[str]:
    """Equal for runs that do not differ, and naming what sets the others apart."""
    joined: list[Identity] = []
    numbers = []
    for identity in identities:
        fitting = (n for n, group in enumerate(joined) if not differences(group, identity))
        if (number := next(fitting, len(joined))) == len(joined):
            joined.append(identity)
        joined[number] |= identity
        numbers.append(number)
    labels: list[str] = []
    for group in joined:
        firsts = (
            found[0]
            for other in joined
            if other is not group and (found := differences(group, other))
        )
        parts = dict.fromkeys(f"{each.key.rpartition('/')[2]} {_short(each)}" for each in firsts)
        label = ", ".join(list(parts)[:2])
        labels.append(f"{label} #{len(labels) + 1}" if label in labels else label)
    return [labels[number] for number in numbers]


def _short(difference: Difference) -> str:
    if difference.part != "files":
        return str(difference.a)
    return EDITED.join(version[:6] for version in difference.a.split(EDITED))


def in_one_line(found: Sequence[Difference]) -> str:
    more = len(found) - _MAX_IN_A_LINE
    return ", ".join([*map(str, found[:_MAX_IN_A_LINE]), *[f"and {more} more"] * (more > 0)])


def _conflicts(a: Mapping[str, str], b: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """A file that changed during a run matches no other run's."""
    pairs = ((key, (a[key], b[key])) for key in sorted(a.keys() & b.keys()))
    return {key: pair for key, pair in pairs if pair[0] != pair[1] or EDITED in pair[0]}


def _as_file(module: str) -> str:
    return module if module.endswith(".py") else f"{module.replace('.', '/')}.py"
