"""`zoo reproduce`: train an agent's spec again, and say whether and where the result differs."""

from __future__ import annotations

from dataclasses import dataclass

from zoo.experiments.repeating import RepeatOptions, Reproduction, repeat_agent
from zoo.registry.opening import open_agent
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import AgentOptions
from zoo.spec.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class ReproduceOptions(RepeatOptions, AgentOptions):
    """How much to compare"""


@takes(ReproduceOptions)
def reproduce(options: ReproduceOptions, workspace: Workspace) -> Reproduction:
    """Train again from the agent's spec, in its own image where that can be had, and compare.

    Example:
        >>> zoo.reproduce("ppo/CartPole-v1", steps=5000).reproduced
    """
    found = open_agent(workspace, options.ref, options, options.which)
    return repeat_agent(workspace, found, options)
