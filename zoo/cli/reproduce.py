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
    if result.runs[1:]:
        lines = [f"{each.run}: {each.verdict()}" for each in result.runs]
        count = f"{sum(each.reproduced for each in result.runs)} of {len(lines)} runs reproduced."
        return Output(result, "\n".join([*lines, count]), exit_code=0 if result.reproduced else 1)
    parts = [result.verdict()]
    if result.differences:
        parts += ["", change_table(result.differences, "Recorded", "Now")]
    return Output(result, Group(*parts), exit_code=0 if result.reproduced else 1)
