"""Answer observations with actions over HTTP."""

from __future__ import annotations

import argparse
import signal

from zoo.api.serve import ServeOptions, serve
from zoo.cli.agent_flags import add_agent, agent_keywords
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_agent(parser, ServeOptions)


def run(args: argparse.Namespace) -> Output:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # being stopped is how it ends
    return Output({"url": serve(**agent_keywords(args, ServeOptions))})
