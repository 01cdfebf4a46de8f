"""Brings an entry into order after a merge or an upgrade: its numbers, .dvc files and cards."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence

from zoo.errors import ZooError
from zoo.registry.cards import card_path, is_card_of, write_card
from zoo.registry.entry import Claim, Entry, Renumbering
from zoo.registry.index import Index
from zoo.registry.pointers import prepare_git, track_versions
from zoo.registry.pulling import version_manifest

log = logging.getLogger("zoo")


def settle(index: Index, entry: Entry, in_mlflow: Mapping[str, int]) -> None:
    """`in_mlflow` has the numbers that a team's MLflow has given to digests. Hold the lock."""
    workspace, is_changed = index.workspace, not entry.is_settled
    if is_changed:
        renumber(entry, in_mlflow, index.shared_claims(entry.name))
    if is_changed or index.has_merge_leftovers(entry.name):
        index.write(entry)
        # Format 1 listed each folder here, which one line above it has replaced.
        (workspace.registry / "published" / entry.name / ".gitignore").unlink(missing_ok=True)
        _remove_cards_of_no_version(index, entry)
        prepare_git(workspace)
    track_versions(workspace, entry)
    for version in entry.versions:
        if not is_card_of(workspace, entry, version):
            try:
                write_card(workspace, entry, version, version_manifest(workspace, entry, version))
            except ZooError as error:
                card_path(workspace, entry, version).unlink(missing_ok=True)
                log.warning("%s Its card is written by the next `zoo sync` after that.", error)


def renumber(entry: Entry, in_mlflow: Mapping[str, int], in_git: Sequence[Claim]) -> None:
    """A number stays with the version that others knew first by it."""
    claims = entry.claims + [(version.number, version.digest) for version in entry.versions]
    claims = list(dict.fromkeys(claims))
    from_mlflow = [(number, digest) for digest, number in in_mlflow.items()]
    agreed = [claim for claim in from_mlflow if claim in claims]
    shared = [claim for claim in in_git if claim in claims]
    kept: dict[str, int] = {}
    for number, digest in (*agreed, *shared, *from_mlflow, *claims):
        if digest not in kept and number not in kept.values():
            kept[digest] = number
    for old, digest in claims:
        if digest not in kept:
            kept[digest] = max(entry.next_number, max(kept.values()) + 1)
        if old != kept[digest]:
            entry.add(Renumbering(digest=digest, old=old, new=kept[digest]))
            log.warning(
                "The %s@%s with digest %s becomes version %s. Commit registry/.",
                *(entry.name, old, digest[:12], kept[digest]),
            )


def _remove_cards_of_no_version(index: Index, entry: Entry) -> None:
    numbers = {version.number for version in entry.versions}
    for record in entry.records:
        if isinstance(record, Renumbering) and record.old not in numbers:
            card = index.workspace.registry / "cards" / entry.name / f"{record.old}.md"
            card.unlink(missing_ok=True)
