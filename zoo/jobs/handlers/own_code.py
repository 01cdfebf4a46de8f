"""The user's code in a job: recording it, reporting its edits, and running its stored copy."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import msgspec

from zoo.agent import versions
from zoo.agent.identity import copies
from zoo.agent.identity.compare import EDITED, Difference, Today, differences, identity_of
from zoo.agent.identity.files import MISSING, Locator, is_library, shown
from zoo.agent.identity.observer import Observer, observing, paused, with_version
from zoo.agent.identity.packages import normalised
from zoo.agent.identity.sources import without_credentials
from zoo.agent.manifest import Manifest, read_manifest
from zoo.agent.provenance import Provenance, Runtime
from zoo.agent.run_folder import RunFolder, numbered_runs
from zoo.errors import BadInput
from zoo.runtime.numerics import NUMERICS_VERSION
from zoo.spec.names import own_names
from zoo.spec.options.declaration import absolute
from zoo.spec.run_spec import RunSpec
from zoo.spec.user_code import source_files
from zoo.spec.workspace import Workspace

log = logging.getLogger("zoo")


class InputsRecord:
    """Keeps a run's provenance and its copies of the code in step with what the run reads."""

    def __init__(self, observer: Observer, run: RunFolder) -> None:
        self._observer, self._run = observer, run
        self._is_current = self._has_group = False

    def update(self) -> None:
        if self._observer.collect() or not self._is_current:
            self._is_current = True
            if self._run.provenance().runtime.files is not msgspec.UNSET:
                self._add(self._observer.files)

    def complete(self) -> None:
        """As `update`, with the group too, which takes reading the neighbouring runs."""
        self.update()
        if not self._has_group:
            self._has_group = True
            self._choose_group()

    def add_edits(self, edits: Sequence[Difference]) -> None:
        """A run that resumes across an edit belongs to neither version."""
        before = self._run.provenance()
        if before.runtime.files is not msgspec.UNSET:
            self._add({each.key: each.b for each in edits})
            return
        new = {each.a: with_version(each.a, each.b) for each in edits}
        modules = {name: new.get(old, old) for name, old in before.runtime.user_code.items()}
        runtime = msgspec.structs.replace(before.runtime, user_code=modules)
        self._run.update_provenance(msgspec.structs.replace(before, runtime=runtime))
        self._run.update_status(exact=False)

    def _add(self, found: Mapping[str, str]) -> None:
        run, before = self._run, self._run.provenance()
        known = before.runtime.files or {}
        files = known | {name: with_version(known.get(name), new) for name, new in found.items()}
        copies.keep_new(self._observer.setup.scratch, run.code, files)
        if edited := [k for k, v in files.items() if EDITED in v and v != known.get(k)]:
            log.warning(
                "%s changed during the run. It records both versions, and is not exact.",
                ", ".join(map(shown, edited)),
            )
            run.update_status(exact=False)
        run.update_provenance(with_files(before, files, self._observer.distributions))
        self._has_group = self._has_group and files == known

    def _choose_group(self) -> None:
        """Join the neighbouring runs that have the same code, so that MLflow can group them."""
        provenance = self._run.provenance()
        if provenance.runtime.files is msgspec.UNSET:
            return
        own, fits = identity_of(provenance), dict[str, bool]()
        for other in self._neighbours():
            group = other.runtime.code_group or ""
            fits[group] = fits.get(group, True) and not differences(identity_of(other), own)
        alone = self._run.status().run_id if EDITED in "".join(own.files.values()) else ""
        content = msgspec.json.encode([own.files, own.packages, alone], order="sorted")
        new = hashlib.sha256(content).hexdigest()[:6] if own.files or fits else ""
        group = next((group for group, does_fit in fits.items() if does_fit), new)
        if group != (provenance.runtime.code_group or ""):
            runtime = msgspec.structs.replace(provenance.runtime, code_group=group)
            self._run.update_provenance(msgspec.structs.replace(provenance, runtime=runtime))

    def _neighbours(self) -> Iterator[Provenance]:
        spec = self._run.spec()
        for _, other in numbered_runs(self._run.path.parents[1], spec.algo, spec.env):
            with suppress(BadInput):
                if other != self._run:
                    yield other.provenance()


def with_files(
    provenance: Provenance, files: Mapping[str, str], distributions: Iterable[str]
) -> Provenance:
    runtime = msgspec.structs.replace(provenance.runtime, files=dict(sorted(files.items())))
    known = {normalised(name) for name in provenance.versions}
    added = {name: versions.installed_version(name) for name in sorted(set(distributions) - known)}
    return Provenance(
        versions=provenance.versions | {name: found for name, found in added.items() if found},
        runtime=runtime,
    )


def module_hashes(spec: RunSpec, observer: Observer) -> dict[str, str]:
    used, hashes = {module.__file__ for module in observer.modules().values()}, {}
    with paused():
        for name, path in source_files(own_names(spec)).items():
            if is_library(str(path)):
                hashes[name] = hashlib.sha256(path.read_bytes()).hexdigest()
            elif str(path) in used or name.endswith(".py"):
                source = without_credentials(path.name, path.read_bytes())
                hashes[name] = hashlib.sha256(source).hexdigest()
    return hashes


def files_named_by(spec: RunSpec) -> list[Path]:
    """An env's argument that names a file, such as MuJoCo's xml_file, is an input."""
    texts = (value for value in spec.env_kwargs.values() if isinstance(value, str))
    return [absolute(text) for text in texts if "\0" not in text and os.path.isfile(text)]  # noqa: PTH113


def chosen_code(stored: str | None, runtime: Runtime) -> AbstractContextManager[None]:
    """`stored` is a run's folder of copies under --recorded-code, and otherwise None."""
    if stored is None:
        return nullcontext()
    return copies.running_from(Path(stored), runtime.files or {}, Workspace.find())


def report_edits(made: Provenance | Manifest, *, only_if_here: bool = False) -> list[Difference]:
    """Name each file that has changed since a run read it. Predicting needs no env's files."""
    today = Today(Locator.of(Workspace.find()), NUMERICS_VERSION)
    found = today.edits_since(identity_of(made))
    if edits := [each for each in found if not (only_if_here and each.b == MISSING)]:
        has_copy = (
            any(each.key.endswith(".py") for each in edits)
            and made.runtime.files
            and not only_if_here
        )
        log.warning(
            "Since this run was trained, %s. Today's files are used.%s",
            ", ".join(map(str, edits)),
            " --recorded-code runs the stored code." if has_copy else "",
        )
    return edits


@contextmanager
def playing_code(agent: Path, stored: str | None) -> Iterator[Observer]:
    manifest = read_manifest(agent)
    with chosen_code(stored, manifest.runtime):
        report_edits(manifest)
        with observing(Workspace.find()) as observer:
            yield observer
            observer.include_modules(own_names(manifest.spec))
            observer.include_inputs(files_named_by(manifest.spec))
            observer.collect()
