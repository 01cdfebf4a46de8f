"""Writes runs as a bundle, with what a reviewer needs to train them again."""

from __future__ import annotations

import json
import os
import shlex
import zipfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

import zoo
from zoo.agent import atomic, bundle, labels
from zoo.agent.folders import output_file
from zoo.agent.gate import check_files
from zoo.agent.identity import copies
from zoo.agent.identity.compare import EDITED
from zoo.agent.identity.files import LISTING, MISSING, Locator, file_hash, shown
from zoo.agent.identity.sources import code_hash, without_credentials
from zoo.agent.manifest import MANIFEST, read_manifest
from zoo.agent.refs import find_run
from zoo.agent.run_folder import METRICS, TRAIL, RunFolder, find_runs
from zoo.errors import BadInput
from zoo.experiments.anonymous import Anonymiser
from zoo.runtime import sources
from zoo.runtime.context import OWN_LOCK, content_hash
from zoo.spec.masking import mask, masked_keys
from zoo.spec.options.declaration import Ref, absolute
from zoo.spec.workspace import Workspace

_README = """\
# Runs of sb3-zoo {version}

With sb3-zoo installed, this trains every run again and compares the bits:

    zoo reproduce {file} --recorded-code{venv}

`--recorded-code` runs the authors' code, which is in each run's `code/`: read it first.
`--steps 5000` compares only the start. `zoo plot`, `zoo report` and `zoo eval` take this file too.
`locks/` has the versions of all packages.

## Runs

{runs}
"""


def write_bundle(
    workspace: Workspace, refs: Sequence[Ref], inputs: Sequence[Path], path: Path
) -> tuple[bundle.Contents, list[str]]:
    """Returns what the bundle holds, and notes for its author."""
    if os.path.lexists(path):
        raise BadInput(f"{path} exists, and is left as it is. Remove it, or change -o.")
    if path.suffix != ".zip":
        raise BadInput(f"A bundle is one zip. Name a file that ends in .zip, and not {path}.")
    copies.check_inputs(inputs)
    runs, notes = _finished_runs(workspace, refs)
    draft = atomic.partial_name(path)
    try:
        with output_file(path), zipfile.ZipFile(draft, "w") as archive:
            writer = _Writer(archive, workspace, inputs)
            for run in runs:
                writer.add_run(run)
            contents = writer.finish(path.name)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if contents.not_inside:
        notes.append(
            f"The runs read files that are not inside: {', '.join(contents.not_inside)}. "
            "--inputs PATH adds those of the workspace."
        )
    return contents, list(dict.fromkeys([*notes, *writer.notes]))


def _finished_runs(workspace: Workspace, refs: Sequence[Ref]) -> tuple[list[RunFolder], list[str]]:
    found = [run for ref in refs for run in find_runs(absolute(ref)) or [find_run(workspace, ref)]]
    runs, notes = [], []
    for run in dict.fromkeys(RunFolder(run.path.resolve()) for run in found):
        if run.status().state != "finished":
            notes.append(f"{run.path} has not finished, and is left out.")
        elif read_manifest(run.agent).origin:
            notes.append(f"{run.path} was imported, so it cannot be trained again. It is left out.")
        else:
            runs.append(run)
    if not runs:
        raise BadInput(" ".join(["There is no run to put into a bundle.", *notes]))
    return runs, notes


