"""Pages are written to be read in the repository. This adapts their links to the site."""

from __future__ import annotations

import logging
import posixpath
import re
from pathlib import Path

OUTSIDE_PAGES = {
    "index.md": "README.md",
    "contributing.md": "CONTRIBUTING.md",
    "examples.md": "examples/README.md",
    "scores.md": "registry/benchmark.md",
}
_PAGE_AT = {path: page for page, path in OUTSIDE_PAGES.items()} | {"examples": "examples.md"}
_FENCED = re.compile(r"(^```.*?^```)", re.MULTILINE | re.DOTALL)
_LINK = re.compile(r"\[([^\[\]]*)\]\(([\w./-]+)(#[^)]*)?\)")
_CODE = re.compile(r"`[^`]+`")

log = logging.getLogger("mkdocs.hooks")


def for_site(markdown: str, page: str, root: Path) -> str:
    folder = posixpath.dirname(OUTSIDE_PAGES.get(page, f"docs/{page}"))

    def link(match: re.Match[str]) -> str:
        text, target, anchor = match.groups("")
        path = posixpath.normpath(posixpath.join(folder, target))
        if path.startswith("docs/") or path in _PAGE_AT:
            on_site = _PAGE_AT.get(path, path.removeprefix("docs/"))
            return f"[{text}]({posixpath.relpath(on_site, posixpath.dirname(page))}{anchor})"
        if not (root / path).exists():
            log.warning("%s links to %s, which is not in the repository.", page, path)
        return text if path in text else f"{text} (`{path}`)"  # the site holds no source files

    def prose(text: str) -> str:
        # GitHub's tables need a bar escaped even in code, where MkDocs would show the backslash.
        text = _CODE.sub(lambda code: code[0].replace("\\|", "|"), text)
        return _LINK.sub(link, text).replace('src="docs/', 'src="')

    parts = _FENCED.split(markdown)
    return "".join(part if index % 2 else prose(part) for index, part in enumerate(parts))
