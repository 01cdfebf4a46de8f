"""The jobs that train: a new run, a resumed one, and a repeat to compare with a recorded one."""

from __future__ import annotations

import logging
import math
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from zoo.agent import trail, versions
from zoo.agent.gate import CheckedAgent, GateOptions, check_agent, check_versions
from zoo.agent.manifest import MANIFEST, Manifest, read_manifest
from zoo.agent.progress import Progress
from zoo.agent.provenance import Provenance, Runtime
from zoo.agent.run_folder import RunFolder, new_run, numbered_runs
from zoo.engine.fast.startup import import_libraries
from zoo.errors import BadInput
from zoo.jobs.handlers.resumable import check_resumable
from zoo.jobs.messages import Advanced, Emit, Started
from zoo.runtime.context import own_pins
from zoo.runtime.cpu import cpu_name
from zoo.runtime.lock import pins
from zoo.runtime.numerics import NUMERICS_VERSION
from zoo.signals import signals_handled_by
from zoo.spec.names import own_names
from zoo.spec.resolve import TrainRequest, resolve, runnable_env
from zoo.spec.run_spec import RunSpec
from zoo.spec.user_code import source_hashes
from zoo.spec.workspace import Workspace

if TYPE_CHECKING:
    from zoo.engine.training.learner import Learner

_SECONDS_BETWEEN_COMPARISONS = 10.0

log = logging.getLogger("zoo")


class _TrainingJob(msgspec.Struct, frozen=True, kw_only=True):
    runtime: Runtime
    gate: GateOptions = GateOptions()
    print_tables: bool = False
    allow_inexact: bool = False


class TrainJob(_TrainingJob, frozen=True, kw_only=True):
    request: TrainRequest
    folder: str
    sources: str
    with_uuid: bool = False
    resume: bool = False


class ResumeJob(_TrainingJob, frozen=True, kw_only=True):
    run: str


class RepeatJob(_TrainingJob, frozen=True, kw_only=True):
    spec: RunSpec
    folder: str
    parent: str | None = None
    until: int | None = None
    recorded_run: str | None = None
    recorded_sample: dict[int, str] = {}
    required_versions: dict[str, str] = {}


class Trained(msgspec.Struct, frozen=True):
    run: str
    agent: str
    digest: str
    timesteps: int
    exact: bool
    skipped: bool = False


class Repeated(msgspec.Struct, frozen=True):
    digest: str | None
    divergence: trail.Divergence | None
    equal_through: int | None
    provenance: Provenance


class _Diverged(Exception):
    """The repeat differs from the recorded run, so more training would show nothing new."""


def train(job: TrainJob, emit: Emit) -> Trained:
    from zoo.engine.envs.registry import register, with_implied_packages

    request, root = with_implied_packages(job.request), Path(job.folder)
    spec, notices = resolve(request, register(runnable_env(request.env), request.gym_packages))
    for notice in notices:
        log.warning("%s", notice)
    parent = _checked_parent(spec, Path(spec.parent.path) if spec.parent else None, job)

    def keep_inputs(run: RunFolder) -> None:
        shutil.copytree(job.sources, run.sources)
        if parent:
            run.parent.mkdir()
            for name in (MANIFEST, *parent.contents):
                shutil.copyfile(parent.folder / name, run.parent / name)

    with _learner(spec, parent, job) as (learner, provenance):
        Workspace.find().trust([*own_names(spec), *filter(None, [job.runtime.image])])
        earlier = _same_run(root, learner.spec) if job.resume else None
        if earlier is None:
            with new_run(
                root, learner.spec, provenance, with_uuid=job.with_uuid, prepare=keep_inputs
            ) as run:
                return _train(learner, run, job, emit)
    return _resume(earlier, job, emit)


def resume(job: ResumeJob, emit: Emit) -> Trained:
    return _resume(RunFolder(Path(job.run)), job, emit)


