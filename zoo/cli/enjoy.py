"""Watch an agent."""

from __future__ import annotations

import argparse

from zoo.api.enjoy import EnjoyOptions, enjoy
from zoo.cli.agent_flags import add_player, agent_keywords
from zoo.cli.eval import summary
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_player(parser, EnjoyOptions)


def run(args: argparse.Namespace) -> Output:
    return summary(enjoy(**agent_keywords(args, EnjoyOptions)))
