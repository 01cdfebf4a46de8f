"""Gymnasium spaces as plain data, and how two of them differ."""

from __future__ import annotations

import math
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
            return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            sizes = {"nvec": space.nvec.tolist(), "start": space.start.tolist()}
            return {"type": "MultiDiscrete", **sizes}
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
            return spaces.Discrete(n, start=start)
        case {"type": "MultiDiscrete", "nvec": nvec, "start": start}:
            return spaces.MultiDiscrete(nvec, start=start)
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
    return f"Box{space.shape}" if isinstance(space, spaces.Box) else str(space)


def _bound(bound: np.ndarray) -> Any:
    """One value where all are equal, otherwise all of them. JSON has no infinity, so it is text."""
    flat = bound.ravel()
    values = flat[:1] if (flat == flat[:1]).all() else flat
    written = [value if math.isfinite(value) else str(value) for value in values.tolist()]
    return written[0] if len(written) == 1 else written
