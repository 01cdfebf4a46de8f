"""Puts imported agents, and the logs that came with them, into a run folder of ours."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path

from zoo.agent.foreign.archives import MAX_TEXT_BYTES, Archive, reading
from zoo.agent.foreign.sources import HUB_LOGS
from zoo.agent.manifest import MANIFEST, Manifest, read_manifest
from zoo.agent.provenance import Provenance
from zoo.agent.run_folder import RunFolder, new_run, numbered_runs
from zoo.errors import BadInput, GateRefused

log = logging.getLogger("zoo")


def write_run(root: Path, agents: Mapping[str, Path], logs: Iterable[str] = ()) -> Path:
    """Write a run below `root`, unless one has these agents. Returns the first agent's path."""
    place, first = next(iter(agents.items()))
    manifest = read_manifest(first)
    for _, run in numbered_runs(root, manifest.spec.algo, manifest.spec.env_asked):
        with suppress(GateRefused):
            if _identity(read_manifest(run.path / place)) == _identity(manifest):
                log.info("That agent is already imported as %s.", run.path)
                return run.path / place
    provenance = Provenance(versions=manifest.versions, runtime=manifest.runtime)
    with new_run(root, manifest.spec, provenance, prepare=_filler(agents, logs, manifest)) as run:
        return run.path / place


def _identity(manifest: Manifest) -> tuple[object, ...]:
    origin = manifest.origin
    return manifest.digest, (origin.fingerprint, origin.has_env) if origin else None


def _filler(
    agents: Mapping[str, Path], logs: Iterable[str], manifest: Manifest
) -> Callable[[RunFolder], None]:
    def fill(run: RunFolder) -> None:
        try:
            for place, folder in agents.items():
                (run.path / place).mkdir(parents=True)
                for name in (MANIFEST, *read_manifest(folder).files):
                    if Path(name).name == name:
                        shutil.copyfile(folder / name, run.path / place / name)
            for name, content in _contents(logs):
                (run.path / name).write_bytes(content)
            run.update_status(state="finished", step=manifest.timesteps, exact=manifest.exact)
        except BaseException:
            shutil.rmtree(run.path, ignore_errors=True)
            raise

    return fill


def _contents(logs: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Monitor and evaluation files are copied as they are, and never opened as anything else."""
    for path in map(Path, logs):
        try:
            with reading(path):
                if path.name != HUB_LOGS:
                    found = {path.name: path.read_bytes()}
                else:
                    with closing(Archive(path)) as archive:
                        names = [n for n in archive.members if n.endswith(("monitor.csv", ".npz"))]
                        found = {Path(n).name: archive.read(n, MAX_TEXT_BYTES) for n in names}
        except BadInput as error:
            log.warning("%s It is left out.", error)
        else:
            yield from found.items()
