"""Which runtime a command runs in."""

from __future__ import annotations

import logging
import os
from typing import Literal, get_args

from zoo.errors import BadInput, did_you_mean
from zoo.runtime.docker import NoEngine, find_engine
from zoo.spec.options.loading import RuntimeName

RuntimeKind = Literal["host", "docker-cpu", "docker-gpu"]
IMAGE_RUNTIMES = ("docker-cpu", "docker-gpu")
RUNTIMES = get_args(RuntimeName)

_log = logging.getLogger("zoo")


def inside_image() -> bool:
    return bool(os.environ.get("ZOO_IMAGE_BASE"))


def wants_venv(requested: str | None) -> bool:
    return (requested or os.environ.get("ZOO_RUNTIME")) == "venv" and not inside_image()


def choose_runtime(requested: str | None) -> RuntimeKind:
    """Resolve `--runtime`, whose default is ZOO_RUNTIME or auto. Only auto ever falls back.

    A venv is on the host, and a run records it so.
    """
    name = requested or os.environ.get("ZOO_RUNTIME") or "auto"
    if name not in RUNTIMES:
        source = "--runtime" if requested else "ZOO_RUNTIME"
        raise BadInput(
            f"{source} is {name!r}, and must be one of {', '.join(RUNTIMES)}."
            + did_you_mean(name, RUNTIMES)
        )
    if name in ("host", "venv") or inside_image():
        return "host"
    try:
        obstacle = find_engine().obstacle()
    except NoEngine:
        if name != "auto":
            raise
        _log.info("No Docker engine answers, so this runs on the host (`zoo doctor` says why).")
        return "host"
    if obstacle and name == "auto":
        _log.warning("%s, so this runs on the host.", obstacle)
        return "host"
    if obstacle:
        _log.warning("%s. If the container fails, use --runtime venv or host.", obstacle)
    return "docker-gpu" if name == "docker-gpu" else "docker-cpu"
