"""RL Zoo's commands under our names."""

from __future__ import annotations

import argparse
import logging
from typing import NoReturn

from zoo.errors import BadInput

_RENAMED = {
    "push_to_hub": ["hub", "push"],
    "plot_train": ["plot", "--kind=training"],
    "all_plots": ["plot", "--kind=evaluation"],
    "plot_from_file": ["plot"],
    "record_video": ["record"],
    "record_training": ["record", "--training"],
}
_OPTIMIZE = ("-optimize", "--optimize-hyperparameters")
_TUNING_FLAGS = (
    *("--n-trials", "--max-total-trials", "--n-jobs", "--sampler", "--pruner"),
    *("--n-startup-trials", "--n-evaluations", "--optimization-log-path", "--no-optim-plots"),
)
_WANDB_FLAGS = (
    *("--track", "--wandb-project-name", "--wandb-entity", "--wandb-group"),
    *("-tags", "--wandb-tags"),
)

log = logging.getLogger("zoo")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}. `zoo import hf://ORG/NAME -o DIR` does what load_from_hub did.")


def from_rl_zoo(verb: str, arguments: list[str]) -> tuple[str, list[str]]:
    """Our verb and its arguments for a command line that may be RL Zoo's."""
    if verb == "train":
        return _train_or_tune(arguments)
    if verb == "load_from_hub":
        return "import", _from_the_hub(arguments)
    if verb == "parse_study":
        raise BadInput(
            "parse_study is not needed: `zoo tune` lists the trials and writes the best as a "
            "config, and `zoo train --trial-id N` trains with any of them."
        )
    ours, *first = _RENAMED.get(verb, [verb])
    return ours, [*first, *arguments]


def _train_or_tune(arguments: list[str]) -> tuple[str, list[str]]:
    given = {word.partition("=")[0] for word in arguments}
    if given.isdisjoint(_OPTIMIZE):
        for flag in sorted(given.intersection(_TUNING_FLAGS)):
            raise BadInput(f"{flag} belongs to `zoo tune`. Use that, or add -optimize.")
        return "train", arguments
    if given.intersection(_WANDB_FLAGS):
        log.warning("A study is not sent to Weights & Biases, so those flags are left out.")
    kept, is_dropped = [], False
    for word in arguments:
        if word.startswith("-"):
            is_dropped = word.partition("=")[0] in (*_OPTIMIZE, *_WANDB_FLAGS)
        if not is_dropped:
            kept.append(word)
    return "tune", kept


def _from_the_hub(arguments: list[str]) -> list[str]:
    from zoo.storage.hub import SCHEME, repository_name

    if {"-h", "--help"}.intersection(arguments):
        return ["--help"]
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--algo", required=True)
    parser.add_argument("--env", required=True)
    parser.add_argument("-f", "--folder", required=True)
    parser.add_argument("-orga", "--organization", default="sb3")
    parser.add_argument("-name", "--repo-name")
    parser.add_argument("--exp-id", type=int, default=0)
    parser.add_argument("--force", action="store_true")
    parser.add_argument("--verbose")
    args, others = parser.parse_known_args(arguments)
    if args.exp_id or args.force:
        raise BadInput(
            "`zoo import` takes the next free number and never overwrites an agent. Leave out "
            "--exp-id and --force, and choose the place with -f."
        )
    name = args.repo_name or repository_name(args.algo, args.env)
    return [f"{SCHEME}{args.organization}/{name}", f"-o={args.folder}", *others]
