"""Bring agents from the registry, or from another workspace."""

from __future__ import annotations

import argparse
import os

from zoo.api.pull import PullOptions, pull
from zoo.cli import flags
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, PullOptions)


def run(args: argparse.Namespace) -> Output:
    agents = pull(**flags.keywords(args, PullOptions))
    lines = (f"{a.name}@{a.version} is in {os.path.relpath(a.agent)}" for a in agents)
    return Output({"agents": agents}, "\n".join(lines))
