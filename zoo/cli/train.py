"""Train an agent."""

from __future__ import annotations

import argparse

from zoo.api.train import train
from zoo.cli import flags, resume
from zoo.cli.output import Output
from zoo.errors import BadInput
from zoo.spec.hyperparams import switch
from zoo.spec.options.training import TrainOptions
from zoo.spec.workspace import Workspace
from zoo.tuning.options import StudyOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_options(parser, TrainOptions)
    flags.add_options(parser, StudyOptions)
    parser.add_argument(
        "--trial-id", type=flags.count, metavar="N", help="take the values of this trial of a study"
    )
    parser.add_argument("--truncate-last-trajectory", default="true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> Output:
    if not switch(args.truncate_last_trajectory, "--truncate-last-trajectory"):
        raise BadInput(
            "-i starts new episodes, so a replay buffer's open ones are always closed. "
            "`zoo resume` continues in the middle of an episode."
        )
    given, study = flags.keywords(args, TrainOptions), flags.keywords(args, StudyOptions)
    if args.trial_id is not None:
        from zoo.tuning.studies import StudyPaths, trial_values

        asked = TrainOptions(**given)
        paths = StudyPaths(
            Workspace.find(), study.get("study_name"), study.get("storage"), asked.log_folder
        )
        values, config = trial_values(args.trial_id, asked.algo, asked.env, paths)
        given["hyperparams"] = values | dict(asked.hyperparams or {})
        given["conf_file"] = asked.conf_file or (None if asked.preset else config)
    elif study:
        raise BadInput("--study-name and --storage need --trial-id. To tune, use `zoo tune`.")
    return resume.summary(train(**given))
