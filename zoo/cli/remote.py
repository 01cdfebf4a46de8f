"""Point DVC and MLflow's artifacts at an S3 bucket."""

from __future__ import annotations

import argparse

from zoo.api.remote import RemoteOptions, remote
from zoo.cli import flags
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, RemoteOptions)


def run(args: argparse.Namespace) -> Output:
    done = remote(**flags.keywords(args, RemoteOptions))
    lines = [
        f"DVC's objects now go to {done.dvc}, and MLflow's artifacts to {done.mlflow}.",
        "Run `zoo push` to copy the registry's agents there, and commit .dvc/config.",
    ]
    if done.endpoint_url:
        lines.append(f"Your own MLflow code needs MLFLOW_S3_ENDPOINT_URL={done.endpoint_url}.")
    return Output(done, "\n".join(lines))
