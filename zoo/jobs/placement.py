"""Decides where a job runs and on which device, without importing torch."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass

from zoo.agent.provenance import Runtime
from zoo.agent.run_folder import RunFolder
from zoo.errors import BadInput
from zoo.runtime.choice import RuntimeKind, choose_runtime
from zoo.runtime.gpu import find_gpus, require_gpu
from zoo.runtime.lock import installed_flavour
from zoo.runtime.sources import recorded_image
from zoo.spec.resolve import check_device
from zoo.spec.workspace import Workspace

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Placement:
    runtime: RuntimeKind
    device: str = "cpu"
    image: str | None = None

    @property
    def uses_gpu(self) -> bool:
        return self.device.startswith("cuda")


def place(runtime: str | None, device: str = "cpu", image: str | None = None) -> Placement:
    check_device(device)
    wants_gpu = device.startswith("cuda")
    if image and runtime == "host":
        raise BadInput("--image needs a container. Leave out --runtime host.")
    is_auto = (runtime or os.environ.get("ZOO_RUNTIME") or "auto") == "auto"
    if image and (is_auto or runtime is None):
        runtime = "docker-gpu" if wants_gpu else "docker-cpu"
    kind = choose_runtime(runtime)
    if kind == "docker-cpu" and wants_gpu:
        if not is_auto:
            raise BadInput(f"The CPU image cannot use --device {device}. Use --runtime docker-gpu.")
        kind = "docker-gpu"
    placement = Placement(kind, _settle(kind) if device == "auto" else device, image)
    if placement.uses_gpu and kind != "host":
        require_gpu()
    return placement


def _settle(runtime: RuntimeKind) -> str:
    if runtime == "docker-gpu":
        return "cuda"
    gpus = find_gpus()
    if gpus and runtime == "host" and installed_flavour() == "gpu":
        hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
        return "cpu" if hidden else "cuda"
    if gpus:
        how = "`make setup GPU=1`" if runtime == "host" else "--runtime docker-gpu"
        log.warning("Running on the CPU and leaving the %s unused; %s uses it.", gpus[0].name, how)
    return "cpu"


def restore_image(
    workspace: Workspace, recorded: Runtime, run: RunFolder | None, trust: Sequence[str]
) -> str | None:
    """Get back the image that a run was made in. Returns its tag, or None if that fails.

    Building it again runs the code in the run's folder. That is done only for an image that
    trained in this workspace, or that the user trusts by its tag.
    """
    trusted = recorded.image in {*trust, *workspace.trusted_names()}
    tag = recorded_image(recorded, run.sources if run else None, workspace, rebuild=trusted)
    if tag is None and run and not trusted and any(run.sources.glob("*")):
        log.warning("--trust %s would build the run's image from its sources.", recorded.image)
    return tag