class _Writer:
    def __init__(
        self, archive: zipfile.ZipFile, workspace: Workspace, inputs: Sequence[Path]
    ) -> None:
        self.archive, self.anonymiser = archive, Anonymiser.of(workspace)
        locator = Locator.of(workspace)
        self.inputs = {locator.name_of(f): f for path in inputs for f in copies.files_below(path)}
        self.notes: list[str] = []
        self._digests: dict[str, str] = {}
        self._links: dict[str, str] = {}
        self._not_inside: set[str] = set()
        self._size = 0
        self._has_own_lock = False

    def add_run(self, run: RunFolder) -> None:
        name = f"runs/{run.spec().algo}/{run.path.name}"
        if name in self._digests:
            name = name.replace("/", f"/{len(self._digests) + 1}/", 1)
        self._digests[name] = read_manifest(run.agent).digest
        added = self._add_code(run, name)
        for file in ("spec.json", "provenance.json", "status.json"):
            self._add_json(f"{name}/{file}", run.path / file, added)
        if (run.path / labels.FILE_NAME).is_file():
            self._add_json(f"{name}/{labels.FILE_NAME}", run.path / labels.FILE_NAME, {})
        for agent in filter(Path.is_dir, (run.agent, run.best, run.parent)):
            new = {} if agent == run.parent else added
            self._add_json(f"{name}/{agent.name}/{MANIFEST}", agent / MANIFEST, new)
            for file, content in check_files(agent, read_manifest(agent)).items():
                self._add(f"{name}/{agent.name}/{file}", content)
        for path in filter(Path.is_file, (run.path / TRAIL, run.evaluations, run.demonstrations)):
            self._add(f"{name}/{path.name}", path.read_bytes())
        for path in sorted([*run.path.glob(METRICS), *run.path.glob("*.monitor.csv")]):
            self._add(f"{name}/{path.name}", self.anonymiser.without_folders(path.read_bytes()))
        self._add_sources(run, name)
        for key in masked_keys(mask(msgspec.to_builtins(spec := run.spec()))):
            self.notes.append(
                f"{key} is a credential and is masked, so {name} cannot be retrained."
            )
        if spec.parent and spec.parent.replay_buffer:
            self._not_inside.add(f"the replay buffer that {name} began with")

    def finish(self, file_name: str) -> bundle.Contents:
        not_inside = self.anonymiser.data(sorted(self._not_inside))
        contents = bundle.Contents(
            format=bundle.FORMAT, runs=[*self._digests], not_inside=not_inside, links=self._links
        )
        readme = _README.format(
            version=zoo.__version__,
            file=shlex.quote(file_name),
            venv=" --runtime venv" * self._has_own_lock,
            runs="\n".join(f"- `{name}`: {digest}" for name, digest in self._digests.items()),
        )
        if not_inside:
            readme += "\n## Read by the runs, and not inside\n\n"
            readme += "".join(f"- {name}\n" for name in not_inside)
        self._add("README.md", readme.encode())
        self._add(bundle.CONTENTS, msgspec.json.format(msgspec.json.encode(contents)))
        return contents

    def _add_code(self, run: RunFolder, folder: str) -> dict[str, str]:
        """Returns the hashes of the inputs that the run had not recorded: C code may read them."""
        runtime = run.provenance().runtime
        if runtime.files is msgspec.UNSET:
            self._not_inside.update(f"the module `{module}`" for module in runtime.user_code)
            return {}
        stored, added = copies.stored_files(run.code, runtime.files), dict[str, str]()
        for name, digest in (
            {n: file_hash(p) for n, p in self.inputs.items()} | runtime.files
        ).items():
            if name.startswith(LISTING) or digest.endswith(MISSING):
                continue
            path = stored.get(name) or self.inputs.get(name)
            content = self._shareable(name, path, digest) if path and name[0] not in "/~" else None
            if content is None:
                self._not_inside.add(shown(self.anonymiser.data(name)))
                continue
            self._add(copies.copy_of(Path(folder, "code"), name, digest).as_posix(), content)
            added |= {} if name in runtime.files else {name: digest}
        return added

    def _shareable(self, name: str, path: Path, digest: str) -> bytes | None:
        """A module may lose what is in its comments. Any other change would change its hash."""
        digest, content = digest.rpartition(EDITED)[2], path.read_bytes()
        if file_hash(path) != digest:
            self.notes.append(f"{name} has changed since a run read it, and is left out there.")
            return None
        if name.endswith(".py"):
            content = self.anonymiser.without_folders(without_credentials(name, content))
            if code_hash(name, content) != digest:
                raise BadInput(
                    f"The code of {name} holds the path of your home or workspace, which names you "
                    "and would not exist for a reviewer. Use a relative path, and train again."
                )
            if code_hash(name, self.anonymiser.without_user(content)) == digest:
                content = self.anonymiser.without_user(content)
        elif copies.seems_secret(name, content):
            self.notes.append(f"{name} seems to hold a credential, and is left out.")
            return None
        elif self.anonymiser.without_folders(content) != content:
            self.notes.append(f"{name} holds the path of your home or workspace, and is left out.")
            return None
        if self.anonymiser.without_user(content) != content:
            self.notes.append(f"{name} holds a word that is your user name. Look before sharing.")
        return content

    def _add_sources(self, run: RunFolder, folder: str) -> None:
        if not (path := run.sources / sources.ARCHIVE).is_file():
            self.notes.append(f"{run.path} keeps no lock, so only its main versions are inside.")
            return
        files = sources.unpack(path, "cpu").files
        shared = f"sources/{(key := content_hash(files))}.tar.gz"
        if shared not in self._links.values():
            self._add(shared, path.read_bytes())
            for name in files:
                if name.startswith("docker/") and name.endswith(".txt"):
                    self._add(f"locks/{key}/{name.removeprefix('docker/')}", files[name])
        self._links[f"{folder}/sources/{sources.ARCHIVE}"] = shared
        self._has_own_lock |= OWN_LOCK in files

    def _add_json(self, name: str, path: Path, added: dict[str, str]) -> None:
        data = json.loads(path.read_bytes())
        if path.name in ("spec.json", labels.FILE_NAME):
            data = mask(data)
            data.pop("note", None)  # written for its author
        data |= {key: mask(data[key]) for key in ("spec", "reason") if key in data}
        if added and "files" in data.get("runtime", ()):
            data["runtime"]["files"] |= added
        self._add(name, json.dumps(self.anonymiser.data(data), indent=2).encode())

    def _add(self, name: str, content: bytes) -> None:
        if name in self.archive.NameToInfo:  # two files of one name and content share a copy
            return
        self._size += len(content)
        count = len(self.archive.NameToInfo) + len(self._links)
        if self._size > bundle.MAX_BYTES or count >= bundle.MAX_FILES:
            raise BadInput(
                f"A bundle holds at most {bundle.MAX_BYTES // 2**30} GiB in "
                f"{bundle.MAX_FILES:,} files. Export fewer runs at a time."
            )
        member = zipfile.ZipInfo(name)  # dated 1980, so that equal runs give an equal file
        member.external_attr = 0o644 << 16
        self.archive.writestr(member, content, zipfile.ZIP_DEFLATED)
