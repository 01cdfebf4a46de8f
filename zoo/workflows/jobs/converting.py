"""The jobs that bring agents into our format, and write them in others."""

from __future__ import annotations

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import msgspec

from zoo.agent import versions
from zoo.agent.foreign.runs import write_run
from zoo.agent.foreign.sources import BEST, FINAL, Hints, Source, file_hashes, fingerprint
from zoo.agent.gate import GateOptions, check_agent
from zoo.agent.manifest import STATISTICS, Origin
from zoo.agent.provenance import Provenance, Runtime
from zoo.engine.fast.startup import import_libraries
from zoo.errors import BadInput, ZooError, explain
from zoo.runtime.cpu import cpu_name
from zoo.runtime.numerics import NUMERICS_VERSION
from zoo.spec.families import family_of_id
from zoo.workflows.jobs.events import Emit

MODEL_ZIP, VECNORMALIZE, MODEL_ONNX = "model.zip", "vecnormalize.pkl", "model.onnx"

log = logging.getLogger("zoo")


class ImportOrder(msgspec.Struct, frozen=True, kw_only=True):
    sources: list[Source]
    hints: Hints
    gate: GateOptions
    runtime: Runtime
    folder: str


class ExportOrder(msgspec.Struct, frozen=True, kw_only=True):
    agent: str
    gate: GateOptions
    kind: Literal["sb3", "onnx"]
    folder: str


def import_sources(order: ImportOrder, emit: Emit) -> dict[str, Any]:
    """For each source, its agent's folder or why it has none."""
    outcomes: list[dict[str, Any]] = []
    for source in order.sources:
        try:
            outcomes.append({"agent": str(_import(source, order))})
        except Exception as raised:  # one source must not cost the others
            log.debug("%s was not imported.", source.label, exc_info=True)
            error = explain(raised)
            outcomes.append({"error": str(error), "exit_code": error.exit_code})
    return {"outcomes": outcomes}


def export(order: ExportOrder, emit: Emit) -> dict[str, Any]:
    checked, folder = check_agent(Path(order.agent), order.gate), Path(order.folder)
    import_libraries()
    from zoo.engine.inference import exporting, onnx_graph
    from zoo.engine.inference.loading import load_agent

    agent = load_agent(checked)
    if order.kind == "onnx":
        onnx_graph.save_onnx(agent, folder / MODEL_ONNX)
    else:
        exporting.save_statistics(agent, folder / VECNORMALIZE)
        exporting.save_model(agent, checked.manifest.timesteps, folder / MODEL_ZIP)
    return {}


def _import(source: Source, order: ImportOrder) -> Path:
    if not source.models:
        raise BadInput(f"{source.label} holds no model zip. Its training may not have finished.")
    identity = fingerprint(source, order.hints)
    with TemporaryDirectory(prefix="zoo-import-") as scratch:
        agents: dict[str, Path] = {}
        for place in source.models:
            folder, level = Path(scratch, place), log.level
            try:
                if agents:  # the first has said what there is to say
                    log.setLevel(logging.ERROR)
                try:
                    _convert(source, place, identity, folder, order)
                finally:
                    log.setLevel(level)
            except ZooError as error:
                if not agents:
                    raise
                log.warning("%s It is left out.", error)
            else:
                agents[place] = folder
        return write_run(Path(order.folder), agents, source.logs)


def _convert(source: Source, place: str, identity: str, folder: Path, order: ImportOrder) -> None:
    from zoo.agent.foreign.reading import read_agent

    files = source.models[place]
    foreign = read_agent(source, files, order.hints, order.gate)
    import_libraries()
    from zoo.engine.devices import generators_kept
    from zoo.engine.inference.importing import build_foreign
    from zoo.engine.inference.saving import save_agent

    with generators_kept():
        agent = build_foreign(foreign)
    is_own = Path(files.statistics or "").name.endswith("_steps.pkl")
    if place != FINAL and STATISTICS in foreign.tensors and not is_own:
        foreign.notes.append("It has the statistics that its run saved last, and not its step's.")
    for note in foreign.notes:
        log.warning("%s: %s", source.label, note)
    origin = Origin(
        source=source.label,
        files=file_hashes(source.files_of(files)),
        fingerprint=identity,
        versions=foreign.versions,
        adaptations=foreign.notes,
    )
    family = family_of_id(agent.spec.env)
    provenance = Provenance(
        versions=versions.installed_versions(family.distributions if family else ()),
        runtime=msgspec.structs.replace(
            order.runtime, cpu=cpu_name(), numerics_version=NUMERICS_VERSION
        ),
    )
    kind = {FINAL: "final", BEST: "best"}.get(place, "checkpoint")
    save_agent(agent, folder, provenance, kind=kind, exact=False, origin=origin)
