"""registry/index/: each agent's versions and aliases, in git, with the hashes of their files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import filelock
import msgspec
from msgspec import Meta

from zoo.agent import atomic
from zoo.agent.manifest import MANIFEST
from zoo.agent.run_folder import folder_name
from zoo.errors import BadInput, did_you_mean
from zoo.spec.algorithms import ALGORITHMS
from zoo.spec.env_ids import successor
from zoo.spec.workspace import Workspace
from zoo.storage.objects import PATH_PART, Files, Sha256

FORMAT = 1
MAX_ENTRY_BYTES = 8 * 2**20
MAX_VERSION = 10_000
LATEST = "latest"

# An index may come from another's repository, and these values go into paths and queries.
_ALIAS = r"^(?!(?i:latest|v\d+)\Z)[A-Za-z][A-Za-z0-9_-]{0,63}\Z"
Number = Annotated[int, Meta(ge=1, le=MAX_VERSION)]


class RecordedScore(msgspec.Struct, frozen=True, kw_only=True):
    """What `zoo eval --seed SEED --episodes EPISODES` gives again."""

    mean_reward: float
    std_reward: float
    success_rate: float | None = None
    episodes: Annotated[int, Meta(ge=1)]
    seed: int

    def __str__(self) -> str:
        success = "" if self.success_rate is None else f", {self.success_rate:.0%} success"
        return f"{self.mean_reward:.1f} +/- {self.std_reward:.1f}{success}"


class Version(msgspec.Struct, kw_only=True):
    number: Number
    digest: Sha256
    score: RecordedScore
    origin: str
    """`pipeline`, `publish`, or the address that it was pulled from."""
    run_id: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")] | None = None
    seconds: Annotated[int, Meta(ge=0)] | None = None
    """How long its run took, where that is known."""
    folder: Annotated[str, Meta(pattern=rf"^registry/(agents|published)(/{PATH_PART})+\Z")] | None
    """Where `dvc pull` puts it. None once the pipeline has built another version there."""
    files: Files

    def __post_init__(self) -> None:
        if MANIFEST not in self.files:
            raise ValueError(f"version {self.number} lists no {MANIFEST}")


class Entry(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    name: Annotated[str, Meta(pattern=rf"^[a-z0-9_]+/{PATH_PART}\Z")]
    latest: int = 0
    """The version that was published or built last."""
    aliases: dict[Annotated[str, Meta(pattern=_ALIAS)], Number] = {}
    versions: list[Version] = []

    @property
    def model_name(self) -> str:
        """MLflow allows no slash."""
        return self.name.replace("/", "-")

    @property
    def next_number(self) -> int:
        return max((version.number for version in self.versions), default=0) + 1

    def label(self, version: Version) -> str:
        return f"{self.name}@{version.number}"

    def aliases_of(self, version: Version) -> list[str]:
        return sorted(alias for alias, number in self.aliases.items() if number == version.number)

    def is_in_use(self, version: Version) -> bool:
        return version.number in (self.latest, *self.aliases.values())

    def with_digest(self, digest: str | None) -> Version | None:
        return next((version for version in self.versions if version.digest == digest), None)

    def select(self, selector: str | None) -> Version:
        """By number or alias. Without either, the latest."""
        numbers = {f"{v}{each.number}": each.number for each in self.versions for v in ("", "v")}
        known = numbers | self.aliases | {LATEST: self.latest}
        for version in self.versions:
            if version.number == known.get(selector or LATEST):
                return version
        offered = [*(str(version.number) for version in self.versions), *self.aliases, LATEST]
        raise BadInput(f"{self.name} has no version {selector}. It has {', '.join(offered)}.")


def agent_name(algo: str, env: str) -> str:
    return f"{algo}/{folder_name(successor(env))}"


def parse_ref(ref: str) -> tuple[str, str | None] | None:
    """The name and selector of `algo/env[@alias|@version]`, if `ref` has that form."""
    name, at, selector = ref.partition("@")
    algo, _, env = name.partition("/")
    if (
        algo in ALGORITHMS
        and re.fullmatch(PATH_PART, folder_name(env))
        and bool(at) == bool(selector)
    ):
        return agent_name(algo, env), selector or None
    return None


def check_fits(value: Entry | Version) -> None:
    """Refuse what could not be read back."""
    try:
        msgspec.json.decode(msgspec.json.encode(value), type=type(value))
    except msgspec.ValidationError as error:
        raise BadInput(f"The registry cannot hold this agent: {error}.") from None


def check_alias(alias: str) -> str:
    if not re.match(_ALIAS, alias):
        raise BadInput(
            f"{alias!r} cannot be an alias. Use up to 64 letters, digits, - and _, beginning with "
            "a letter, and neither `latest` nor a version such as v1."
        )
    return alias


@dataclass(frozen=True)
class Index:
    workspace: Workspace

    def names(self) -> list[str]:
        files = (self.workspace.registry / "index").glob("*/[!.]*.json")
        return sorted(f"{file.parent.name}/{file.stem}" for file in files)

    def path(self, name: str) -> Path:
        return self.workspace.registry / "index" / f"{name}.json"

    def read(self, name: str) -> Entry:
        """The entry, which has no versions if the name is new."""
        path = self.path(name)
        if not path.exists():
            return Entry(name=name)
        try:
            if path.stat().st_size > MAX_ENTRY_BYTES:
                raise ValueError(f"it is over the limit of {MAX_ENTRY_BYTES // 2**20} MiB")
            content = msgspec.json.decode(path.read_bytes(), type=dict)
            if content.get("format") != FORMAT:
                raise BadInput(
                    f"{path} has format {content.get('format')}, and this sb3-zoo reads up to "
                    f"{FORMAT}. Upgrade sb3-zoo."
                )
            entry = msgspec.convert(content, Entry)
            numbers = [version.number for version in entry.versions]
            if entry.name != name or len(set(numbers)) < len(numbers):
                raise ValueError("it has another name inside, or a version number twice")
            if not {entry.latest, *entry.aliases.values()} <= set(numbers):
                raise ValueError("`latest` or an alias names a version that it does not have")
        except (OSError, ValueError, msgspec.MsgspecError, RecursionError) as error:
            raise BadInput(
                f"Cannot read {path}: {error}. Finish its merge, or restore it from git."
            ) from None
        return entry

    def find(self, ref: str) -> tuple[Entry, Version]:
        name, selector = parse_ref(ref) or (ref, None)
        if name not in (names := self.names()):
            raise BadInput(
                f"The registry has no {ref}.{did_you_mean(name, names)} "
                "`zoo list --agents` shows what it has, and `zoo publish RUN` adds to it."
            )
        entry = self.read(name)
        return entry, entry.select(selector)

    def write(self, entry: Entry) -> None:
        """Call this, and the `read` before it, inside `locked`."""
        check_fits(entry)
        self.path(entry.name).parent.mkdir(parents=True, exist_ok=True)
        atomic.write_json(self.path(entry.name), entry)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the registry's only writer. One thread may nest this."""
        path = self.workspace.local_state / "locks" / "registry"
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path, is_singleton=True):
            yield
