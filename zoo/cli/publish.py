"""Add an agent to the registry as a new version."""

from __future__ import annotations

import argparse
import os

from zoo.api.publish import PublishOptions, publish
from zoo.cli.agent_flags import FIXED_IN_REGISTRY, add_agent, agent_keywords
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_agent(parser, PublishOptions, *FIXED_IN_REGISTRY)


def run(args: argparse.Namespace) -> Output:
    given = agent_keywords(args, PublishOptions)
    given.pop("env", None)  # an agent is published with the score of its own env
    done = publish(**given)
    if not done.is_new:
        return Output(done, f"This digest is {done.ref} already, so there is no new version.")
    lines = [
        f"Published {done.ref}, which scores {done.score}.",
        f"Card: {os.path.relpath(done.card)}",
        "To share it, run `zoo push` and commit registry/.",
    ]
    return Output(done, "\n".join(lines))
