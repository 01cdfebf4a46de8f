"""Send the registry's agents to DVC's remote."""

from __future__ import annotations

import argparse

from zoo.api.push import PushOptions, push
from zoo.cli import flags
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, PushOptions)


def run(args: argparse.Namespace) -> Output:
    pushed = push(**flags.keywords(args, PushOptions))
    return Output(pushed, f"The remote {pushed.remote} has {', '.join(pushed.agents)}.")
