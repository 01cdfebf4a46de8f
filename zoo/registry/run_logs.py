"""The logs of the run that trained a version: kept beside it, and read back as a run folder."""

from __future__ import annotations

import csv
import io
import logging
import re
from dataclasses import replace
from pathlib import Path

import msgspec

from zoo.agent import atomic
from zoo.agent.manifest import Manifest
from zoo.agent.provenance import Provenance
from zoo.agent.run_folder import METRICS, MetricRow, RunFolder, Status
from zoo.errors import BadInput
from zoo.registry.entry import Entry, Version
from zoo.registry.index import Index
from zoo.registry.pulling import version_manifest, whole_logs
from zoo.results.keys import METRIC_KEYS
from zoo.results.runs import LoggedRun, own_run
from zoo.spec.workspace import Workspace
from zoo.storage import git_history
from zoo.storage.objects import PATH_PART, Contents

MAX_LOG_BYTES = 64 * 2**20

_LOG_NAME = re.compile(rf"{METRICS}|evaluations\.npz|{PATH_PART}\.monitor\.csv")

log = logging.getLogger("zoo")


def logs_of(run: RunFolder | None) -> Contents:
    """What `zoo plot` and MLflow read of a run."""
    files = [f for f in (run.path.iterdir() if run else ()) if _LOG_NAME.fullmatch(f.name)]
    files = [file for file in files if file.is_file() and not file.is_symlink()]
    monitors = [file for file in files if file.suffix == ".csv"]
    kept: dict[str, bytes] = {}
    # The monitors count only together, and the metrics say most of what they do.
    for part in (*([file] for file in files if file not in monitors), monitors):
        if sum(file.stat().st_size for file in part) > MAX_LOG_BYTES:
            limit = MAX_LOG_BYTES // 2**20
            log.warning("The version does not keep %s: the limit is %s MiB.", part[0].name, limit)
        else:
            kept |= {file.name: file.read_bytes() for file in part}
    return kept


def write_run(
    workspace: Workspace, entry: Entry, version: Version, manifest: Manifest, folder: Path
) -> RunFolder:
    """Lay out what the registry has of the version's run, less the agent."""
    logs = whole_logs(workspace, entry, version) or _from_pipeline(workspace, version, manifest)
    run_id = version.run_id or f"agent-{version.digest[:32]}"
    status = Status(
        state="finished",
        step=manifest.timesteps,
        run_id=run_id,
        started=0,
        updated=version.seconds or 0,
        exact=manifest.exact,
    )
    provenance = Provenance(versions=manifest.versions, runtime=manifest.runtime)
    folder.mkdir(parents=True, exist_ok=True)
    for name in filter(_LOG_NAME.fullmatch, logs):
        (folder / name).write_bytes(logs[name])
    for name, content in (("spec", manifest.spec), ("provenance", provenance), ("status", status)):
        atomic.write_json(folder / f"{name}.json", content)
    return RunFolder(folder)


def logged_run(workspace: Workspace, ref: str, scratch: Path) -> LoggedRun:
    """A version as `zoo plot` takes it. Its label keeps it apart from the user's own seeds."""
    entry, version = Index(workspace).find(ref)
    manifest, label = version_manifest(workspace, entry, version), entry.label(version)
    run = write_run(workspace, entry, version, manifest, scratch / version.digest[:16])
    logged = own_run(run.path)
    if not (run.metrics.exists() or logged.files):
        raise BadInput(f"The registry has no training logs of {label}. Name its run folder.")
    return replace(logged, name=label, label=label, registry_ref=label)


def _from_pipeline(workspace: Workspace, version: Version, manifest: Manifest) -> Contents:
    """Release 0.1 kept only the reward curve of a build, without times. Its score ends it."""
    import numpy as np

    if not (curve := _curve_file(workspace.registry / "results", version)):
        return {}
    try:
        points = csv.DictReader(curve.decode("utf-8-sig").splitlines())
        rows = [
            MetricRow(int(point["step"]), 0, {METRIC_KEYS["reward"]: float(point["reward"])})
            for point in points
        ]
    except (KeyError, TypeError, ValueError, csv.Error) as error:
        raise BadInput(
            f"Cannot read the curve.csv of {manifest.spec.algo} on {manifest.spec.env}: {error!r}. "
            "Restore it from git."
        ) from None
    score, steps, evaluations = version.score, manifest.timesteps, io.BytesIO()
    metrics, means = {"eval/mean_reward": score.mean_reward}, {"results": [[score.mean_reward]]}
    if score.success_rate is not None:
        metrics["eval/success_rate"], means["successes"] = (
            score.success_rate,
            [[score.success_rate]],
        )
    np.savez(evaluations, allow_pickle=False, timesteps=[steps], **means)
    lines = msgspec.json.Encoder().encode_lines([*rows, MetricRow(steps, 0, metrics)])
    return {METRICS: lines, "evaluations.npz": evaluations.getvalue()}


def _curve_file(results: Path, version: Version) -> bytes:
    """From git's history, once a later build has replaced it."""
    if version.origin != "pipeline":
        return b""
    for facts in results.glob("*/run.json"):
        curve = facts.with_name("curve.csv")
        if version.digest.encode() in facts.read_bytes() and curve.is_file():
            return curve.read_bytes()
    return git_history.file_beside(results, version.digest, "curve.csv")
