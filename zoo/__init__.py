"""Train, track and load Stable-Baselines3 agents, reproducibly.

The names in `__all__` are the public API. Each is imported when first used, so that importing
`zoo` loads neither torch nor MLflow.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from zoo.errors import BadInput, GateRefused, Interrupted, RunFailed, ZooError

if TYPE_CHECKING:
    from zoo.api.benchmark import benchmark
    from zoo.api.check import check
    from zoo.api.check_algorithm import check_algorithm
    from zoo.api.check_env import check_env
    from zoo.api.diff import diff
    from zoo.api.doctor import doctor
    from zoo.api.enjoy import enjoy
    from zoo.api.evaluate import evaluate
    from zoo.api.export import export
    from zoo.api.gc import gc
    from zoo.api.import_agents import import_agents
    from zoo.api.init import init
    from zoo.api.inspect import inspect
    from zoo.api.listing import list_agents, list_catalogue, list_runs
    from zoo.api.load import load
    from zoo.api.make_model import make_model
    from zoo.api.plot import plot
    from zoo.api.promote import promote
    from zoo.api.publish import publish
    from zoo.api.pull import pull
    from zoo.api.push import push
    from zoo.api.push_to_hub import push_to_hub
    from zoo.api.record import record
    from zoo.api.remote import remote
    from zoo.api.report import report
    from zoo.api.reproduce import reproduce
    from zoo.api.resume import resume
    from zoo.api.serve import serve
    from zoo.api.sweep import sweep
    from zoo.api.sync import sync
    from zoo.api.train import train
    from zoo.api.tune import tune
    from zoo.api.ui import ui

__version__ = "0.1.0"

__all__ = [
    "BadInput",
    "GateRefused",
    "Interrupted",
    "RunFailed",
    "ZooError",
    "benchmark",
    "check",
    "check_algorithm",
    "check_env",
    "diff",
    "doctor",
    "enjoy",
    "evaluate",
    "export",
    "gc",
    "import_agents",
    "init",
    "inspect",
    "list_agents",
    "list_catalogue",
    "list_runs",
    "load",
    "make_model",
    "plot",
    "promote",
    "publish",
    "pull",
    "push",
    "push_to_hub",
    "record",
    "remote",
    "report",
    "reproduce",
    "resume",
    "serve",
    "sweep",
    "sync",
    "train",
    "tune",
    "ui",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'zoo' has no attribute {name!r}")
    module = "listing" if name.startswith("list_") else name
    return getattr(importlib.import_module(f"zoo.api.{module}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
