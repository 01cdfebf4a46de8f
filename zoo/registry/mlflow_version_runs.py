"""The MLflow run that a version links to: its own, or one made from what the registry keeps."""

from __future__ import annotations

import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from zoo.agent.manifest import Manifest
from zoo.agent.run_folder import RunFolder
from zoo.registry.entry import Entry, Version
from zoo.registry.run_logs import write_run
from zoo.tracking import artifacts, labels
from zoo.tracking.metrics_tail import MetricsTail
from zoo.tracking.mirror import METRICS_PER_BATCH, describing_tags
from zoo.tracking.mlflow_compat import last_steps
from zoo.tracking.mlflow_runs import FOLDER_TAG, run_with_id
from zoo.tracking.tracker import Tracker

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run


def run_of(tracker: Tracker, client: MlflowClient, version: Version, manifest: Manifest) -> Run:
    from mlflow.entities import Metric

    spec, now = manifest.spec, time.time()
    for run_id in filter(None, [version.run_id, f"agent-{version.digest[:32]}"]):
        started = now - (version.seconds or 0)
        run = run_with_id(tracker, client, run_id, spec.env, _name(manifest), started)
        if run.info.lifecycle_stage == "active":
            break
    scores = [
        Metric(f"score/{key}", value, round(now * 1000), manifest.timesteps)
        for key in ("mean_reward", "std_reward", "success_rate")
        if (value := getattr(version.score, key)) is not None
    ]
    client.log_batch(run.info.run_id, metrics=scores, synchronous=True)
    return run


def fill_run(
    tracker: Tracker,
    client: MlflowClient,
    run: Run,
    entry: Entry,
    version: Version,
    manifest: Manifest,
) -> None:
    """Give it the params, tags and curves of an ordinary run, unless a run folder feeds it."""
    from mlflow.entities import Param, RunTag

    if FOLDER_TAG in run.data.tags or run.info.lifecycle_stage != "active":
        return
    run_id = run.info.run_id
    with TemporaryDirectory(prefix="zoo-run-") as scratch:
        kept = write_run(tracker.workspace, entry, version, manifest, Path(scratch))
        spec, provenance = kept.spec(), kept.provenance()
        params = labels.params(spec, provenance).items()
        tags = describing_tags(kept) | {"zoo.digest": version.digest, "zoo.state": "finished"}
        client.log_batch(
            run_id,
            params=[Param(key, value) for key, value in params if key not in run.data.params],
            tags=[RunTag(*pair) for pair in tags.items()],
            synchronous=True,
        )
        _send_metrics(client, run, kept)
        files = [*artifacts.description_files(kept), *artifacts.result_files(kept)]
        for file, folder in artifacts.uploads(kept, files):
            client.log_artifact(run_id, str(file), folder)
    if run.info.run_name == labels.run_name(spec, ""):  # as release 0.1 named it
        client.update_run(run_id, name=_name(manifest))
    client.set_terminated(run_id, end_time=run.info.start_time + 1000 * (version.seconds or 0))


def _name(manifest: Manifest) -> str:
    """The start tells it from a local run of the same seed, since legends show no more."""
    return f"registry-{labels.run_name(manifest.spec, '')} [{manifest.digest[:6]}]"


def _send_metrics(client: MlflowClient, run: Run, kept: RunFolder) -> None:
    from mlflow.entities import Metric

    points = MetricsTail(kept.metrics, last_steps(run)).new_points()
    metrics = (Metric(p.key, p.value, p.timestamp or run.info.start_time, p.step) for p in points)
    while batch := list(islice(metrics, METRICS_PER_BATCH)):
        client.log_batch(run.info.run_id, metrics=batch, synchronous=True)
