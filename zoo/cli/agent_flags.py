"""The ways to name an agent on the command line: a REF, or RL Zoo's flags."""

from __future__ import annotations

import argparse
import logging
from typing import Any

from zoo.agent.foreign.sources import DescribedZip
from zoo.agent.refs import NoSuchRun, select_run
from zoo.cli import flags
from zoo.errors import BadInput
from zoo.registry.index import parse_ref
from zoo.spec.algorithms import DEFAULT_ALGORITHM
from zoo.spec.options.declaration import Ref, declared
from zoo.spec.options.loading import AgentOptions, MonitorOptions
from zoo.spec.options.training import DEFAULT_ENV
from zoo.spec.workspace import Workspace
from zoo.storage.hub import offer

# A registry's scores are comparable only if all were played alike.
FIXED_IN_REGISTRY = ("seed", "n_envs", "deterministic", "device", "num_threads")

log = logging.getLogger("zoo")


def add_agent(parser: argparse.ArgumentParser, kind: type[AgentOptions], *skip: str) -> None:
    group = parser.add_argument_group("Which agent")
    add = group.add_argument
    add("ref", nargs="?", metavar="REF", help=declared(kind)["ref"].help)
    add("--algo", help=f"without REF: the algorithm (default: {DEFAULT_ALGORITHM})")
    add("--env", help=f"without REF: the env (default: {DEFAULT_ENV})")
    add("-f", "--folder", metavar="DIR", help="without REF: where the runs are")
    add("--exp-id", type=int, default=0, metavar="N", help="without REF: the run's number")
    add("--vecnormalize", metavar="FILE", help="the statistics of an SB3 zip")
    add = group.add_mutually_exclusive_group().add_argument
    choice: dict[str, Any] = {"dest": "which", "action": "store_const"}
    add("--load-best", **choice, const="best", help="take the run's best agent")
    add(
        "--load-checkpoint",
        dest="which",
        type=flags.count,
        metavar="STEPS",
        help="take this checkpoint",
    )
    add("--load-last-checkpoint", **choice, const="last", help="take its last checkpoint")
    flags.add_options(parser, kind, skip)


def add_player(parser: argparse.ArgumentParser, kind: type[AgentOptions]) -> None:
    add_agent(parser, kind)
    flags.add_quiet(parser)
    flags.add_ignored(parser, "an agent is rebuilt without its pickles", "--custom-objects")
    if issubclass(kind, MonitorOptions):
        flags.add_ignored(parser, "rewards are always the env's own", "--norm-reward")


def agent_keywords(args: argparse.Namespace, kind: type[AgentOptions]) -> dict[str, Any]:
    if getattr(args, "custom_objects", False):
        log.info("--custom-objects is not needed: an agent is rebuilt without its pickles.")
    if getattr(args, "norm_reward", False):
        log.warning(
            "--norm-reward is ignored: rewards are always the env's own, so that scores compare. "
            "`zoo plot --kind intervals` normalises them by reference scores."
        )
    given = flags.keywords(args, kind) | {"ref": _chosen_ref(args)}
    if args.ref is None:  # there, --env names the agent, and not another env to play
        given.pop("env", None)
    return given


def _chosen_ref(args: argparse.Namespace) -> Ref:
    if args.ref and args.ref.endswith(".zip") and not (args.folder or args.exp_id):
        return DescribedZip(args.ref, args.algo, args.env, args.vecnormalize)
    if args.vecnormalize:
        raise BadInput("--vecnormalize goes with an SB3 zip. Name the zip as REF.")
    if args.ref is None:
        algo, env = args.algo or DEFAULT_ALGORITHM, args.env or DEFAULT_ENV
        if args.folder or args.exp_id or not parse_ref(f"{algo}/{env}"):
            try:
                return select_run(Workspace.find(), algo, env, args.folder, args.exp_id).path
            except NoSuchRun as error:
                raise BadInput(f"{error} {offer(algo, env)}") from None
        return f"{algo}/{env}"
    if args.algo or args.folder or args.exp_id:
        raise BadInput("Name the agent by REF or by --algo, -f and --exp-id, and not by both.")
    return args.ref
