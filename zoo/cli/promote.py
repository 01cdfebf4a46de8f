"""Move an alias to a version."""

from __future__ import annotations

import argparse

from zoo.api.promote import PromoteOptions, promote
from zoo.cli import flags
from zoo.cli.agent_flags import FIXED_IN_REGISTRY
from zoo.cli.output import Output

_HISTORY_LINES = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, PromoteOptions, FIXED_IN_REGISTRY)


def run(args: argparse.Namespace) -> Output:
    done = promote(**flags.keywords(args, PromoteOptions))
    before = (
        "" if done.previous in (None, done.version) else f", in place of version {done.previous}"
    )
    lines = [f"{done.ref} is {done.alias}{before}. It scores {done.score}."]
    lines += map(str, done.comparisons)
    lines += [f"Holders of {done.alias}, newest first:"] * (len(done.history) > 1)
    for holder in reversed(done.history[-_HISTORY_LINES:] if done.history[1:] else []):
        since = f"from {holder.since:%Y-%m-%d %H:%M %Z}" if holder.since else "date unknown"
        notes = ", forced" * holder.forced + ", by rollback" * holder.rollback
        lines.append(f"  version {holder.version}, {since}{notes}")
    return Output(done, "\n".join(lines))
