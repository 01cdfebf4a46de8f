"""What a user calls a run. None of it is part of the run's identity."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import msgspec

from zoo.agent import atomic
from zoo.agent.run_folder import RunFolder

FILE_NAME = "labels.json"

log = logging.getLogger("zoo")


class Labels(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str = ""
    tags: tuple[str, ...] = ()
    note: str = ""
    variant: dict[str, str] = {}
    """The run's place on each axis of `zoo sweep --vary`."""

    def __or__(self, newer: Labels) -> Labels:
        return Labels(
            name=newer.name or self.name,
            tags=tuple(dict.fromkeys([*self.tags, *newer.tags])),
            note=newer.note or self.note,
            variant=newer.variant or self.variant,
        )

    @property
    def variant_text(self) -> str:
        return " ".join(f"{key.rpartition('.')[2]}={text}" for key, text in self.variant.items())

    def match(self, name: str | None, tags: Sequence[str], note: str | None) -> bool:
        has_note = (note or "").lower() in self.note.lower()
        return name in (None, self.name) and set(tags) <= set(self.tags) and has_note


def read_labels(run: RunFolder) -> Labels:
    path = run.path / FILE_NAME
    try:
        return msgspec.json.decode(path.read_bytes(), type=Labels)
    except FileNotFoundError:
        return Labels()
    except (OSError, msgspec.DecodeError, RecursionError) as error:
        log.warning("%s is damaged, so the run has no name or tags: %s.", path, error)
        return Labels()


def add_labels(run: RunFolder, labels: Labels) -> None:
    if labels != Labels() and (joined := (old := read_labels(run)) | labels) != old:
        # Beside the run: a worker that is starting removes partial files inside it.
        draft = atomic.partial_name(run.path)
        atomic.write_json(draft, joined)
        draft.replace(run.path / FILE_NAME)
