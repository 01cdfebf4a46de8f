"""SB3's monitor files: one row for each episode of one env."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo.errors import BadInput
from zoo.results.csv_files import find_header, is_monitor_header, read_text
from zoo.results.csv_table import Table

MAX_BYTES = 64 * 2**20

_TRUTH = {"true": 1.0, "false": 0.0, "": np.nan}
_SHARED_FILE = (
    "This also happens when two envs write to one monitor file at once, which loses episodes: "
    "give each env its own file, as make_vec_env(monitor_dir=...) does."
)

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Monitor:
    started: float
    """0 if the file does not say."""
    names: tuple[str, ...]
    columns: dict[str, np.ndarray]
    """r, l and t, and those that were asked for and are there."""

    def __len__(self) -> int:
        return len(self.columns["r"])


def read_monitor(path: Path, wanted: Iterable[str] = (), *, quiet: bool = False) -> Monitor:
    text = read_text(path, MAX_BYTES, "Plot a logged mean instead, such as -y rollout/ep_rew_mean.")
    lines = text.splitlines()
    header = find_header(lines, is_monitor_header)
    if header is None:
        if sum(map(bool, map(str.strip, lines))) > (2 if text.startswith("#") else 0):
            raise BadInput(
                f"{path} has no header line with the columns r, l and t. Put it back above the "
                f"episodes, or move the file away. {_SHARED_FILE}"
            )
        return Monitor(0.0, (), {name: np.empty(0) for name in "rlt"})
    started = re.search(r"t_start\W+(\d+(\.\d+)?)", "".join(lines[: header.line]))
    table = Table(path, lines, header, _SHARED_FILE)
    if not text.endswith(("\n", "\r")) and _last_row_is_cut(table):
        table.drop_last_row(quiet=quiet)
    read = [name for name in dict.fromkeys([*"rlt", *wanted]) if name.lower() in table.names]
    columns = {name: _column(table, name.lower()) for name in read}
    if (np.diff(columns["t"]) < 0).any():
        if not quiet:
            log.warning(
                "The times in %s do not rise. Its episodes are taken in the file's order. %s",
                *(path, _SHARED_FILE),
            )
        columns["t"] = np.maximum.accumulate(columns["t"])
    return Monitor(float(started[1]) if started else 0.0, tuple(filter(None, table.names)), columns)


def _column(table: Table, name: str) -> np.ndarray:
    if name == "l":
        table.refuse_thousands_separators(name)
    values = table.numbers(name, {} if name in ("r", "l", "t") else _TRUTH, ("r", "t"))
    if name in ("l", "t") and (wrong := ~np.isfinite(values) | (values < 0)).any():
        raise table.bad_cell(name, int(wrong.argmax()))
    return values


def _last_row_is_cut(table: Table) -> bool:
    """A last line without its end is whole if it has every cell and its time has risen."""
    if not table.rows:
        return False
    *earlier, last = list(table.rows.values())[-2:]
    column = table.names.index("t")
    try:
        times = [float(row[column].replace(",", ".")) for row in (*earlier, last)]
    except (IndexError, ValueError):
        return True
    word, column_is_empty = last[-1].lower(), any(not row[-1] for row in earlier)
    is_half_a_word = word not in ("true", "false") and any(t.startswith(word) for t in _TRUTH)
    is_short = len(last) < len(table.names)
    return is_short or times[-1] < times[0] or (is_half_a_word and not column_is_empty)
