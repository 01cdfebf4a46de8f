"""The files of a run that go to MLflow, with their secrets masked."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from zoo.agent.run_folder import RunFolder
from zoo.spec.masking import mask


def description_files(run: RunFolder) -> list[Path]:
    return [run.path / "spec.json", run.path / "provenance.json"]


def result_files(run: RunFolder) -> list[Path]:
    folders = [folder for folder in (run.agent, run.best) if not folder.is_symlink()]
    files = [run.evaluations, *(file for folder in folders for file in sorted(folder.glob("*")))]
    return [file for file in files if file.is_file() and not file.is_symlink()]


def uploads(run: RunFolder, files: list[Path]) -> Iterator[tuple[Path, str | None]]:
    """For each file, what to send and the artifact folder to send it to."""
    for file in files:
        folder = None if file.parent == run.path else file.parent.name
        if file.suffix != ".json":
            yield file, folder
            continue
        with TemporaryDirectory() as scratch:
            copy = Path(scratch) / file.name
            copy.write_bytes(without_secrets(file))
            yield copy, folder


def without_secrets(file: Path) -> bytes:
    """A JSON file as it may be shared: its very bytes, unless it holds a secret."""
    stored = file.read_bytes()
    content = json.loads(stored)
    masked = _masked(file.name, content)
    return stored if masked == content else f"{json.dumps(masked, indent=2)}\n".encode()


def _masked(name: str, content: object) -> object:
    # The rest is keyed by the names of observations and files, which must stay as they are.
    if name in ("manifest.json", "provenance.json") and isinstance(content, dict):
        return content | ({"spec": mask(content["spec"])} if "spec" in content else {})
    return mask(content)
