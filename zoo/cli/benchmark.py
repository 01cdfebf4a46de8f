"""Score many agents as a table."""

from __future__ import annotations

import argparse

from zoo.api.benchmark import benchmark
from zoo.cli import flags
from zoo.cli.output import Output, table
from zoo.experiments.benchmark import BenchmarkOptions
from zoo.results.benchmark_table import cells
from zoo.results.tables import as_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, BenchmarkOptions)
    flags.add_quiet(parser)
    parser.add_argument("--log-dir", metavar="DIR", help="RL Zoo's; the same as REF")
    parser.add_argument(
        "--test-mode", dest="limit", action="store_const", const=1, help="RL Zoo's; --limit 1"
    )
    flags.add_ignored(parser, "no env family is left out", "--with-mujoco")
    flags.add_ignored(parser, "the Hub is never asked", "--no-hub")


def run(args: argparse.Namespace) -> Output:
    from rich.console import Group

    given = flags.keywords(args, BenchmarkOptions)
    result = benchmark(*given.pop("refs", ()), *filter(None, [args.log_dir]), **given)
    header, *body = ([as_text(cell) for cell in row] for row in cells(result.rows))
    text = Group(table(header, body), "", f"Wrote {', '.join(map(str, result.files))}")
    return Output(result, text, exit_code=int(any(row.error for row in result.rows)))
