"""`zoo.load`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from zoo.agent.foreign.sources import DescribedZip
from zoo.playing.loading import load_here
from zoo.spec.options.declaration import Ref, option
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import PredictOptions
from zoo.spec.workspace import Workspace

if TYPE_CHECKING:
    from zoo.engine.inference.agent import Agent


@dataclass(frozen=True, kw_only=True)
class LoadZipOptions(PredictOptions):
    """A bare SB3 zip"""

    env: str | None = option(None, "the env of a bare SB3 zip")
    vecnormalize: Ref | None = option(None, "the statistics file of a bare SB3 zip")


@takes(LoadZipOptions)
def load(options: LoadZipOptions, workspace: Workspace) -> Agent:
    """Load an agent into this process, through the gate. Its `predict` takes raw observations.

    Example:
        >>> agent = zoo.load("ppo/CartPole-v1")
        >>> observation, info = agent.make_env().reset(seed=0)
        >>> action, state = agent.predict(observation)
    """
    if options.vecnormalize is not None:
        zip_file = DescribedZip(
            os.fspath(options.ref), vecnormalize=os.fspath(options.vecnormalize)
        )
        options = options.only(LoadZipOptions, ref=zip_file)
    return load_here(workspace, options)
