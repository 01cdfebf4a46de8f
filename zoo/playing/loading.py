"""Loads an agent into this process."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from zoo.agent.gate import check_agent, check_spec
from zoo.agent.refs import OpenedAgent
from zoo.jobs.handlers.own_code import report_edits
from zoo.registry.opening import locate
from zoo.spec.names import own_names
from zoo.spec.options.loading import PredictOptions
from zoo.spec.resolve import check_device
from zoo.spec.workspace import Workspace

if TYPE_CHECKING:
    from zoo.engine.inference.agent import Agent


def load_here(workspace: Workspace, options: PredictOptions) -> Agent:
    found = locate(workspace, options.ref, options, options.which)
    checked = check_agent(found.folder, options)
    if own_names(checked.manifest.spec):
        report_edits(checked.manifest, only_if_here=True)

    from zoo.engine.inference.loading import load_agent

    agent = load_agent(checked, check_device(options.device))
    spec = agent.spec
    if unmasked := OpenedAgent(found.folder, found.run, checked.manifest).unmasked_spec():
        own = check_spec(found.folder, unmasked, options)
        parts = ("env_kwargs", "env_wrappers", "reporting")
        spec = msgspec.structs.replace(spec, **{part: getattr(own, part) for part in parts})
    packages = tuple(dict.fromkeys([*spec.gym_packages, *options.gym_packages]))
    agent.spec = msgspec.structs.replace(spec, gym_packages=packages)
    return agent
