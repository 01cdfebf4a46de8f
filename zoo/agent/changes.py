"""The differences between two nested mappings."""

from __future__ import annotations

from typing import Any

import msgspec


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    key: str
    a: Any
    b: Any
    patch: str = ""
    """For one of the user's files, a unified diff of the two copies."""


def changes(a: Any, b: Any, key: str = "") -> list[Change]:
    if not all(isinstance(side, dict) for side in (a, b)):
        return [] if a == b else [Change(key, a, b)]
    return [
        change
        for name in a | b
        for change in changes(a.get(name), b.get(name), f"{key}.{name}" if key else name)
    ]
