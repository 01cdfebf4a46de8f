"""Draw curves and statistics of runs."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from zoo.api.plot import FORMATS, PlotOptions, plot
from zoo.cli import flags
from zoo.cli.output import Output, table
from zoo.results.tables import as_latex, as_text

_KINDS_OF_RL_ZOO = {
    ("--skip-timesteps",): ["bar"],
    ("-b", "--boxplot"): ["box"],
    ("-r", "--rliable"): ["intervals", "profile"],
    ("-vs", "--versus"): ["improvement"],
    ("-iqm", "--iqm"): ["efficiency"],
}
_ALWAYS_SO = {
    ("--no-display",): "no window ever opens",
    ("--no-million",): "each tick carries its own unit",
    ("-print", "--print-n-trials"): "the table always counts the seeds",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, PlotOptions)
    add = parser.add_argument_group("RL Zoo's spellings").add_argument
    add(
        *("-f", "--exp-folders", "--exp-folder", "-i", "--input", "--merge"),
        dest="folders",
        metavar="RUN",
        nargs="+",
        action="extend",
        default=[],
        help="as RUN; a pickle is refused",
    )
    for names, kinds in _KINDS_OF_RL_ZOO.items():
        meaning = f"as --kind {' '.join(kinds)}"
        add(*names, dest="rl_zoo_kinds", action="append_const", const=kinds, help=meaning)
    add(
        "-median",
        "--median",
        dest="statistic",
        action="store_const",
        const="median",
        help="as --statistic median",
    )
    add("--format", choices=FORMATS, default="png", help="the format, if -o has no ending")
    add("-latex", "--latex", action="store_true", help="print the table as LaTeX")
    for names, reason in _ALWAYS_SO.items():
        add(*names, dest="ignored", action="store_true", help=f"ignored: {reason}")
    add("-loc", "--legend-loc", dest="ignored", metavar="PLACE", help="ignored: it is always below")


def run(args: argparse.Namespace) -> Output:
    asked = PlotOptions(**flags.keywords(args, PlotOptions))
    output = asked.given.get("output", "plot")
    given: dict[str, Any] = asked.given | {
        "kind": [*asked.kind, *(kind for kinds in args.rl_zoo_kinds or () for kind in kinds)],
        "runs": [*asked.runs, *args.folders],
        "output": output if Path(output).suffix[1:].isalpha() else f"{output}.{args.format}",
    }
    made = plot(**given)

    from rich.console import Group

    from zoo.results.scores import score_table

    header, rows = score_table(made.scores, asked.statistic, asked.confidence)
    written = "\n".join(f"Wrote {figure}" for figure in made.figures)
    if args.latex:
        return Output(made, f"{as_latex(header, rows)}\n{written}")
    scores = table(header, (map(as_text, row) for row in rows))
    return Output(made, Group(f"Final {asked.key} in {made.source}:", scores, "", written))
