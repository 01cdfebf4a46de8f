"""Pieces of Markdown for the generated pages."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence


def escaped(text: str) -> str:
    """Help and docstrings are plain text, apart from `code`."""
    special = {"<": "&lt;", "|": "&#124;", "*": "\\*", "[": "\\["}
    return re.sub(r"`[^`]*`|[<|*\[]", lambda match: special.get(match[0], match[0]), text)


def codes(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def fenced(language: str, code: str) -> str:
    return f"```{language}\n{code}\n```"
