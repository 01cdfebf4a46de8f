"""Brings MLflow's registry into line with the index."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from zoo.errors import RunFailed, ZooError
from zoo.registry.entry import NEVER, Entry
from zoo.registry.index import Index
from zoo.registry.mlflow_format import DIGEST_TAG
from zoo.registry.mlflow_models import INDEX_NUMBER_TAG, RegisteredModel
from zoo.registry.pulling import whole_contents
from zoo.registry.settling import settle
from zoo.tracking.mlflow_compat import StoredModel
from zoo.tracking.tracker import Tracker, client_settings

if TYPE_CHECKING:
    from mlflow import MlflowClient

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class SyncedModel:
    name: str
    version: int
    mlflow_version: int
    changed: bool


@contextmanager
def using_mlflow(tracker: Tracker) -> Iterator[MlflowClient]:
    """A client. Whatever fails in the block is reported without credentials."""
    with client_settings():
        client = tracker.reach()
        try:
            yield client
        except ZooError:
            raise
        except Exception as error:
            raise RunFailed(
                f"The registry at {tracker.address} failed: {tracker.explain(error)}. "
                "It is safe to run the command again."
            ) from None


def if_mirrored(entry: Entry, stored: StoredModel | None) -> list[SyncedModel] | None:
    """What `mirror_entry` would return, if it has nothing to do."""
    if stored is None:
        return None
    for version in entry.versions:
        tags = stored.versions.get(version.number, {})
        if (tags.get(DIGEST_TAG), tags.get(INDEX_NUMBER_TAG)) != (
            version.digest,
            f"{version.number}",
        ):
            return None
    if any(stored.aliases.get(alias) != entry.select(alias).number for alias in entry.aliases):
        return None
    return [SyncedModel(entry.name, v.number, v.number, changed=False) for v in entry.versions]


def mirror_entry(model: RegisteredModel) -> list[SyncedModel]:
    """Settle the model's entry, and give MLflow the versions and aliases that it lacks."""
    tracker, entry, before = model.tracker, model.entry, model.numbers()
    settle(Index(tracker.workspace), entry, {} if tracker.owns_registry else before)
    for version in entry.versions:
        if version.digest not in before:
            try:
                model.add(version, whole_contents(tracker.workspace, entry, version))
            except ZooError as error:
                if entry.is_in_use(version):
                    raise
                log.warning("%s It is left out of MLflow.", error)
    if tracker.owns_registry:
        model.renumber()
    synced, numbers = [], model.numbers()
    for version in (version for version in entry.versions if version.digest in numbers):
        number = numbers[version.digest]
        is_changed = model.complete(version) or before.get(version.digest) != number
        if is_changed and number != version.number:
            log.warning(
                "%s is version %s in MLflow, which had given its number away.",
                *(entry.label(version), number),
            )
        synced.append(SyncedModel(entry.name, version.number, number, is_changed))
    _mirror_aliases(model)
    return synced


def _mirror_aliases(model: RegisteredModel) -> None:
    holders = model.holders()
    for alias, move in model.entry.aliases.items():
        if holders.get(alias) == move.digest:
            continue
        # A clone that lags must not undo a team's promotion.
        is_newer = (move.time or NEVER) > model.moved_at(alias)
        if alias not in holders or is_newer or model.tracker.owns_registry:
            model.set_alias(move)
        else:
            log.warning(
                "MLflow has another %s@%s than this clone, and keeps it. `git pull`, or move it "
                "with `zoo promote`.",
                *(model.entry.name, alias),
            )
