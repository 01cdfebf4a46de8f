"""Taking an agent out of a team's MLflow registry."""

from __future__ import annotations

import logging
import re
from pathlib import Path

from zoo.agent import atomic
from zoo.errors import BadInput, GateRefused, RunFailed
from zoo.registry.index import Index
from zoo.registry.mlflow_format import AGENT_FOLDER, MANIFEST_TAG, REPAIR, is_whole
from zoo.tracking.tracker import Tracker, client_settings

log = logging.getLogger("zoo")


def download(tracker: Tracker, name: str, selector: str) -> Path:
    """The folder of the version with this number or alias. A whole copy is kept and used again."""
    with client_settings():
        from mlflow import MlflowException
        from mlflow.artifacts import download_artifacts

        client = tracker.reach()
        find = client.get_model_version if selector.isdigit() else client.get_model_version_by_alias
        try:
            version = find(name, selector)
        except MlflowException as error:
            raise BadInput(
                f"MLflow at {tracker.address} does not give {name}@{selector}: "
                f"{tracker.explain(error)}. `zoo sync` registers this workspace's versions."
            ) from None
        label = f"version {version.version} of {name}"
        manifest_hash = version.tags.get(MANIFEST_TAG, "")
        if not re.fullmatch("[0-9a-f]{64}", manifest_hash):
            raise GateRefused(f"MLflow's {label} is no sb3-zoo agent, so it is not opened.")
        folder = tracker.workspace.cache / "models" / manifest_hash[:16]
        with Index(tracker.workspace).locked():
            if not is_whole(folder / AGENT_FOLDER, manifest_hash):
                with atomic.new_folder(folder) as draft:
                    source, uri = f"{version.source}/{AGENT_FOLDER}", client.tracking_uri
                    try:
                        download_artifacts(source, dst_path=str(draft), tracking_uri=uri)
                    except Exception as error:
                        raise RunFailed(
                            f"Cannot download {label}: {tracker.explain(error)}. Check MLflow's "
                            "artifact store and your AWS credentials."
                        ) from None
                    if not is_whole(draft / AGENT_FOLDER, manifest_hash):
                        raise GateRefused(f"MLflow's {label} does not match its SHA-256. {REPAIR}")
    log.info("Using %s from MLflow at %s.", label, tracker.address)
    return folder / AGENT_FOLDER
