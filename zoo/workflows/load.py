"""`zoo.load`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from zoo.agent.foreign.sources import DescribedZip
from zoo.agent.gate import GateOptions, check_agent
from zoo.agent.refs import Ref, Which
from zoo.spec.resolve import check_device
from zoo.workflows.locate import locate

if TYPE_CHECKING:
    from zoo.engine.inference.agent import Agent


def load(
    ref: Ref,
    *,
    which: Which = "final",
    device: str = "cpu",
    strict: bool = False,
    allow_mismatch: bool = False,
    trust: Iterable[str] = (),
    allow_pickle: bool = False,
    env: Any = None,
    vecnormalize: Any = None,
) -> Agent:
    """An agent whose `predict` takes raw observations, loaded here through the gate.

    `env` and `vecnormalize` are for a bare SB3 zip, which holds neither.
    """
    options = GateOptions(
        strict=strict, allow_mismatch=allow_mismatch, trust=tuple(trust), allow_pickle=allow_pickle
    )
    if vecnormalize is not None:
        ref = DescribedZip(os.fspath(ref), vecnormalize=os.fspath(vecnormalize))
    checked = check_agent(locate(ref, which, gate=options, env=env).folder, options)

    from zoo.engine.inference.loading import load_agent

    return load_agent(checked, check_device(device))
