"""Loads an agent into this process."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from zoo.agent.gate import check_agent
from zoo.registry.opening import locate
from zoo.spec.options.loading import PredictOptions
from zoo.spec.resolve import check_device
from zoo.spec.workspace import Workspace

if TYPE_CHECKING:
    from zoo.engine.inference.agent import Agent


def load_here(workspace: Workspace, options: PredictOptions) -> Agent:
    checked = check_agent(locate(workspace, options.ref, options, options.which).folder, options)

    from zoo.engine.inference.loading import load_agent

    agent = load_agent(checked, check_device(options.device))
    packages = (*agent.spec.gym_packages, *options.gym_packages)
    agent.spec = msgspec.structs.replace(agent.spec, gym_packages=tuple(dict.fromkeys(packages)))
    return agent