def repeat(job: RepeatJob, emit: Emit) -> Repeated:
    if job.required_versions:
        check_versions(Path("The agent"), job.required_versions, None, job.gate)
    import_libraries()
    from zoo.engine.training.loop import Controls, train
    from zoo.engine.training.stop_request import StopRequest

    recorded = RunFolder(Path(job.recorded_run)).read_trail() if job.recorded_run else b""
    parent = _checked_parent(job.spec, Path(job.parent) if job.parent else None, job)
    next_comparison = time.monotonic() + _SECONDS_BETWEEN_COMPARISONS

    def compare() -> tuple[trail.Divergence | None, int | None]:
        return trail.compare(recorded or job.recorded_sample, run.read_trail(), job.spec.n_envs)

    def on_progress(progress: Progress) -> None:
        nonlocal next_comparison
        emit(Advanced(progress))
        if time.monotonic() > next_comparison:
            if compare()[0] and progress.done < progress.total:
                raise _Diverged
            next_comparison = time.monotonic() + _SECONDS_BETWEEN_COMPARISONS

    with (
        _learner(job.spec, parent, job) as (learner, provenance),
        new_run(Path(job.folder), learner.spec, provenance) as run,
    ):
        controls = Controls(StopRequest(), on_progress, until=job.until or math.inf)
        try:
            digest = train(learner, run, controls).digest
        except _Diverged:
            digest = None
    return Repeated(digest, *compare(), provenance)


def _resume(run: RunFolder, job: _TrainingJob, emit: Emit) -> Trained:
    with run.held():
        if run.status().state == "finished":
            log.info("%s has finished already.", run.path)
            emit(Started(str(run.path)))
            return _result(run, read_manifest(run.agent))
        spec = run.spec()
        with _learner(spec, _checked_parent(spec, run.parent, job), job) as (learner, now):
            # The workspace may no longer list a requirement that the run began with.
            installed = versions.installed_versions(run.provenance().versions)
            now = msgspec.structs.replace(now, versions=now.versions | installed)
            if not check_resumable(run, now, allow_inexact=job.allow_inexact):
                run.update_status(exact=False)
            return _train(learner, run, job, emit)


def _train(learner: Learner, run: RunFolder, job: _TrainingJob, emit: Emit) -> Trained:
    from zoo.engine.training.loop import Controls, train
    from zoo.engine.training.stop_request import StopRequest

    controls = Controls(
        StopRequest(),
        lambda progress: emit(Advanced(progress)),
        print_tables=job.print_tables,
        allow_inexact=job.allow_inexact,
    )
    spec = learner.spec
    with signals_handled_by(controls.stop.receive):
        emit(Started(str(run.path)))
        log.info(
            "Training %s on %s for %s steps with seed %s (%s engine, %s, %s numerics) in %s",
            *(spec.algo, spec.env, f"{spec.n_timesteps:,}", spec.seed),
            *(spec.engine, spec.device, spec.numerics, run.path),
        )
        return _result(run, train(learner, run, controls))


def _result(run: RunFolder, manifest: Manifest) -> Trained:
    return Trained(
        str(run.path), str(run.agent), manifest.digest, manifest.timesteps, manifest.exact
    )


@contextmanager
def _learner(
    spec: RunSpec, parent: CheckedAgent | None, job: _TrainingJob
) -> Iterator[tuple[Learner, Provenance]]:
    import_libraries()
    from zoo.engine.devices import gpu_name
    from zoo.engine.envs.registry import register
    from zoo.engine.training.learner import build_learner, start_from

    with build_learner(spec, is_new=isinstance(job, TrainJob)) as learner:
        if parent:
            start_from(learner, parent)
        family = register(spec.env, spec.gym_packages)
        compiler = ("numba",) if learner.spec.engine == "fast" else ()
        runtime = msgspec.structs.replace(
            job.runtime,
            cpu=cpu_name(),
            gpu=gpu_name(learner.spec.device),
            threads=spec.threads,
            numerics_version=NUMERICS_VERSION,
            user_code=source_hashes(own_names(spec)),
        )
        own = [pin.name for pin in pins(own_pins(Workspace.find()))]
        installed = versions.installed_versions(
            [*(family.distributions if family else ()), *compiler, *own]
        )
        yield learner, Provenance(versions=installed, runtime=runtime)


def _checked_parent(spec: RunSpec, folder: Path | None, job: _TrainingJob) -> CheckedAgent | None:
    if spec.parent is None or folder is None:
        return None
    parent = check_agent(folder, job.gate)
    if parent.manifest.digest != spec.parent.digest:
        raise BadInput(f"{folder} is no longer the agent {spec.parent.digest}. Restore it.")
    return parent


def _same_run(root: Path, spec: RunSpec) -> RunFolder | None:
    """The newest run that trains what `spec` does, however it is watched."""

    def training(other: RunSpec) -> RunSpec:
        watched = {name: getattr(spec, name) for name in ("reporting", "config", "env_asked")}
        return msgspec.structs.replace(other, **watched)

    runs = [run for _, run in numbered_runs(root, spec.algo, spec.env) if run.exists()]
    return next((run for run in reversed(runs) if training(run.spec()) == spec), None)
