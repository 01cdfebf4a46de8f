"""`zoo benchmark`."""

from __future__ import annotations

from pathlib import Path

import msgspec

from zoo.agent.folders import make_folder
from zoo.errors import BadInput
from zoo.experiments.benchmark import BenchmarkOptions, score_agents
from zoo.experiments.benchmark_targets import find_targets
from zoo.jobs.executors import check_n_jobs
from zoo.results.benchmark_table import BenchmarkRow, write_benchmark
from zoo.results.tables import FORMATS
from zoo.spec.options.declaration import absolute
from zoo.spec.options.keywords import takes_many
from zoo.spec.workspace import Workspace


class Benchmark(msgspec.Struct, frozen=True):
    rows: list[BenchmarkRow]
    files: list[Path]
    played: int
    """How many agents were scored now, and not taken from the cache."""


@takes_many("refs", BenchmarkOptions)
def benchmark(options: BenchmarkOptions, workspace: Workspace) -> Benchmark:
    """Score many agents, and write the table. An agent that fails is listed, not raised.

    Example:
        >>> for row in zoo.benchmark("runs", episodes=10).rows:
        ...     print(row.agent, row.mean_reward)
    """
    if options.episodes and options.n_timesteps:
        raise BadInput("Give --episodes or --n-timesteps, and not both.")
    check_n_jobs(options.n_jobs)
    targets = find_targets(workspace, options.refs)[: options.limit]
    files = _files(absolute(options.output or workspace.runs / "benchmark"))
    rows, played = score_agents(workspace, targets, options)
    for path in files:
        write_benchmark(path, rows)
    return Benchmark(rows, files, played)


def _files(output: Path) -> list[Path]:
    if output.suffix.lower() in FORMATS:
        return [make_folder(output.parent, "-o") / output.name]
    if output.suffix[1:].isalpha() and not output.is_dir():
        raise BadInput(f"-o takes a folder, or a file that ends in {', '.join(FORMATS)}.")
    return [make_folder(output, "-o") / f"benchmark{suffix}" for suffix in FORMATS]
