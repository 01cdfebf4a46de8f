"""Opens SB3's CSV logs and finds their headers. It needs no NumPy, which `report` loads late."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from zoo.errors import BadInput

STEP_COLUMNS = ("time/total_timesteps", "time/total timesteps")
"""Of progress.csv. Early 1.x releases wrote the second in some rows, or in all."""

_LINES_BEFORE_HEADER = 20
_BYTES_BEFORE_ROWS = 64 * 2**10


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def read_text(path: Path, limit: int, fix: str) -> str:
    raw = _read(path, limit + 1)
    if len(raw) > limit:
        raise BadInput(f"{path} is over the limit of {limit // 2**20} MiB. {fix}")
    return _decode(raw).rstrip("\0")  # after a power cut, a file can end in zeros


def read_start(path: Path) -> str:
    return _decode(_read(path, _BYTES_BEFORE_ROWS))


def find_header(lines: list[str], is_header: Callable[[list[str]], bool]) -> Header | None:
    """`is_header` is given a line's cells in lower case."""
    for number, line in enumerate(lines[:_LINES_BEFORE_HEADER]):
        for separator in sorted(",;\t|", key=line.count, reverse=True):
            names = [cell.strip().strip('"') for cell in line.split(separator)]
            if is_header([name.lower() for name in names]):
                while not names[-1]:
                    names.pop()
                return Header(number, separator, names)
    return None


def is_monitor_header(names: list[str]) -> bool:
    return {"r", "l", "t"} <= set(names)


def is_progress_header(names: list[str]) -> bool:
    return any(name in STEP_COLUMNS for name in names)


def env_in_header(monitor: Path) -> str | None:
    found = re.search(r"env_id\W+([\w./:-]+)", read_start(monitor)[:1000])
    return found[1] if found and found[1] not in ("None", "null") else None


def _read(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _decode(raw: bytes) -> str:
    return raw.decode(json.detect_encoding(raw), errors="replace")
