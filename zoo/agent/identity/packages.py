"""Which packages compute a run, and at which versions."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Iterable, Mapping
from importlib import metadata

from zoo.agent import versions

# These watch, store or draw a run, and touch none of its numbers.
_NOT_COMPUTING = frozenset(
    """boto3 cloudpickle comet-ml dvc huggingface-hub ipython matplotlib mlflow mlflow-skinny
    mlflow-tracing optuna plotly psutil pytest ray rich sb3-zoo seaborn tensorboard tqdm
    wandb""".split()  # noqa: SIM905
)
NUMERICS = "the numerics version"


def computing(installed: Mapping[str, str | None]) -> dict[str, str]:
    """The versions that belong to a run's identity. A CPU and a CUDA build count as one."""
    kept = {
        name: version.partition("+")[0]
        for name, version in installed.items()
        if version and name.lower() not in _NOT_COMPUTING
    }
    if "python" in kept:
        kept["python"] = ".".join(kept["python"].split(".")[:2])
    return kept


def distributions_of(modules: Iterable[str]) -> set[str]:
    """The installed packages that provide these top-level modules, and could compute a run."""
    found = {name for module in modules for name in _distributions(module)}
    return found - _NOT_COMPUTING - set(versions.CORE)


@functools.cache
def _distributions(module: str) -> list[str]:
    if module in sys.stdlib_module_names or module == "zoo":
        return []
    names = [module] if versions.installed_version(module) else _all_modules().get(module, [])
    return [normalised(name) for name in names]


def normalised(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()


_all_modules = functools.cache(metadata.packages_distributions)  # reads every package's file list
