"""Trees on disk: written atomically, checksummed, and free of pickle.

A tree is a folder. `arrays.bin` holds the arrays' bytes end to end, `tree.json` the structure and
where each array lies, and `header.json` the format and a CRC-32 of the other two. Arrays stream
out and are mapped back in, so a replay buffer never has a second copy in memory.
"""

from __future__ import annotations

import json
import logging
import math
import shutil
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from zoo.agent import atomic
from zoo.engine.resume import trees
from zoo.engine.resume.trees import Tree
from zoo.errors import BadInput

FORMAT = 1
KEPT = 2

_ALIGNMENT = 16
_CHUNK = 1 << 20  # checksummed and written while it is still in the processor's cache
_MAX_BYTES_COPIED = 1 << 20

log = logging.getLogger("zoo")


class Damaged(BadInput):
    """A stored tree is not what was written."""


def save_snapshot(folder: Path, step: int, tree: Tree) -> None:
    """Add the snapshot of `step`, and only then remove the oldest."""
    write_tree(folder / str(step), tree)
    steps = _steps(folder)
    # Later steps can only be damaged ones, which the run skipped when it resumed.
    kept = [earlier for earlier in steps if earlier <= step][-KEPT:]
    for surplus in set(steps) - set(kept):
        removed = (folder / str(surplus)).rename(atomic.partial_name(folder / str(surplus)))
        shutil.rmtree(removed, ignore_errors=True)


def load_newest(folder: Path) -> tuple[int, Tree] | None:
    """The step and tree of the newest snapshot that is intact."""
    for step in reversed(_steps(folder)):
        try:
            return step, read_tree(folder / str(step))
        except Damaged as damage:
            log.warning("%s Using the previous saved state.", damage)
    return None


def write_tree(folder: Path, tree: Tree) -> None:
    with atomic.new_folder(folder) as draft, (draft / "arrays.bin").open("wb") as file:
        places: list[tuple[int, str, tuple[int, ...]]] = []
        checksum = size = 0

        def store(array: np.ndarray) -> int:
            nonlocal checksum, size
            content = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
            padding = bytes(-size % _ALIGNMENT)
            checksum = zlib.crc32(padding, checksum)
            size += file.write(padding)
            places.append((size, array.dtype.str, array.shape))
            for start in range(0, len(content), _CHUNK):
                chunk = content[start : start + _CHUNK]
                checksum = zlib.crc32(chunk, checksum)
                size += file.write(chunk)
            return len(places) - 1

        structure = json.dumps({"tree": trees.encode(tree, store), "arrays": places}).encode()
        (draft / "tree.json").write_bytes(structure)
        checksums = {"tree.json": zlib.crc32(structure), "arrays.bin": checksum}
        (draft / "header.json").write_text(json.dumps({"format": FORMAT, "crc32": checksums}))


def read_tree(folder: Path) -> Tree:
    try:
        header = json.loads((folder / "header.json").read_bytes())
        if header["format"] > FORMAT:
            raise BadInput(
                f"{folder} has format {header['format']}, and this sb3-zoo reads up to {FORMAT}. "
                "Upgrade sb3-zoo."
            )
        for name in ("tree.json", "arrays.bin"):
            if _checksum(folder / name) != header["crc32"][name]:
                raise ValueError(f"{name} does not match its checksum")
        structure = json.loads((folder / "tree.json").read_bytes())
        content = _mapped(folder / "arrays.bin")
        return trees.decode(structure["tree"], lambda i: _array(content, *structure["arrays"][i]))
    except PermissionError as error:
        raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise Damaged(f"{folder} is damaged: {error}.") from None


def _steps(folder: Path) -> list[int]:
    return sorted(int(path.name) for path in folder.glob("*") if path.name.isdecimal())


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def _mapped(path: Path) -> np.ndarray:
    if path.stat().st_size == 0:
        return np.empty(0, np.uint8)
    return np.asarray(np.memmap(path, np.uint8, mode="c"))


def _array(content: np.ndarray, offset: int, dtype: str, shape: Any) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    array = content[offset : offset + size].view(dtype).reshape(shape)
    return array.copy() if size <= _MAX_BYTES_COPIED else array
