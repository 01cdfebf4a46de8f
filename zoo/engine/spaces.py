"""Gymnasium spaces as plain data, and how two of them differ."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from zoo.errors import BadInput

Space = spaces.Space[Any]
MAX_SPACE_SIZE = 2**26


def describe(space: Space) -> dict[str, Any]:
    match space:
        case spaces.Box():
            bounds = {"low": _bound(space.low), "high": _bound(space.high)}
            return {"type": "Box", "shape": list(space.shape), "dtype": space.dtype.name, **bounds}
        case spaces.Discrete():
            sizes: dict[str, Any] = {"n": int(space.n), "start": int(space.start)}
            return {"type": "Discrete", **sizes, **_unusual_dtype(space)}
        case spaces.MultiDiscrete():
            sizes = {"nvec": space.nvec.tolist(), "start": space.start.tolist()}
            return {"type": "MultiDiscrete", **sizes, **_unusual_dtype(space)}
        case spaces.MultiBinary():
            return {"type": "MultiBinary", "n": np.asarray(space.n).tolist()}
        case spaces.Dict():
            return {"type": "Dict", "spaces": {key: describe(part) for key, part in space.items()}}
    raise BadInput(
        f"Stable-Baselines3 cannot learn from a {type(space).__name__} space. Add an env_wrapper "
        "that converts it, such as gymnasium.wrappers.FlattenObservation."
    )


def rebuild(description: dict[str, Any]) -> Space:
    match description:
        case {"type": "Box", "shape": shape, "dtype": dtype, "low": low, "high": high}:
            if math.prod(shape) > MAX_SPACE_SIZE:
                raise ValueError(f"a space is over the limit of {MAX_SPACE_SIZE:,} values")
            low, high = (np.resize(np.array(side, dtype), shape) for side in (low, high))
            return spaces.Box(low, high, dtype=dtype)
        case {"type": "Discrete", "n": n, "start": start}:
            return spaces.Discrete(n, start=start, dtype=description.get("dtype", np.int64))
        case {"type": "MultiDiscrete", "nvec": nvec, "start": start}:
            return spaces.MultiDiscrete(nvec, description.get("dtype", np.int64), start=start)
        case {"type": "MultiBinary", "n": n}:
            return spaces.MultiBinary(n)
        case {"type": "Dict", "spaces": dict(parts)}:
            # As pairs, which keep their order: it decides the order of the network's inputs.
            return spaces.Dict([(key, rebuild(part)) for key, part in parts.items()])
    raise ValueError(f"a space cannot be read: {str(description)[:80]}")


def layout(space: Space) -> str:
    """A space without its bounds, which is all that a network depends on."""
    if isinstance(space, spaces.Dict):
        return "{" + ", ".join(f"{k}: {layout(part)}" for k, part in sorted(space.items())) + "}"
    if isinstance(space, spaces.Discrete):
        return str(spaces.Discrete(int(space.n), start=int(space.start)))
    return f"Box{space.shape}" if isinstance(space, spaces.Box) else str(space)


def leaves(space: Space, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Space]]:
    """Each space below any Dicts and Tuples, with the keys and indices that lead to it."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from leaves(part, (*path, key))
    else:
        yield path, space


def bounds(space: Space) -> tuple[Any, Any] | None:
    """The lowest and the highest element, if the elements are arrays of numbers."""
    match space:
        case spaces.Box():
            return space.low, space.high
        case spaces.Discrete():
            return space.start, space.start + (space.n - 1)
        case spaces.MultiDiscrete():
            return space.start, space.start + (space.nvec - 1)
        case spaces.MultiBinary():
            return np.zeros(space.shape, space.dtype), np.ones(space.shape, space.dtype)
    return None


def is_plain(space: Space) -> bool:
    """Whether SB3 reads its elements correctly."""
    if isinstance(space, spaces.MultiDiscrete):
        # SB3 adds the sizes up in their own type.
        has_room = sum(space.nvec.ravel().tolist()) <= np.iinfo(space.nvec.dtype).max
        return space.nvec.ndim == 1 and not space.start.any() and has_room
    if isinstance(space, spaces.Discrete):
        return not space.start
    return isinstance(space, spaces.Box | spaces.MultiBinary) and space.dtype != np.longdouble


def _unusual_dtype(space: Space) -> dict[str, str]:
    return {} if space.dtype == np.int64 else {"dtype": np.dtype(space.dtype).name}


def _bound(bound: np.ndarray) -> Any:
    """One value where all are equal, otherwise all of them. JSON has no infinity, so it is text."""
    flat = bound.ravel()
    values = flat[:1] if (flat == flat[:1]).all() else flat
    written = [value if math.isfinite(value) else str(value) for value in values.tolist()]
    return written[0] if len(written) == 1 else written
