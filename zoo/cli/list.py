"""Show the catalogue, the registry and the runs."""

from __future__ import annotations

import argparse
import os
import textwrap
from typing import Any

from zoo.agent.labels import Labels
from zoo.api.listing import (
    AgentRow,
    CatalogueRow,
    ListOptions,
    ListRunsOptions,
    RunRow,
    list_agents,
    list_catalogue,
    list_runs,
)
from zoo.cli import flags
from zoo.cli.output import Output, text_table
from zoo.spec.options.training import LabelFilters


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, ListRunsOptions)
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--runs", action="store_true", help="list only the runs")
    only.add_argument("--agents", action="store_true", help="list only the registry's agents")


def run(args: argparse.Namespace) -> Output:
    chosen = flags.keywords(args, ListOptions)
    only_runs = args.runs or bool(flags.keywords(args, LabelFilters))
    catalogue = [] if only_runs or args.agents else list_catalogue(**chosen)
    agents = [] if only_runs else list_agents(**chosen)
    runs = [] if args.agents else list_runs(**flags.keywords(args, ListRunsOptions))
    parts = [_catalogue(catalogue), ""] if catalogue else []
    if args.agents:
        parts += [_agents(agents) if agents else "The registry has no such agents."]
    else:
        parts += [_agents(agents), ""] if agents else []
        parts += [_runs(runs) if runs else "No runs."]
    return Output({"catalogue": catalogue, "agents": agents, "runs": runs}, "\n".join(parts))


def _agents(rows: list[AgentRow]) -> str:
    def cells(row: AgentRow) -> tuple[Any, ...]:
        loadable = {None: "", True: "yes", False: f"no: {row.problem}"}[row.loadable]
        pulled = "yes" if row.pulled else "no"
        return row.name, row.version, " ".join(row.aliases), row.score, pulled, loadable

    return text_table(
        ("Agent", "Version", "Aliases", "Score", "Pulled", "Loadable"), map(cells, rows)
    )


def _catalogue(rows: list[CatalogueRow]) -> str:
    by_env: dict[str, list[str]] = {}
    for row in sorted(rows, key=lambda row: (row.env.islower() and "-" not in row.env, row.env)):
        note = f" (runs as {row.runs_as.rpartition('-')[2]})" if row.runs_as else " (gone)"
        label = row.env if row.runs_as == row.env else row.env + note
        by_env.setdefault(label, []).append(row.algo + "*" * row.tuned)
    return text_table(
        ("Env", "Algorithms (* tuned)"), ((k, " ".join(v)) for k, v in by_env.items())
    )


def _runs(rows: list[RunRow]) -> str:
    def labels(row: RunRow) -> dict[str, str]:
        variant, note = Labels(variant=row.variant).variant_text, textwrap.shorten(row.note, 60)
        return {"Name": row.name, "Variant": variant, "Tags": " ".join(row.tags), "Note": note}

    used = [title for title in labels(rows[0]) if any(labels(row)[title] for row in rows)]

    def cells(row: RunRow) -> tuple[Any, ...]:
        steps = None if row.step is None else f"{row.step:,}/{row.n_timesteps:,}"
        return (
            os.path.relpath(row.run),
            row.state,
            row.seed,
            steps,
            *map(labels(row).get, used),
            (row.reason or "").split(". ")[0],
        )

    return text_table(("Run", "State", "Seed", "Steps", *used, "Reason"), map(cells, rows))
