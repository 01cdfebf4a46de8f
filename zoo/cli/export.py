"""Write an agent for SB3 or RL Zoo, or as ONNX or C."""

from __future__ import annotations

import argparse

from zoo.api.export import ExportOptions, export
from zoo.cli.agent_flags import add_agent, agent_keywords
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_agent(parser, ExportOptions)


def run(args: argparse.Namespace) -> Output:
    exported = export(**agent_keywords(args, ExportOptions))
    return Output(exported, "\n".join([*(f"Wrote {f}" for f in exported.files), *exported.notes]))
