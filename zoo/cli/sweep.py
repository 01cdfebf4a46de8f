"""Train many algorithms, envs and seeds."""

from __future__ import annotations

import argparse

from zoo.api.sweep import SweepOptions, SweepRun, sweep
from zoo.cli import flags
from zoo.cli.output import Output, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, SweepOptions)


def run(args: argparse.Namespace) -> Output:
    from rich.console import Group

    result = sweep(**flags.keywords(args, SweepOptions))
    failed = [run for run in result.runs if run.state == "failed"]
    skipped = sum(run.skipped for run in result.runs)
    axes = list(dict.fromkeys(key for run in result.runs for key in run.variant))
    header = ("Algo", "Env", *axes, "Seed", "State", "Digest", "Run")
    lines = [
        table(header, (_row(run, axes) for run in result.runs)),
        "",
        f"{len(result.runs) - len(failed) - skipped} trained, {skipped} skipped, "
        f"{len(failed)} failed.",
        *(f"Failed: {run.title}: {run.error}" for run in failed),
    ]
    return Output(result, Group(*lines), exit_code=1 if failed else 0)


def _row(run: SweepRun, axes: list[str]) -> tuple[object, ...]:
    state = "skipped" if run.skipped else run.state
    values = map(run.variant.get, axes)
    return run.algo, run.env, *values, run.seed, state, run.digest and run.digest[:12], run.run
