"""Bring agents from RL Zoo, SB3 or the Hub."""

from __future__ import annotations

import argparse

from zoo.api.import_agents import ImportOptions, import_agents
from zoo.cli import flags
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, ImportOptions)


def run(args: argparse.Namespace) -> Output:
    imported = import_agents(**flags.keywords(args, ImportOptions))
    lines = [f"Imported {agent}" for agent in imported.agents]
    if imported.failures:
        total = len(imported.agents) + len(imported.failures)
        lines.append(f"{len(imported.failures)} of {total} failed:")
        lines += [f"  {failure.source}: {failure.error}" for failure in imported.failures]
    return Output(imported, "\n".join(lines), 1 if imported.failures else 0)
