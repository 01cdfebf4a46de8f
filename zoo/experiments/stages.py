"""The stages of dvc.yaml: resolve every entry, train each, score each, and tabulate."""

from __future__ import annotations

import hashlib
import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from zoo.agent import atomic
from zoo.agent.identity.compare import Identity, Today, identity_of, in_one_line
from zoo.agent.identity.packages import computing
from zoo.agent.provenance import Runtime
from zoo.agent.refs import FoundAgent
from zoo.agent.run_folder import RunFolder, find_runs
from zoo.errors import BadInput, ZooError
from zoo.experiments.pipeline import Build, read_build, read_builds
from zoo.experiments.training import train_run
from zoo.playing.scoring import playback
from zoo.registry import pointers, publishing
from zoo.registry.index import Index, Version, agent_name
from zoo.registry.opening import open_agent
from zoo.registry.pulling import whole_contents
from zoo.registry.run_logs import logs_of
from zoo.results.benchmark_table import BenchmarkRow, write_benchmark
from zoo.runtime.choice import choose_runtime
from zoo.runtime.describe import today
from zoo.runtime.numerics import NUMERICS_VERSION
from zoo.spec.options.loading import PlayOptions
from zoo.spec.options.training import TrainOptions
from zoo.spec.workspace import Workspace
from zoo.storage import objects
from zoo.tracking.metrics_tail import MetricsTail

_CURVE_POINTS = 200

log = logging.getLogger("zoo")


class RunFacts(msgspec.Struct, frozen=True):
    run_id: str
    digest: str
    timesteps: int
    seconds: int | None
    identity: Identity | None = None
    """None in a workspace of release 1, where the agent's manifest has it."""
    changed: dict[str, str] = {}
    """What the spec file listed as changed when this agent was built."""


def resolve_all(workspace: Workspace) -> None:
    """Write what decides each agent's bits, and nothing else. Training depends on that file.

    Which code and packages an agent uses is known only once it is built. So the file names
    those that have changed since, and stays as it is while none has.
    """
    now, inputs = _today(workspace), {}
    for key, build in read_builds(workspace).items():
        changed = _changed(workspace, key, build, now)
        spec = {"spec": build.identity(workspace), **_toolchain(workspace, key, now)}
        inputs[key] = spec | ({"changed": changed} if changed else {})
    folder = workspace.registry / "specs"
    for name in ("specs", "results", "index"):  # the last stage depends on two, even if empty
        (workspace.registry / name).mkdir(exist_ok=True)
    for key, content in inputs.items():
        text = msgspec.json.format(msgspec.json.encode(content, order="sorted"), indent=2)
        atomic.write_bytes(folder / f"{key}.json", text + b"\n")
    for path in folder.glob("*.json"):
        if path.stem not in inputs:
            path.unlink()


def _today(workspace: Workspace) -> Today:
    return today(Runtime(kind=choose_runtime(None)), workspace)


def _toolchain(workspace: Workspace, key: str, now: Today) -> dict[str, Any]:
    """Release 1 wrote the whole lock's hash. It is kept as it is, so that DVC sees no change."""
    stored = _spec_file(workspace, key)
    return {
        **({"lock": stored["lock"]} if "lock" in stored else {}),
        "numerics_version": NUMERICS_VERSION,
        "python": computing({"python": now.version_of("python")})["python"],
    }


def _changed(workspace: Workspace, key: str, build: Build, now: Today) -> dict[str, str]:
    if not (_results(workspace, key) / "run.json").is_file():
        return _spec_file(workspace, key).get("changed", {})  # DVC is about to build it
    built = _read(workspace, key, "run.json", RunFacts)
    found = now.changes_since(built.identity or _identity_in_manifest(workspace, build, built))
    if found:
        log.warning("%s is out of date: %s.", key, in_one_line(found))
    return built.changed | {each.key: each.b for each in found}


def _identity_in_manifest(workspace: Workspace, build: Build, built: RunFacts) -> Identity:
    entry = Index(workspace).read(agent_name(build.algo, build.env))
    if version := entry.with_digest(built.digest):
        with suppress(ZooError):
            return identity_of(publishing.manifest_of(whole_contents(workspace, entry, version)))
        log.warning("%s cannot be pulled, so its code and packages are not compared.", entry.name)
    return Identity()


def _spec_file(workspace: Workspace, key: str) -> dict[str, Any]:
    with suppress(OSError, msgspec.DecodeError):
        path = workspace.registry / "specs" / f"{key}.json"
        return msgspec.json.decode(path.read_bytes(), type=dict)
    return {}


