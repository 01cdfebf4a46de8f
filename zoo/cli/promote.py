"""Move an alias to a version."""

from __future__ import annotations

import argparse

from zoo.api.promote import PromoteOptions, promote
from zoo.cli import flags
from zoo.cli.agent_flags import FIXED_IN_REGISTRY
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, PromoteOptions, FIXED_IN_REGISTRY)


def run(args: argparse.Namespace) -> Output:
    done = promote(**flags.keywords(args, PromoteOptions))
    before = (
        "" if done.previous in (None, done.version) else f", in place of version {done.previous}"
    )
    return Output(done, f"{done.ref} is {done.alias}{before}.")
