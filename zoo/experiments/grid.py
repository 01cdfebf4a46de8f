"""From a sweep's flags and its file to the requests of its runs."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from zoo.errors import BadInput
from zoo.experiments.requests import train_request
from zoo.spec.hyperparams import integer, mapping
from zoo.spec.options.declaration import declared, refuse_unknown
from zoo.spec.options.training import BatchOptions, RunOptions
from zoo.spec.plain import to_plain
from zoo.spec.resolve import MAX_SEED, TrainRequest, within
from zoo.spec.workspace import Workspace
from zoo.spec.yaml_files import read_yaml

MAX_RUNS = 10_000
_AXES = ("algos", "envs", "seeds")
_GRID_KEYS = (*_AXES, "n_seeds")


def read_grids(path: Path) -> list[dict[str, Any]]:
    """A file holds one grid, or a list of them."""
    content = read_yaml(path)
    grids = content if isinstance(content, list) else [content]
    if not grids or not all(isinstance(grid, dict) for grid in grids):
        raise BadInput(f"{path} must hold a mapping with algos, envs and seeds, or a list of such.")
    for grid in grids:
        refuse_unknown(grid, (*_GRID_KEYS, *declared(RunOptions)), str(path))
    return [{key: value for key, value in grid.items() if value is not None} for grid in grids]


def grid_requests(
    workspace: Workspace, grids: list[dict[str, Any]], command: BatchOptions
) -> list[TrainRequest]:
    """Each run once, with the seeds innermost."""
    flags = {key: _listed(value) if key in _AXES else value for key, value in command.given.items()}
    requests: dict[bytes, TrainRequest] = {}
    counted = 0
    for grid in grids:
        options = _overlaid(grid, flags)
        algos, envs = (_names(options.pop(axis, None), axis) for axis in ("algos", "envs"))
        seeds = _seeds(options.pop("seeds", None), options.pop("n_seeds", 1))
        counted += len(algos) * len(envs) * len(seeds)
        if counted > MAX_RUNS:
            raise BadInput(f"The sweep is over the limit of {MAX_RUNS:,} runs. Split it.")
        run = BatchOptions(
            **{key: options[key] for key in options if key in declared(BatchOptions)}
        )
        for algo, env in itertools.product(algos, envs):
            first = train_request(workspace, algo, env, 0, run)
            for seed in seeds:
                request = msgspec.structs.replace(first, seed=seed)
                requests.setdefault(msgspec.json.encode(request, order="sorted"), request)
    return list(requests.values())


def _overlaid(grid: dict[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    if "seeds" in grid and "n_seeds" in grid:
        raise BadInput("A grid takes seeds or n_seeds, and not both.")
    replaced = ("seeds",) if "n_seeds" in flags else ()
    options = {key: value for key, value in grid.items() if key not in replaced} | dict(flags)
    if "hyperparams" in grid and "hyperparams" in flags:
        options["hyperparams"] = mapping(grid["hyperparams"], "hyperparams") | dict(
            flags["hyperparams"]
        )
    return options


def _listed(value: Any) -> list[Any]:
    """A list, one item, or items with commas or spaces between them."""
    many = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    items = itertools.islice(value, MAX_RUNS + 1) if many else [value]
    parts = (i.replace(",", " ").split() if isinstance(i, str) else [i] for i in items)
    return [to_plain(item, ("a sweep's axis",)) for part in parts for item in part]


def _names(value: Any, axis: str) -> list[str]:
    names = [] if value is None else _listed(value)
    if not names or not all(isinstance(name, str) for name in names):
        raise BadInput(f"A sweep needs a list of {axis}, from --{axis} or under {axis}: in a file.")
    return names


def _seeds(seeds: Any, n_seeds: Any) -> list[int]:
    if seeds is None:
        return list(range(within(integer(n_seeds, "n_seeds", 1), "n_seeds", 1, MAX_RUNS)))
    if not (listed := _listed(seeds)):
        raise BadInput("seeds is empty. Give at least one, such as 0.")
    return [within(integer(seed, "seeds", 0), "seeds", 0, MAX_SEED) for seed in listed]
