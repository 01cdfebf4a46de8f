"""Train an agent again and compare the bits."""

from __future__ import annotations

import argparse

from zoo.api.reproduce import ReproduceOptions, reproduce
from zoo.cli.agent_flags import add_agent, agent_keywords
from zoo.cli.diff import change_table
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_agent(parser, ReproduceOptions)


def run(args: argparse.Namespace) -> Output:
    from rich.console import Group

    result = reproduce(**agent_keywords(args, ReproduceOptions))
    parts = [result.verdict()]
    if result.differences:
        parts += ["", change_table(result.differences, "Recorded", "Now")]
    return Output(result, Group(*parts), exit_code=0 if result.reproduced else 1)
