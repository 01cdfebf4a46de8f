"""What a command hands back, and how it is printed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TextIO

import msgspec


@dataclass(frozen=True)
class Output:
    data: Any
    """Printed under --json, as one object."""
    text: Any = ""
    """Printed otherwise: a string, or anything that rich can draw."""
    exit_code: int = 0

    def print(self, file: TextIO, *, as_json: bool) -> None:
        if as_json:
            print(msgspec.json.encode(self.data, enc_hook=str).decode(), file=file)
        elif isinstance(self.text, str):
            print(self.text, file=file, end="\n" if self.text else "")
        else:
            from rich.console import Console

            width = None if file.isatty() else 1000  # a pipe gets whole lines
            console = Console(file=file, width=width, markup=False, emoji=False, highlight=False)
            with console.capture() as drawn:
                console.print(self.text)
            file.writelines(f"{line.rstrip()}\n" for line in drawn.get().splitlines())


def table(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> Any:
    from rich.table import Column, Table

    columns = [Column(name, overflow="fold") for name in header]
    drawn = Table(*columns, box=None, pad_edge=False, show_header=any(c.header for c in columns))
    for row in rows:
        drawn.add_row(*("" if cell is None else str(cell) for cell in row))
    return drawn


def text_table(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    """As `table`, without folding long cells. rich takes a second for 2,000 rows."""
    lines = [["" if cell is None else str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
