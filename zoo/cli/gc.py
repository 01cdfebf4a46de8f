"""List or remove what nothing needs."""

from __future__ import annotations

import argparse

from zoo.api.gc import GcOptions, gc
from zoo.cli import flags
from zoo.cli.output import Output, text_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, GcOptions)


def run(args: argparse.Namespace) -> Output:
    from rich.filesize import decimal

    given = flags.keywords(args, GcOptions)
    found = gc(**given)
    if not found.items:
        return Output(found, "There is nothing to remove.")
    rows = [(item.kind, decimal(item.bytes), item.name) for item in found.items]
    kept = [f"{item.name} was kept: {item.error}" for item in found.items if item.error]
    summary = f"Nothing needs these {decimal(found.bytes)}. `zoo gc --yes` removes them."
    if given.get("yes"):
        summary = f"Removed {decimal(sum(item.bytes for item in found.items if item.removed))}."
    lines = [text_table(("Kind", "Size", "What"), rows), *kept, summary]
    return Output(found, "\n".join(lines), exit_code=1 if kept else 0)
