"""Write a video of an agent, or of its training."""

from __future__ import annotations

import argparse

from zoo.api.record import RecordOptions, record
from zoo.cli import flags
from zoo.cli.agent_flags import add_player, agent_keywords
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_player(parser, RecordOptions)
    flags.add_ignored(parser, "no window ever opens", "--no-render")


def run(args: argparse.Namespace) -> Output:
    made = record(**agent_keywords(args, RecordOptions))
    return Output(
        made, f"Wrote {made.frames:,} frames ({made.frames / made.fps:.1f} s) to {made.video}"
    )
