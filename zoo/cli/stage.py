"""Run one stage of dvc.yaml."""

from __future__ import annotations

import argparse

from zoo.cli.output import Output
from zoo.errors import BadInput
from zoo.experiments import stages
from zoo.registry.publishing import require_registry
from zoo.spec.workspace import Workspace

_FOR_ALL = {"resolve": stages.resolve_all, "benchmark": stages.tabulate}
_FOR_ONE = {"train": stages.train_one, "score": stages.score_one}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stage", choices=[*_FOR_ALL, *_FOR_ONE])
    parser.add_argument("name", nargs="?", help="for train and score: an agent of params.yaml")


def run(args: argparse.Namespace) -> Output:
    workspace = Workspace.find()
    require_registry(workspace)
    if (args.stage in _FOR_ONE) != bool(args.name):
        raise BadInput("train and score take an agent's name, and the other stages take none.")
    if args.name:
        _FOR_ONE[args.stage](workspace, args.name)
    else:
        _FOR_ALL[args.stage](workspace)
    return Output({"stage": args.stage, "name": args.name})
