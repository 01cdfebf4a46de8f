"""The scalars in a folder's TensorBoard event files."""

from __future__ import annotations

import functools
import logging
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from zoo.errors import BadInput

MAX_BYTES = 256 * 2**20

_FRAME_BYTES = 16  # around each record: its length and two checksums

log = logging.getLogger("zoo")


class Events:
    def __init__(self, paths: Iterable[Path]) -> None:
        files = sorted(filter(None, map(_scalars, paths)), key=_first_time)
        self._files, self.names = files, {name for file in files for name in file}

    def points(self, name: str) -> np.ndarray:
        """Rows of step, seconds and value, in the order in which they were written."""
        rows = np.concatenate([file[name] for file in self._files if name in file])
        return rows - [0, _first_time(self._files[0]), 0]


def _first_time(scalars: dict[str, np.ndarray]) -> float:
    return min(rows[0, 1] for rows in scalars.values())


def _scalars(path: Path) -> dict[str, np.ndarray]:
    try:
        status = path.stat()
        path.open("rb").close()
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if status.st_size > MAX_BYTES:
        raise BadInput(
            f"{path} is over the limit of {MAX_BYTES // 2**20} MiB. Move it away, and plot the "
            "run's monitor files or progress.csv."
        )
    return _decode(path.absolute(), status.st_size, status.st_mtime_ns)


@functools.lru_cache(maxsize=256)  # TensorBoard's reader is slow, and each file is read repeatedly
def _decode(path: Path, size: int, modified: int) -> dict[str, np.ndarray]:
    from google.protobuf.message import DecodeError
    from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
    from tensorboard.compat.proto.event_pb2 import Event

    rows, read = defaultdict(list), 0
    try:
        for record in RawEventFileLoader(str(path)).Load():
            event, read = Event.FromString(record), read + len(record) + _FRAME_BYTES
            for value in event.summary.value:
                if value.HasField("simple_value"):
                    rows[value.tag].append((event.step, event.wall_time, value.simple_value))
    except (DecodeError, MemoryError, OverflowError):
        read = 0
    if size and not read:
        raise BadInput(f"{path} is not a TensorBoard event file. Restore it, or move it away.")
    if read < size:  # the reader stops in silence
        log.warning(
            "%s is cut short or damaged: only its first %s of %s bytes are read.", path, read, size
        )
    return {name: np.array(points, float) for name, points in rows.items()}
