"""An entry of the index as a registered model in MLflow. The digest says which version is which."""

from __future__ import annotations

import logging
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import msgspec

from zoo.agent.manifest import MANIFEST
from zoo.errors import ZooError
from zoo.registry.cards import card
from zoo.registry.entry import NEVER, Entry, Move, Version
from zoo.registry.mlflow_format import DIGEST_TAG, MANIFEST_TAG, write_model
from zoo.registry.mlflow_version_runs import fill_run, run_of
from zoo.registry.pulling import manifest_of, version_manifest
from zoo.storage.objects import Contents
from zoo.tracking.mlflow_runs import PARENT_TAG
from zoo.tracking.tracker import Tracker

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities.model_registry import ModelVersion

INDEX_NUMBER_TAG = "zoo.index_version"
"""Set last, once the version has its card and its run has its curves."""
_MOVED_TAG = "zoo.moved."
_MAX_DESCRIPTION = 5000

log = logging.getLogger("zoo")


class RegisteredModel:
    def __init__(self, tracker: Tracker, client: MlflowClient, entry: Entry) -> None:
        from mlflow import MlflowException

        self.tracker, self._client, self.entry = tracker, client, entry
        self.name = tracker.names.model(entry.name)
        try:
            client.create_registered_model(self.name, tags={"zoo.name": entry.name})
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        self._versions = self._search()

    def numbers(self) -> dict[str, int]:
        """MLflow's number for each digest that it has."""
        found = sorted(self._versions.items(), reverse=True)
        return {v.tags[DIGEST_TAG]: number for number, v in found if DIGEST_TAG in v.tags}

    def holders(self) -> dict[str, str | None]:
        """The digest under each alias. None for a version that is no agent of ours."""
        digests = {number: v.tags.get(DIGEST_TAG) for number, v in self._versions.items()}
        aliases = self._client.get_registered_model(self.name).aliases
        return {alias: digests.get(int(number)) for alias, number in aliases.items()}

    def moved_at(self, alias: str) -> datetime:
        """When a clone last moved the alias, by the index's clock."""
        text = self._client.get_registered_model(self.name).tags.get(_MOVED_TAG + alias)
        return datetime.fromisoformat(text) if text else NEVER

    def set_alias(self, move: Move) -> None:
        number = self.numbers()[move.digest]
        self._client.set_registered_model_alias(self.name, move.alias, str(number))
        time = max(move.time or NEVER, self.moved_at(move.alias)).isoformat()
        self._client.set_registered_model_tag(self.name, _MOVED_TAG + move.alias, time)

    def add(self, version: Version, contents: Contents) -> int:
        """Register an agent, as `version.number` unless MLflow has gone past that."""
        manifest = manifest_of(contents)
        run = run_of(self.tracker, self._client, version, manifest).info
        place = f"models/{version.files[MANIFEST].sha256[:12]}"
        with TemporaryDirectory(prefix="zoo-model-") as folder:
            write_model(Path(folder), version, manifest, contents, run.run_id)
            self._client.log_artifacts(run.run_id, folder, place)
        score = msgspec.structs.asdict(version.score)
        tags = {key: str(value) for key, value in score.items() if value is not None}
        tags |= {DIGEST_TAG: version.digest, MANIFEST_TAG: version.files[MANIFEST].sha256}
        tags |= {PARENT_TAG: manifest.spec.parent.digest} if manifest.spec.parent else {}
        return self._create(version.number, f"{run.artifact_uri}/{place}", run.run_id, tags)

    def complete(self, version: Version) -> bool:
        """Give a registered version its card and its run's curves. False if it had them."""
        number, workspace = self.numbers()[version.digest], self.tracker.workspace
        registered = self._versions[number]
        if registered.tags.get(INDEX_NUMBER_TAG) == str(version.number):
            return False
        try:
            manifest = version_manifest(workspace, self.entry, version)
            text = card(workspace, self.entry, version, manifest)
            # A description that someone wrote in MLflow stays.
            if (registered.description or text).startswith(f"# {self.entry.name}, version"):
                text = text if len(text) <= _MAX_DESCRIPTION else text.partition("## Spec")[0]
                self._client.update_model_version(self.name, str(number), description=text)
            run = self._client.get_run(str(registered.run_id))
            fill_run(self.tracker, self._client, run, self.entry, version, manifest)
        except ZooError as error:
            log.warning("%s MLflow gets its card and curves from a later `zoo sync`.", error)
            return False
        registered.tags[INDEX_NUMBER_TAG] = str(version.number)
        self._client.set_model_version_tag(self.name, str(number), INDEX_NUMBER_TAG, version.number)
        return True

    def renumber(self) -> None:
        """Build the model again with the index's numbers. Only for a store that no one shares."""
        numbers = self.numbers()
        new = {numbers[v.digest]: v.number for v in self.entry.versions if v.digest in numbers}
        if all(old == number for old, number in new.items()):
            return
        in_the_way = {n for n in self._versions if n not in new and n in new.values()}
        if any(DIGEST_TAG not in self._versions[number].tags for number in in_the_way):
            return  # the user registered that one
        new |= {n: n for n in self._versions if n not in new and n not in in_the_way}
        model, versions = self._client.get_registered_model(self.name), self._versions
        self._client.delete_registered_model(self.name)
        self._client.create_registered_model(self.name, model.tags, model.description)
        self._versions = {}
        for old in sorted(new, key=new.__getitem__):
            was = versions[old]
            self._create(new[old], str(was.source), was.run_id, was.tags, was.description)
        for alias, old in model.aliases.items():
            if int(old) in new:
                self._client.set_registered_model_alias(self.name, alias, str(new[int(old)]))

    def _search(self) -> dict[int, ModelVersion]:
        query = f"name = '{self.name}'"
        page = self._client.search_model_versions(query)
        found = list(page)
        while page.token:
            page = self._client.search_model_versions(query, page_token=page.token)
            found += page
        return {int(v.version): v for v in found}

    def _create(
        self,
        number: int,
        source: str,
        run_id: str | None,
        tags: dict[str, str],
        text: str | None = None,
    ) -> int:
        # MLflow only counts upward, so numbers that the index skips are used up first.
        last = max(self._versions, default=0)
        while last + 1 < number:
            last = int(self._client.create_model_version(self.name, source, run_id).version)
            self._client.delete_model_version(self.name, str(last))
        made = self._client.create_model_version(self.name, source, run_id, tags, description=text)
        self._versions[int(made.version)] = made
        return int(made.version)
