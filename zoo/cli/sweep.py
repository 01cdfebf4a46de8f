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
    lines = [
        table(("Algo", "Env", "Seed", "State", "Digest", "Run"), map(_row, result.runs)),
        "",
        f"{len(result.runs) - len(failed) - skipped} trained, {skipped} skipped, "
        f"{len(failed)} failed.",
        *(f"Failed: {run.algo} {run.env} seed {run.seed}: {run.error}" for run in failed),
    ]
    return Output(result, Group(*lines), exit_code=1 if failed else 0)


def _row(run: SweepRun) -> tuple[object, ...]:
    state = "skipped" if run.skipped else run.state
    return run.algo, run.env, run.seed, state, run.digest and run.digest[:12], run.run
