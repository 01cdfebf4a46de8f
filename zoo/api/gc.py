"""`zoo gc`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from zoo.errors import BadInput, ZooError, did_you_mean
from zoo.experiments.garbage import KINDS, Garbage
from zoo.experiments.needs import Needs
from zoo.spec.options.declaration import Options, option
from zoo.spec.options.keywords import takes
from zoo.spec.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class GcOptions(Options):
    """What to remove"""

    yes: bool = option(False, "remove it, instead of only listing it")
    only_kinds: Sequence[str] = option(
        (), f"only these of: {', '.join(KINDS)}", "--only", metavar="KIND"
    )


class Unneeded(msgspec.Struct, frozen=True):
    kind: str
    name: str
    """A folder, or the tag of an image."""
    bytes: int
    removed: bool = False
    error: str | None = None


class Collected(msgspec.Struct, frozen=True):
    items: list[Unneeded]
    bytes: int
    """Of all items. Layers that images share count for each."""


@takes(GcOptions)
def gc(options: GcOptions, workspace: Workspace) -> Collected:
    """List what nothing needs, and with `yes` remove it.

    Unfinished runs, the registry's versions, and whatever a spec names are never touched.

    Example:
        >>> [(item.name, item.bytes) for item in zoo.gc().items]
    """
    for kind in set(options.only_kinds) - KINDS.keys():
        raise BadInput(
            f"--only takes {', '.join(KINDS)}, and not {kind!r}.{did_you_mean(kind, KINDS)}"
        )
    needs, kinds = Needs.of(workspace), dict.fromkeys(options.only_kinds or KINDS)
    found = [(kind, garbage) for kind in kinds for garbage in KINDS[kind](needs)]
    items = [_item(kind, garbage, remove=options.yes) for kind, garbage in found]
    return Collected(items, sum(item.bytes for item in items))


def _item(kind: str, garbage: Garbage, *, remove: bool) -> Unneeded:
    try:
        if remove:
            garbage.remove()
    except (ZooError, OSError) as error:
        return Unneeded(kind, garbage.name, garbage.size, error=str(error))
    return Unneeded(kind, garbage.name, garbage.size, removed=remove)
