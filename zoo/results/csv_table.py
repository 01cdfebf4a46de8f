"""The rows of a CSV log, as training wrote them, a kill left them or a spreadsheet saved them."""

from __future__ import annotations

import csv
import logging
import re
from pathlib import Path

import numpy as np

from zoo.errors import BadInput
from zoo.results.csv_files import Header

_IN_THOUSANDS = re.compile(r"^ *\d{1,3}[.,]\d{3} *$", re.MULTILINE)

log = logging.getLogger("zoo")


class Table:
    """The rows below a header, by line number. Columns are looked up in any case."""

    def __init__(self, path: Path, lines: list[str], header: Header, other_cause: str) -> None:
        """`other_cause` is a sentence on what else garbles such a file, added to each error."""
        self.path, self.other_cause = path, other_cause
        self.names = names = [name.lower() for name in header.names]
        body, first_line = lines[header.line + 1 :], header.line + 2
        reader = csv.reader(body, delimiter=header.separator, skipinitialspace=True)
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

    def drop_last_row(self, *, quiet: bool) -> None:
        line, _ = self.rows.popitem()
        if not quiet:
            log.info("Line %s of %s was cut short, and is left out.", line, self.path)

    def numbers(
        self, name: str, words: dict[str, float], fractional: tuple[str, ...] = ()
    ) -> np.ndarray:
        """`words` may stand for numbers. The `fractional` columns show the file's decimal mark."""
        cells = self.cells(name)
        text = "\n".join(cells)
        if "," in text and not any("." in "".join(self.cells(c)) for c in {name, *fractional}):
            text = text.replace(",", ".")
        spelt = text.replace("\N{MINUS SIGN}", "-").split("\n") if cells else []
        try:
            return np.fromiter(map(float, spelt), float, len(spelt))
        except ValueError:
            return np.array([self._number(name, i, cell, words) for i, cell in enumerate(spelt)])

    def refuse_thousands_separators(self, name: str) -> None:
        text = "\n".join(self.cells(name))
        if grouped := _IN_THOUSANDS.search(text):
            raise self.bad_cell(name, text.count("\n", 0, grouped.start()))

    def cells(self, name: str) -> list[str]:
        column, width = self.names.index(name.lower()), len(self.names)
        cells = [row[column] for row in self.rows.values() if len(row) == width]
        if len(cells) < len(self.rows):
            line, row = next(item for item in self.rows.items() if len(item[1]) != width)
            raise BadInput(
                f"{self.path}, line {line} has {len(row)} cells where the header has {width}: it "
                "was cut, or its commas are both separators and decimal marks. Fix or delete it. "
                f"{self.other_cause}"
            )
        return cells

    def bad_cell(self, name: str, index: int) -> BadInput:
        cells = self.cells(name)
        index = min(index, len(cells) - 1)  # a quoted cell may span lines
        return BadInput(
            f"{self.path}, line {list(self.rows)[index]} has {cells[index][:40]!r} in the column "
            f"{name}. Write a plain number there, with no unit and no thousands separator, or "
            f"delete the line. {self.other_cause}"
        )

    def _number(self, name: str, index: int, cell: str, words: dict[str, float]) -> float:
        word = cell.strip().lower()
        try:
            return words[word] if word in words else float(word)
        except ValueError:
            raise self.bad_cell(name, index) from None
