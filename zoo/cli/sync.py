"""Deliver run folders to MLflow."""

from __future__ import annotations

import argparse

import msgspec

from zoo.api.sync import SyncOptions, sync
from zoo.cli import flags
from zoo.cli.output import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, SyncOptions)


def run(args: argparse.Namespace) -> Output:
    result = sync(**flags.keywords(args, SyncOptions))
    delivered = sum(run.changed for run in result.runs)
    deleted = sum(run.status == "DELETED" for run in result.runs)
    counts = [f"{delivered} delivered", f"{len(result.runs) - delivered - deleted} up to date"]
    if deleted:
        counts.append(f"{deleted} deleted in MLflow and left so")
    if result.failed:
        counts.append(f"{len(result.failed)} failed")
    lines = [f"Runs in {result.tracking_uri}: {', '.join(counts)}."]
    if result.models:
        new = sum(model.changed for model in result.models)
        lines.append(f"Model versions: {new} registered, {len(result.models) - new} up to date.")
    lines += [f"{failed.run}: {failed.error}." for failed in result.failed]
    data = msgspec.to_builtins(result, enc_hook=str)
    return Output(data, "\n".join(lines), exit_code=1 if result.failed else 0)
