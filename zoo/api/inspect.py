"""`zoo inspect`."""

from __future__ import annotations

from typing import Any

import msgspec

from zoo.agent.manifest import read_manifest
from zoo.registry.opening import locate
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import AgentOptions
from zoo.spec.workspace import Workspace


@takes(AgentOptions)
def inspect(options: AgentOptions, workspace: Workspace) -> dict[str, Any]:
    """An agent's manifest. The agent is not loaded.

    Example:
        >>> zoo.inspect("ppo/CartPole-v1")["versions"]
    """
    folder = locate(workspace, options.ref, options, options.which).folder
    return msgspec.json.decode(msgspec.json.encode(read_manifest(folder)))
