"""Finish a stopped run, or train a finished one on."""

from __future__ import annotations

import argparse

from zoo.api.resume import ResumeOptions, resume
from zoo.cli import flags
from zoo.cli.output import Output
from zoo.experiments.training import TrainResult


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, ResumeOptions)


def run(args: argparse.Namespace) -> Output:
    return summary(resume(**flags.keywords(args, ResumeOptions)))


def summary(result: TrainResult) -> Output:
    lines = [
        f"Trained for {result.timesteps:,} steps{'' if result.exact else ', resumed inexactly'}.",
        *filter(None, [result.stop_reason]),
        f"Agent:  {result.agent}",
        f"Digest: {result.digest}",
        *([f"MLflow: {result.mlflow_run_id}"] if result.mlflow_run_id else []),
    ]
    return Output(result, "\n".join(lines))
