"""The index's two formats: format 2 has a record on each line, and format 1 is one JSON object."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec

from zoo.errors import BadInput
from zoo.registry.entry import Alias, Move, Name, Number, Record, Version

FORMAT = 2
CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")


class Header(msgspec.Struct, frozen=True):
    format: int
    name: Name


class _Format1(msgspec.Struct):
    name: Name
    latest: int = 0
    aliases: dict[Alias, Number] = {}
    versions: list[Version] = []


def lines_of(content: bytes) -> list[bytes]:
    """Each line once. Both sides of a conflict count, so none needs an editor."""
    lines = map(bytes.strip, content.removeprefix(b"\xef\xbb\xbf").splitlines())
    return [line for line in dict.fromkeys(lines) if line and not line.startswith(CONFLICT_MARKERS)]


def parse(path: Path, name: str, content: bytes) -> list[Record]:
    """Raises ValueError or one of msgspec's errors for a damaged file."""
    if path.suffix == ".json":
        return _from_format_1(path, name, msgspec.json.decode(content, type=dict))
    objects = [msgspec.json.decode(line, type=dict) for line in lines_of(content)]
    for header in [each for each in objects if "format" in each] or [{}]:
        _check_header(path, name, header, FORMAT)
    return msgspec.convert([each for each in objects if "format" not in each], list[Record])


def _check_header(path: Path, name: str, header: dict[str, Any], expected: int) -> None:
    if isinstance(stored := header.get("format"), int) and stored > FORMAT:
        raise BadInput(
            f"{path} has format {stored}, and this sb3-zoo reads up to {FORMAT}. Upgrade sb3-zoo."
        )
    if (stored, header.get("name")) != (expected, name):
        raise ValueError(f"it does not say that it is {name} in format {expected}")


def _from_format_1(path: Path, name: str, content: dict[str, Any]) -> list[Record]:
    """The same file gives the same records in every clone, so their migrations merge."""
    _check_header(path, name, content, 1)
    old = msgspec.convert(content, _Format1)
    digests = {version.number: version.digest for version in old.versions}
    if not {old.latest, *old.aliases.values()} <= digests.keys():
        raise ValueError("`latest` or an alias names a version that it does not have")
    return [
        *sorted(old.versions, key=lambda version: version.number == old.latest),
        *(Move(alias=alias, digest=digests[number]) for alias, number in old.aliases.items()),
    ]
