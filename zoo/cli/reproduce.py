"""Train an agent again and compare the bits."""

from __future__ import annotations

import argparse

from zoo.agent.trail import Divergence
from zoo.api.reproduce import ReproduceOptions, Reproduction, reproduce
from zoo.cli.agent_flags import add_agent, agent_keywords
from zoo.cli.diff import change_table
from zoo.cli.output import Output

_WHO_WENT_FIRST = {
    "env": "The env went first: it answered the same actions differently.",
    "learner": "The learner went first: it had seen the same observations and rewards.",
    "unknown": "The run folder's full trail would tell whether the env or the learner went first.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_agent(parser, ReproduceOptions)


def run(args: argparse.Namespace) -> Output:
    from rich.console import Group

    result = reproduce(**agent_keywords(args, ReproduceOptions))
    parts = [_verdict(result)]
    if result.differences:
        parts += ["", change_table(result.differences, "Recorded", "Now")]
    return Output(result, Group(*parts), exit_code=0 if result.reproduced else 1)


def _verdict(result: Reproduction) -> str:
    if result.reproduced and result.digest:
        return f"Reproduced: the digest is {result.digest} again."
    if result.reproduced:
        return (
            f"Reproduced so far: the state hashes are equal through step {result.equal_through:,}."
        )
    if result.first_difference:
        return f"Not reproduced. {_where(result.first_difference)}"
    if result.equal_through is None:
        return "Not reproduced. The agent has no trail of state hashes to tell where."
    return f"Not reproduced. The runs diverge after step {result.equal_through:,}, their last hash."


def _where(divergence: Divergence) -> str:
    equal = divergence.last_equal_step
    before = "" if equal is None else f", and step {equal:,} was still equal"
    return f"Step {divergence.step:,} differs{before}. {_WHO_WENT_FIRST[divergence.source]}"
