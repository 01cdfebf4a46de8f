"""MkDocs hooks: add the reference and the pages outside docs/, and complete the navigation."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

from manual import algorithms, commands, python_api
from manual.links import OUTSIDE_PAGES, for_site


def on_files(files: Files, config: MkDocsConfig) -> Files:
    root, nav = Path(config.docs_dir).parent, config.nav or []
    listed = set(_pages(nav))
    unlisted = [file.src_uri for file in files.documentation_pages() if file.src_uri not in listed]
    verbs = commands.pages()
    reference = {
        "reference/python.md": python_api.page(),
        "reference/algorithms.md": algorithms.page(root / OUTSIDE_PAGES["scores.md"]),
    }
    outside = {name: (root / path).read_text("utf-8") for name, path in OUTSIDE_PAGES.items()}
    for name, text in (outside | verbs | reference).items():
        files.append(File.generated(config, name, content=text))
    more = [{"More guides": unlisted}] if unlisted else []
    config.nav = [*nav, *more, {"Reference": [{"Commands": list(verbs)}, *reference]}]
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    return for_site(markdown, page.file.src_uri, Path(config.docs_dir).parent)


def _pages(nav: Any) -> Iterator[str]:
    if isinstance(nav, str):
        yield nav
    else:
        for entry in nav.values() if isinstance(nav, dict) else nav:
            yield from _pages(entry)
