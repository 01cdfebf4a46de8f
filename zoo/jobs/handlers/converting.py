"""The jobs that bring agents into our format, and write them in others."""

from __future__ import annotations

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal

import msgspec

from zoo.agent import versions
from zoo.agent.foreign.runs import write_run
from zoo.agent.foreign.sources import BEST, FINAL, Hints, Source, file_hashes, fingerprint
from zoo.agent.gate import CheckedAgent, GateOptions, check_agent
from zoo.agent.manifest import STATISTICS, Origin
from zoo.agent.provenance import Provenance, Runtime
from zoo.engine.fast.startup import import_libraries
from zoo.errors import BadInput, ZooError, explain
from zoo.jobs.messages import Emit, Failed
from zoo.runtime.cpu import cpu_name
from zoo.runtime.numerics import NUMERICS_VERSION
from zoo.spec.families import family_of_id

if TYPE_CHECKING:
    from zoo.agent.foreign.reading import ForeignAgent

MODEL_ZIP, VECNORMALIZE, MODEL_ONNX = "model.zip", "vecnormalize.pkl", "model.onnx"
POLICY_HEADER = "policy.h"

log = logging.getLogger("zoo")


class ImportJob(msgspec.Struct, frozen=True, kw_only=True):
    sources: list[Source]
    hints: Hints
    gate: GateOptions
    runtime: Runtime
    folder: str


class ExportJob(msgspec.Struct, frozen=True, kw_only=True):
    agent: str
    gate: GateOptions
    kind: Literal["sb3", "onnx", "c"]
    folder: str


def import_sources(job: ImportJob, emit: Emit) -> list[str | Failed]:
    """For each source, its agent's folder or why it has none."""
    outcomes: list[str | Failed] = []
    for source in job.sources:
        try:
            outcomes.append(str(_import(source, job)))
        except Exception as raised:  # one bad source must not stop the others
            log.debug("%s was not imported.", source.label, exc_info=True)
            error = explain(raised)
            outcomes.append(Failed(error.exit_code, str(error)))
    return outcomes


def export(job: ExportJob, emit: Emit) -> None:
    checked, folder = check_agent(Path(job.agent), job.gate), Path(job.folder)
    import_libraries()
    from zoo.engine.inference import c_header, exporting, onnx_graph
    from zoo.engine.inference.loading import load_agent

    agent = load_agent(checked)
    if job.kind == "onnx":
        onnx_graph.save_onnx(agent, folder / MODEL_ONNX)
    elif job.kind == "c":
        c_header.save_header(agent, folder / POLICY_HEADER)
    else:
        exporting.save_statistics(agent, folder / VECNORMALIZE)
        exporting.save_model(agent, checked.manifest.timesteps, folder / MODEL_ZIP)


def _import(source: Source, job: ImportJob) -> Path:
    if not source.models:
        raise BadInput(f"{source.label} holds no model zip. Its training may not have finished.")
    identity = fingerprint(source, job.hints)
    with TemporaryDirectory(prefix="zoo-import-") as scratch:
        agents: dict[str, Path] = {}
        for place in source.models:
            folder, level = Path(scratch, place), log.level
            try:
                if agents:  # its warnings would repeat those of the first
                    log.setLevel(logging.ERROR)
                try:
                    _convert(source, place, identity, folder, job)
                finally:
                    log.setLevel(level)
            except ZooError as error:
                if not agents:
                    raise
                log.warning("%s It is left out.", error)
            else:
                agents[place] = folder
        return write_run(Path(job.folder), agents, source.logs)


def _convert(source: Source, place: str, identity: str, folder: Path, job: ImportJob) -> None:
    from zoo.agent.foreign.reading import read_agent

    files, earlier = source.models[place], None
    if files.is_imported:
        checked = check_agent(Path(files.zip).parent, job.gate)
        foreign, earlier = _with_env(checked, job), checked.manifest.origin
    else:
        foreign = read_agent(source, files, job.hints, job.gate)
    import_libraries()
    from zoo.engine.devices import generators_kept
    from zoo.engine.inference.importing import build_foreign
    from zoo.engine.inference.saving import save_agent

    with generators_kept():
        agent, has_env = build_foreign(foreign)
    is_own = Path(files.statistics or "").name.endswith("_steps.pkl")
    if place != FINAL and STATISTICS in foreign.tensors and not is_own:
        foreign.notes.append("It has the statistics that its run saved last, and not its step's.")
    for note in foreign.notes:
        log.warning("%s: %s", source.label, note)
    origin = Origin(
        source=earlier.source if earlier else source.label,
        files=earlier.files if earlier else file_hashes(source.files_of(files)),
        fingerprint=identity,
        versions=foreign.versions,
        adaptations=foreign.notes,
        has_env=has_env,
    )
    family = family_of_id(agent.spec.env)
    provenance = Provenance(
        versions=versions.installed_versions(family.distributions if family else ()),
        runtime=msgspec.structs.replace(
            job.runtime, cpu=cpu_name(), numerics_version=NUMERICS_VERSION
        ),
    )
    kind = {FINAL: "final", BEST: "best"}.get(place, "checkpoint")
    save_agent(agent, folder, provenance, kind=kind, exact=False, origin=origin)


def _with_env(checked: CheckedAgent, job: ImportJob) -> ForeignAgent:
    import_libraries()
    from zoo.agent.foreign.later_env import with_env
    from zoo.engine.inference.loading import load_agent
    from zoo.engine.spaces import describe

    agent = load_agent(checked)
    policy_input = describe(agent.model.observation_space)
    return with_env(checked, policy_input, agent.tensors(), job.hints, job.gate)
