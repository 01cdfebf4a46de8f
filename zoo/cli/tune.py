"""Search for hyperparameters that hold up on new seeds."""

from __future__ import annotations

import argparse
from collections import Counter
from typing import Any

from zoo.api.tune import tune
from zoo.cli import flags
from zoo.cli.output import Output, table
from zoo.tuning.options import TuneOptions
from zoo.tuning.results import Interval, TuneResult


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, TuneOptions)
    parser.add_argument(
        "--max-total-trials", type=flags.count, metavar="N", help="RL Zoo's; wins over --n-trials"
    )
    flags.add_ignored(parser, "a study names its own folders", "-uuid", "--uuid")
    parser.add_argument("--truncate-last-trajectory", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> Output:
    from rich.console import Group

    if args.max_total_trials is not None:
        args.n_trials = args.max_total_trials
    result = tune(**flags.keywords(args, TuneOptions))
    return Output(result, Group(*_summary(result)), exit_code=int(result.best_trial is None))


def _summary(result: TuneResult) -> list[Any]:
    states = Counter(trial.state.lower().replace("fail", "failed") for trial in result.trials)
    counts = ", ".join(f"{number} {state}" for state, number in states.items())
    parts: list[Any] = [f"The study {result.study_name} has {len(result.trials)} trials: {counts}."]
    if result.finalists:
        header = ("Trial", "In the search", f"On {len(result.final_seeds)} unused seeds [95%]")
        rows = (
            (
                f.number or "0 (the config)",
                f"{result.trials[f.number].value:,.2f}",
                _shown(f.result),
            )
            for f in result.finalists
        )
        parts += ["", table(header, rows), ""]
    paths = {"Config": result.best_config, "Table": result.table}
    paths |= {path.stem.title(): path for path in result.plots}
    files = [(f"{name}:", path) for name, path in paths.items() if path]
    command = [("Train:", result.train_command)] if result.train_command else []
    return [*parts, _verdict(result), table(("", ""), [*files, *command])]


def _verdict(result: TuneResult) -> str:
    number, gain = result.best_trial, result.gain
    if number is None:
        return "No trial is complete."
    if not result.finalists or not result.finalists[0].result:
        return f"Trial {number} is best, with {result.best_value}. No unused seed confirms that."
    if number == 0:
        return "No trial beat the config's own values on unused seeds."
    if gain is None:
        return f"Trial {number} wins."
    is_clear = gain.low is not None and gain.low > 0
    doubt = "" if is_clear else " That may be chance: more --n-final-seeds would tell."
    return f"Trial {number} wins, and beats the config's own values by {_shown(gain)}.{doubt}"


def _shown(score: Interval | None) -> str:
    if score is None:
        return "failed on a seed"
    bounds = "" if score.low is None else f" [{score.low:,.2f}, {score.high:,.2f}]"
    return f"{score.value:,.2f}{bounds}"
