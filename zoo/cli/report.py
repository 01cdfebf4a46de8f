"""Write one HTML page about a set of runs."""

from __future__ import annotations

import argparse

from zoo.api.report import ReportOptions, report
from zoo.cli import flags
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, ReportOptions)


def run(args: argparse.Namespace) -> Output:
    made = report(**flags.keywords(args, ReportOptions))
    attached = f", and attached it to {len(made.mlflow_run_ids)} runs in MLflow" * (
        "mlflow" in args
    )
    return Output(made, f"Wrote {made.report}{attached}")
