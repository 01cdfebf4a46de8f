"""Make a folder a workspace with a registry."""

from __future__ import annotations

import argparse

from zoo.api.init import InitOptions, init
from zoo.cli import flags
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, InitOptions)


def run(args: argparse.Namespace) -> Output:
    done = init(**flags.keywords(args, InitOptions))
    changes = (
        f"Added or extended: {', '.join(done.changed)}." if done.changed else "Nothing changed."
    )
    return Output(done, f"{done.workspace} is a workspace. {changes}")
