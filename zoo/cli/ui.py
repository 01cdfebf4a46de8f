"""Open the MLflow UI on this workspace's runs."""

from __future__ import annotations

import argparse
import signal

from zoo.api.ui import UiOptions, ui
from zoo.cli import flags
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, UiOptions)


def run(args: argparse.Namespace) -> Output:
    # However the command is stopped, the server must stop with it.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    url = ui(**flags.keywords(args, UiOptions))
    return Output({"url": url}, url)
