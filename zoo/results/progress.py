"""SB3's progress.csv: one row for each dump of its logger, with empty cells for absent keys."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from zoo.errors import BadInput
from zoo.results.csv_files import STEP_COLUMNS, find_header, is_progress_header, read_text
from zoo.results.csv_table import Table

MAX_BYTES = 64 * 2**20

_SECONDS = "time/time_elapsed"
_WORDS = {"": np.nan, "true": 1.0, "false": 0.0}
_SHARED_FILE = "This also happens when two runs log to one folder at once."


class Progress:
    def __init__(self, path: Path, *, quiet: bool = False) -> None:
        text = read_text(path, MAX_BYTES, "Delete the columns that you do not need.")
        lines = text.splitlines()
        self.names: set[str] = set()
        if header := find_header(lines, is_progress_header):
            self._table = table = Table(path, lines, header, _SHARED_FILE)
            last = next(reversed(table.rows.values()), table.names)
            if not text.endswith(("\n", "\r")) and len(last) < len(table.names):
                table.drop_last_row(quiet=quiet)
            self.names = set(filter(None, header.names))
        elif sum(map(bool, map(str.strip, lines))) > 1:
            raise BadInput(
                f"{path} has no header line with the column {STEP_COLUMNS[0]}, which SB3's logger "
                "writes. Put it back, or move the file away."
            )

    def points(self, name: str) -> np.ndarray:
        """Rows of step, seconds and value. The seconds are NaN if the file has none."""
        table = self._table
        steps = np.full(len(table.rows), np.nan)
        for column in (column for column in STEP_COLUMNS if column in table.names):
            table.refuse_thousands_separators(column)
            counts = self._numbers(column)
            if (wrong := np.isinf(counts) | (counts < 0)).any():
                raise table.bad_cell(column, int(wrong.argmax()))
            steps = np.fmax(steps, counts)
        seconds = np.full(len(steps), np.nan)
        if _SECONDS in table.names:  # the rows of evaluations have none
            table.refuse_thousands_separators(_SECONDS)
            logged = self._numbers(_SECONDS)
            if len(rows := np.flatnonzero(~np.isnan(logged))):
                seconds = np.interp(np.arange(len(steps)), rows, logged[rows])
        has_value = np.array([bool(cell.strip()) for cell in table.cells(name)], bool)
        return np.column_stack([steps, seconds, self._numbers(name)])[has_value & ~np.isnan(steps)]

    def _numbers(self, name: str) -> np.ndarray:
        means = tuple(column for column in self._table.names if "mean" in column)
        return self._table.numbers(name, _WORDS, means)
