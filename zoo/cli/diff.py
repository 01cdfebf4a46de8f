"""Show what differs between two agents or runs."""

from __future__ import annotations

import argparse
import json
import re
from typing import Any

from zoo.agent.changes import Change
from zoo.agent.identity.explain import CODE
from zoo.api.diff import DiffOptions, diff
from zoo.cli import flags
from zoo.cli.output import Output, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, DiffOptions)


def run(args: argparse.Namespace) -> Output:
    from rich.console import Group

    changes = diff(**flags.keywords(args, DiffOptions))
    patches = (part for change in changes if change.patch for part in ("", change.patch))
    text = Group(change_table(changes, "A", "B"), *patches) if changes else "Nothing differs."
    return Output({"differences": changes}, text)


def change_table(changes: list[Change], left: str, right: str) -> Any:
    def cell(change: Change, value: Any) -> str:
        is_hash = change.key.startswith(CODE)
        return re.sub(r"(\w{12})\w+", r"\1", value) if is_hash else json.dumps(value)

    return table(("", left, right), ((c.key, cell(c, c.a), cell(c, c.b)) for c in changes))
