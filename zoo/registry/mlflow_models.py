"""An entry of the index as a registered model in MLflow. The digest says which version is which."""

from __future__ import annotations

import hashlib
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import msgspec
import yaml

from zoo.agent.gate import check_files
from zoo.agent.manifest import MANIFEST, Manifest, read_manifest
from zoo.agent.provenance import Provenance
from zoo.errors import GateRefused
from zoo.registry.index import Entry, Version
from zoo.spec.yaml_files import read_yaml
from zoo.storage.objects import Contents, write_agent
from zoo.tracking import labels
from zoo.tracking.mlflow_runs import run_with_id
from zoo.tracking.tracker import Tracker

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run
    from mlflow.entities.model_registry import ModelVersion

DIGEST_TAG = "zoo.digest"
MANIFEST_TAG = "zoo.manifest_sha256"
AGENT_FOLDER = "agent"
REPAIR = "Delete the version in MLflow, and `zoo sync` registers it again from DVC."
_MAX_DESCRIPTION = 5000


class RegisteredModel:
    def __init__(self, tracker: Tracker, client: MlflowClient, entry: Entry) -> None:
        from mlflow import MlflowException

        self._tracker, self._client, self._entry = tracker, client, entry
        self.name = entry.model_name
        try:
            client.create_registered_model(self.name, tags={"zoo.name": entry.name})
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise

    def versions(self) -> list[ModelVersion]:
        query = f"name = '{self.name}'"
        page = self._client.search_model_versions(query)
        found = list(page)
        while page.token:
            page = self._client.search_model_versions(query, page_token=page.token)
            found += page
        return sorted(found, key=lambda version: int(version.version))

    def numbers(self) -> dict[str, int]:
        """MLflow's number for each digest that it has."""
        ours = (version for version in reversed(self.versions()) if DIGEST_TAG in version.tags)
        return {version.tags[DIGEST_TAG]: int(version.version) for version in ours}

    def holders(self) -> dict[str, str | None]:
        """The digest under each alias. None for a version that is no agent of ours."""
        digests = {int(v.version): v.tags.get(DIGEST_TAG) for v in self.versions()}
        aliases = self._client.get_registered_model(self.name).aliases
        return {alias: digests.get(int(number)) for alias, number in aliases.items()}

    def set_alias(self, alias: str, number: int) -> None:
        self._client.set_registered_model_alias(self.name, alias, str(number))

    def describe(self, number: int, card: str) -> None:
        text = card if len(card) <= _MAX_DESCRIPTION else card.partition("## Spec")[0]
        self._client.update_model_version(self.name, str(number), description=text)

    def add(self, version: Version, manifest: Manifest, contents: Contents) -> int:
        """Register an agent, as `version.number` unless MLflow has gone past that."""
        run = self._run_of(version, manifest)
        place = f"models/{version.files[MANIFEST].sha256[:12]}"
        with TemporaryDirectory(prefix="zoo-model-") as folder:
            _write_model(Path(folder), version, manifest, contents, run.info.run_id)
            self._client.log_artifacts(run.info.run_id, folder, place)
        source = (self.name, f"{run.info.artifact_uri}/{place}", run.info.run_id)
        # MLflow only counts upward, so numbers that the index skips are used up first.
        last = max((int(each.version) for each in self.versions()), default=0)
        while last + 1 < version.number:
            last = int(self._client.create_model_version(*source).version)
            self._client.delete_model_version(self.name, str(last))
        score = msgspec.structs.asdict(version.score)
        tags = {key: str(value) for key, value in score.items() if value is not None}
        tags |= {DIGEST_TAG: version.digest, MANIFEST_TAG: version.files[MANIFEST].sha256}
        return int(self._client.create_model_version(*source, tags=tags).version)

    def _run_of(self, version: Version, manifest: Manifest) -> Run:
        """The run that trained it or, where this tracker lacks that, one made from the manifest."""
        from mlflow.entities import Metric, Param, RunTag

        spec, now = manifest.spec, time.time()
        for run_id in filter(None, [version.run_id, f"agent-{version.digest[:32]}"]):
            name = labels.run_name(spec, "")
            run = run_with_id(self._tracker, self._client, run_id, spec.env, name, now)
            if run.info.lifecycle_stage == "active":
                break
        run_id = run.info.run_id
        if not run.data.params:
            made_with = Provenance(versions=manifest.versions, runtime=manifest.runtime)
            params = [Param(*pair) for pair in labels.params(spec, made_with).items()]
            tags = [
                RunTag("zoo.group", labels.group_name(spec)),
                RunTag(DIGEST_TAG, version.digest),
            ]
            self._client.set_terminated(run_id)
            self._client.log_batch(run_id, params=params, tags=tags, synchronous=True)
        scores = [
            Metric(f"score/{key}", value, round(now * 1000), manifest.timesteps)
            for key in ("mean_reward", "std_reward", "success_rate")
            if (value := getattr(version.score, key)) is not None
        ]
        self._client.log_batch(run_id, metrics=scores, synchronous=True)
        return run


def is_whole(agent: Path, manifest_hash: str | None) -> bool:
    """The hash vouches for the manifest, and the manifest for the tensors."""
    try:
        if hashlib.sha256((agent / MANIFEST).read_bytes()).hexdigest() != manifest_hash:
            return False
    except OSError:
        return False
    manifest = read_manifest(agent)  # whole, so a refusal here has another cause to tell
    try:
        check_files(agent, manifest)
    except GateRefused:
        return False
    return True


def check_model(agent: Path) -> None:
    """Check the agent of a downloaded model against the MLmodel file beside it."""
    metadata = read_yaml(agent.parent / "MLmodel").get("metadata") or {}
    if not is_whole(agent, metadata.get(MANIFEST_TAG)):
        raise GateRefused(f"A file of this MLflow model does not match its SHA-256. {REPAIR}")


def _write_model(
    folder: Path, version: Version, manifest: Manifest, contents: Contents, run_id: str
) -> None:
    """A pyfunc model that holds no code. With no requirements file, MLflow installs nothing."""
    write_agent(folder / AGENT_FOLDER, contents)
    flavour = {
        "loader_module": "zoo.pyfunc",
        "data": AGENT_FOLDER,
        "python_version": manifest.versions.get("python"),
        "config": {"strict": False, "allow_mismatch": False, "trust": []},
    }
    model = {
        "flavors": {"python_function": flavour},
        "run_id": run_id,
        "metadata": {DIGEST_TAG: version.digest, MANIFEST_TAG: version.files[MANIFEST].sha256},
    }
    (folder / "MLmodel").write_text(yaml.safe_dump(model))
