"""Making the folders that a command writes to."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from zoo.errors import BadInput
from zoo.spec.options.declaration import Ref, absolute


def make_folder(path: Ref, flag: str) -> Path:
    folder = absolute(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(
            f"Cannot make the folder {folder}: {error.strerror}. Check {flag}."
        ) from None
    return folder


@contextmanager
def output_folder(path: Ref, flag: str) -> Iterator[Path]:
    """A container needs its folders made first. A new one that stays empty is removed again."""
    is_new = not absolute(path).exists()
    folder = make_folder(path, flag)
    try:
        yield folder
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def output_file(path: Path) -> Iterator[None]:
    make_folder(path.parent, "-o")
    try:
        yield
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}. Check -o.") from None
