"""Show what differs between two agents or runs."""

from __future__ import annotations

import argparse
import json
from typing import Any

from zoo.agent.changes import Change
from zoo.api.diff import DiffOptions, diff
from zoo.cli import flags
from zoo.cli.output import Output, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, DiffOptions)


def run(args: argparse.Namespace) -> Output:
    changes = diff(**flags.keywords(args, DiffOptions))
    text = change_table(changes, "A", "B") if changes else "Nothing differs."
    return Output({"differences": changes}, text)


def change_table(changes: list[Change], left: str, right: str) -> Any:
    return table(("", left, right), ((c.key, json.dumps(c.a), json.dumps(c.b)) for c in changes))
