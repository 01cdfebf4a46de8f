"""`zoo doctor --algo`: whether an algorithm keeps the promises that the built-in ones keep."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

import msgspec

from zoo.experiments.requests import train_request
from zoo.jobs.handlers import conformance
from zoo.jobs.launcher import Launcher
from zoo.jobs.placement import place
from zoo.runtime.describe import describe_runtime
from zoo.runtime.numerics import choose_numerics
from zoo.spec.options.declaration import option, required
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import RuntimeOptions
from zoo.spec.options.training import DEFAULT_ENV, ConfigOptions, RunOptions
from zoo.spec.workspace import Workspace


@dataclass(frozen=True)
class CheckAlgorithmOptions(RuntimeOptions, ConfigOptions):
    """Test an algorithm"""

    algo: str = required("test this algorithm, given as MODULE.Class or by its name")
    env: str | None = option(None, "the env to test it on (default: a small one that it takes)")
    _: KW_ONLY
    n_timesteps: int | None = option(
        None, f"the steps of each of its runs (default: {conformance.STEPS})", "-n"
    )


@takes(CheckAlgorithmOptions)
def check_algorithm(options: CheckAlgorithmOptions, workspace: Workspace) -> dict[str, Any]:
    """Test on short runs whether an algorithm repeats, resumes exactly, and saves and loads.

    Example:
        >>> zoo.check_algorithm("double_dqn.DoubleDQN")["passed"]
    """
    run = options.only(RunOptions)
    request = train_request(workspace, options.algo, options.env or DEFAULT_ENV, 0, run)
    placement, numerics = place(options.runtime, "cpu"), choose_numerics(None)
    job = conformance.CheckJob(
        request=msgspec.structs.replace(
            request, env=options.env or "", numerics=numerics, device="cpu"
        ),
        runtime=describe_runtime(placement.runtime, workspace),
    )
    config = workspace.root / (request.conf_file or "")
    launcher = Launcher(workspace, placement, numerics, [config] if config.is_file() else [])
    return launcher.run(conformance.check_algorithm, job)