def train_one(workspace: Workspace, key: str) -> None:
    """DVC deletes a stage's outputs before it runs, so the run that can resume lives elsewhere."""
    build = read_build(workspace, key)
    toolchain = _toolchain(workspace, key, _today(workspace))
    generation = hashlib.sha256(msgspec.json.encode(toolchain)).hexdigest()[:8]
    folder = workspace.runs / "pipeline" / generation
    options = build.only(
        TrainOptions, seed=build.seed, log_folder=folder, resume=True, device="cpu"
    )
    trained = train_run(workspace, options)
    run = RunFolder(trained.run)
    objects.write_agent(workspace.root / _folder(build), publishing.read_whole(run.agent)[1])
    results = _results(workspace, key)
    results.mkdir(parents=True, exist_ok=True)
    seconds = publishing.training_seconds(FoundAgent(run.agent, run))
    made = (identity_of(run.provenance()), _spec_file(workspace, key).get("changed", {}))
    facts = RunFacts(run.status().run_id, trained.digest, trained.timesteps, seconds, *made)
    atomic.write_json(results / "run.json", facts)
    atomic.write_bytes(results / "curve.csv", _curve(run).encode())


def score_one(workspace: Workspace, key: str) -> None:
    """Score the built agent, and enter it in the index. `zoo sync` takes it on to MLflow."""
    build, index = read_build(workspace, key), Index(workspace)
    folder = workspace.root / _folder(build)
    manifest, contents = publishing.read_whole(folder)
    run = _read(workspace, key, "run.json", RunFacts)
    if edits := _today(workspace).edits_since(identity_of(manifest)):
        raise BadInput(
            f"Since {key} was built, {in_one_line(edits)}, so a new score would not be that "
            "version's. `dvc repro` builds it again."
        )
    episodes = build.episodes or publishing.EPISODES
    agent = open_agent(workspace, folder, options := PlayOptions())
    score = publishing.recorded(playback(workspace, agent, options, episodes=episodes).play())
    with index.locked():
        entry = index.read(agent_name(build.algo, build.env))
        known = entry.with_digest(manifest.digest)
        runs = find_runs(workspace.runs / "pipeline")
        logs = logs_of(next((each for each in runs if _has_id(each, run.run_id)), None))
        version = Version(
            number=known.number if known else entry.next_number,
            digest=manifest.digest,
            score=score,
            origin="pipeline",
            run_id=run.run_id,
            seconds=run.seconds,
            folder=_folder(build),
            files=objects.describe(contents),
            logs=objects.describe(logs) or (known.logs if known else {}),
        )
        if logs:
            pointers.store(workspace, entry.logs_folder(version), logs)
        publishing.record(index, entry, version, manifest)
    measured = {k: v for k, v in msgspec.structs.asdict(score).items() if v is not None}
    atomic.write_json(_results(workspace, key) / "score.json", measured)
    log.info("%s scores %s.", entry.label(version), score)


def tabulate(workspace: Workspace) -> None:
    """The table of `zoo benchmark`, from the scores that the index records."""
    index, rows = Index(workspace), []
    for entry, version in map(index.find, index.names()):
        score = msgspec.structs.asdict(version.score)
        row = BenchmarkRow(agent=entry.label(version), seconds=version.seconds, **score)
        row.describe(publishing.manifest_of(whole_contents(workspace, entry, version)))
        rows.append(row)
    write_benchmark(workspace.registry / "benchmark.md", rows)


def _has_id(run: RunFolder, run_id: str) -> bool:
    try:
        return run.status().run_id == run_id
    except BadInput:
        return False


def _folder(build: Build) -> str:
    return f"registry/agents/{build.algo}/{build.env}"


def _results(workspace: Workspace, key: str) -> Path:
    return workspace.registry / "results" / key


def _read(workspace: Workspace, key: str, name: str, kind: Any) -> Any:
    path = _results(workspace, key) / name
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError) as error:
        raise BadInput(f"Cannot read {path}: {error}. `dvc repro` writes it.") from None


def _curve(run: RunFolder) -> str:
    points = [
        p for p in MetricsTail(run.metrics, {}).new_points() if p.key == "rollout/ep_rew_mean"
    ]
    kept = points[::-1][:: len(points) // _CURVE_POINTS + 1][::-1]
    return "step,reward\n" + "".join(f"{point.step},{point.value:.6g}\n" for point in kept)
