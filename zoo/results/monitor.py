"""SB3's monitor files, as training wrote them, a kill left them or a spreadsheet saved them."""

from __future__ import annotations

import csv
import json
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo.errors import BadInput

MAX_BYTES = 64 * 2**20

_LINES_BEFORE_HEADER = 20
_TRUTH = {"true": 1.0, "false": 0.0, "": np.nan}
_IN_THOUSANDS = re.compile(r"^\s*\d{1,3}[.,]\d{3}\s*$", re.MULTILINE)

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Monitor:
    started: float
    names: tuple[str, ...]
    columns: dict[str, np.ndarray]
    """r, l and t, and those that were asked for and are there."""

    def __len__(self) -> int:
        return len(self.columns["r"])


def read_monitor(path: Path, wanted: Iterable[str] = ()) -> Monitor:
    text = _read_text(path)
    lines = text.splitlines()
    header = _find_header(lines)
    if header is None:
        if sum(map(bool, map(str.strip, lines))) > (2 if text.startswith("#") else 0):
            raise BadInput(
                f"{path} has no header line with the columns r, l and t. Put it back above the "
                "episodes, or move the file away."
            )
        return Monitor(0.0, (), {name: np.empty(0) for name in "rlt"})
    start, separator, names = header
    started = re.search(r"t_start\W+(\d+(\.\d+)?)", "".join(lines[:start]))
    body = _Body(path, lines[start + 1 :], start + 2, separator, names)
    if not text.endswith(("\n", "\r")):
        body.drop_last_if_cut()
    read = [name for name in dict.fromkeys([*"rlt", *wanted]) if name.lower() in names]
    columns = {name: body.numbers(name.lower()) for name in read}
    if (np.diff(columns["t"]) < 0).any():
        log.warning(
            "The times in %s do not rise. Its episodes are taken in the file's order.", path
        )
        columns["t"] = np.maximum.accumulate(columns["t"])
    return Monitor(float(started[1]) if started else 0.0, tuple(filter(None, names)), columns)


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(raw) > MAX_BYTES:
        raise BadInput(
            f"{path} is over the limit of {MAX_BYTES // 2**20} MiB. Plot a logged mean instead, "
            "such as -y rollout/ep_rew_mean."
        )
    # After a power cut, a file can end in zeros.
    return raw.decode(json.detect_encoding(raw), errors="replace").rstrip("\0")


def _find_header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    for number, line in enumerate(lines[:_LINES_BEFORE_HEADER]):
        for separator in ",;\t|":
            names = [cell.strip().strip('"').lower() for cell in line.split(separator)]
            if {"r", "l", "t"} <= set(names):
                while not names[-1]:
                    names.pop()
                return number, separator, names
    return None


class _Body:
    """The rows below the header."""

    def __init__(
        self, path: Path, lines: list[str], first_line: int, separator: str, names: list[str]
    ) -> None:
        self.path, self.names = path, names
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            self.rows = {line: row for line, row in enumerate(reader, first_line) if any(row)}
        except csv.Error as error:
            raise BadInput(f"{path} is not valid CSV: {error}. Restore it from a copy.") from None
        for line in [line for line, row in self.rows.items() if len(row) != len(names)]:
            row = self.rows[line]
            if not "".join(row).strip() or row[0].startswith("#"):
                del self.rows[line]
            elif len(row) > len(names) and not "".join(row[len(names) :]).strip():
                del row[len(names) :]

    def drop_last_if_cut(self) -> None:
        """A last line without its end is whole if it has every cell and its time has risen."""
        if not self.rows:
            return
        *earlier, last = list(self.rows.values())[-2:]
        column = self.names.index("t")
        try:
            times = [float(row[column].replace(",", ".")) for row in (*earlier, last)]
            is_cut = len(last) < len(self.names) or times[-1] < times[0]
        except (IndexError, ValueError):
            is_cut = True
        word, column_is_empty = last[-1].lower(), any(not row[-1] for row in earlier)
        is_half_a_word = word not in ("true", "false") and any(t.startswith(word) for t in _TRUTH)
        if is_cut or (is_half_a_word and not column_is_empty):
            log.info(
                "Line %s of %s was cut short, and is left out.", self.rows.popitem()[0], self.path
            )

    def numbers(self, name: str) -> np.ndarray:
        cells = self._cells(name)
        text = "\n".join(cells)
        if name == "l" and (grouped := _IN_THOUSANDS.search(text)):
            raise self._refusal(name, text.count("\n", 0, grouped.start()), cells)
        # A comma is the decimal mark only in a file that has no point where numbers stand.
        if "," in text and not any("." in "".join(self._cells(other)) for other in {*"rt", name}):
            text = text.replace(",", ".")
        spelt = text.replace("\N{MINUS SIGN}", "-").split("\n") if cells else []
        try:
            values = np.fromiter(map(float, spelt), float, len(spelt))
        except ValueError:
            values = np.array([self._slowly(name, i, cell, cells) for i, cell in enumerate(spelt)])
        if name in ("l", "t") and (wrong := ~np.isfinite(values) | (values < 0)).any():
            raise self._refusal(name, int(wrong.argmax()), cells)
        return values

    def _cells(self, name: str) -> list[str]:
        column, width = self.names.index(name), len(self.names)
        cells = [row[column] for row in self.rows.values() if len(row) == width]
        if len(cells) < len(self.rows):
            line, row = next(item for item in self.rows.items() if len(item[1]) != width)
            raise BadInput(
                f"{self.path}, line {line} has {len(row)} cells where the header has {width}: it "
                "was cut, or its commas are both separators and decimal marks. Fix or delete it."
            )
        return cells

    def _slowly(self, name: str, index: int, cell: str, cells: list[str]) -> float:
        word = cell.strip().lower()
        try:
            return _TRUTH[word] if word in _TRUTH and name not in ("r", "l", "t") else float(word)
        except ValueError:
            raise self._refusal(name, index, cells) from None

    def _refusal(self, name: str, index: int, cells: list[str]) -> BadInput:
        return BadInput(
            f"{self.path}, line {list(self.rows)[index]} has {cells[index][:40]!r} in the column "
            f"{name}. Write a plain number there, with no unit and no thousands separator, or "
            "delete the line."
        )
