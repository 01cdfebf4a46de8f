"""Plain data for the objects that SB3 pickles: spaces, statistics, schedules and arguments."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.agent.foreign.arrays import as_array
from zoo.agent.foreign.pickles import Call
from zoo.spec.hyperparams import LINEAR
from zoo.spec.yaml_files import MAX_DEPTH, MAX_VALUES

_NORMALIZE_SETTINGS = (
    *("norm_obs", "norm_reward", "clip_obs", "clip_reward", "gamma", "epsilon", "norm_obs_keys"),
)
_RL_ZOO_MODULES = ("utils.utils", "rl_zoo3.utils")


@dataclass(frozen=True)
class Statistics:
    settings: dict[str, Any]
    """VecNormalize's arguments."""
    tensors: dict[str, np.ndarray]
    """As in vecnormalize.safetensors."""
    class_name: str


def as_space(value: Any, *, is_part: bool = False) -> dict[str, Any]:
    """A space of gym or Gymnasium as a manifest describes it. Fields identify its type."""
    fields = value.fields if isinstance(value, Call) else {}
    if "low" in fields:
        return box(as_array(fields["low"]), as_array(fields["high"]))
    if "nvec" in fields:
        sizes = as_array(fields["nvec"])
        start = as_array(fields["start"]) if "start" in fields else 0 * sizes
        return {"type": "MultiDiscrete", "nvec": sizes.tolist(), "start": start.tolist()}
    if "n" in fields and value.name == "MultiBinary":
        return {"type": "MultiBinary", "n": simplified(fields["n"])}
    if "n" in fields:
        n, start = (int(as_array(fields.get(key, 0))) for key in ("n", "start"))
        return {"type": "Discrete", "n": n, "start": start}
    if isinstance(fields.get("spaces"), dict) and not is_part:
        parts = {str(key): as_space(part, is_part=True) for key, part in fields["spaces"].items()}
        return {"type": "Dict", "spaces": parts}
    raise ValueError("it has a space that Stable-Baselines3 cannot learn from")


def box(low: np.ndarray, high: np.ndarray) -> dict[str, Any]:
    bounds = {"low": low.ravel(), "high": high.ravel()}
    return {"type": "Box", "shape": list(low.shape), "dtype": low.dtype.name, **bounds}


def as_statistics(value: Any) -> Statistics:
    if not isinstance(value, Call) or "ret_rms" not in value.fields:
        raise ValueError("it holds no VecNormalize")
    fields = value.fields
    settings = {key: simplified(fields.get(key)) for key in _NORMALIZE_SETTINGS}
    moments = {"ret_rms": fields["ret_rms"]}
    if settings["norm_obs"] and isinstance(fields["obs_rms"], dict):
        moments |= {f"obs_rms.{key}": part for key, part in fields["obs_rms"].items()}
    elif settings["norm_obs"]:
        moments["obs_rms"] = fields["obs_rms"]
    tensors = {
        f"{name}.{moment}": as_array(running.fields[moment]).astype(np.float64)
        for name, running in moments.items()
        for moment in ("mean", "var", "count")
    }
    return Statistics({k: v for k, v in settings.items() if v is not None}, tensors, value.name)


def as_schedule(value: Any) -> float | str | None:
    """A constant or `lin_X`, for the schedules of SB3 and RL Zoo. None for any other function."""
    if not isinstance(value, Call):
        return value if type(value) in (int, float) else None
    fields = value.fields
    match value.name, *_closure_of(value):
        case "scalar", *_:
            return float(as_array(value))
        case "FloatSchedule", *_:
            return as_schedule(fields["value_schedule"])
        case "ConstantSchedule", *_:
            return as_schedule(fields["val"])
        case "SimpleLinearSchedule", *_:
            return _linear(fields["initial_value"])
        case "LinearSchedule", *_ if (fields["end"], fields["end_fraction"]) == (0, 1):
            return _linear(fields["start"])
        case _, "stable_baselines3.common.utils", "constant_fn" | "get_schedule_fn", inner:
            return as_schedule(inner)
        case _, module, "linear_schedule", start if module in _RL_ZOO_MODULES:
            return _linear(start)
    return None


def simplified(value: Any) -> Any:
    """A copy of bounded size, in which NumPy's scalars are numbers."""
    visits = itertools.count()

    def copy(item: Any, depth: int) -> Any:
        if depth > MAX_DEPTH or next(visits) > MAX_VALUES:
            raise ValueError(f"it is over the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values")
        if isinstance(item, dict):
            return {key: copy(part, depth + 1) for key, part in item.items()}
        if isinstance(item, list | tuple):
            return type(item)(copy(part, depth + 1) for part in item)
        is_scalar = isinstance(item, Call) and item.name == "scalar" and bool(item.args)
        return as_array(item).item() if is_scalar else item

    return copy(value, 0)


def _linear(start: Any) -> str | None:
    is_number = type(start) in (int, float) and math.isfinite(start)
    return f"{LINEAR}{float(start)}" if is_number else None


def _closure_of(function: Call) -> tuple[Any, ...]:
    """The module, the outermost name and the captured values of a function from cloudpickle."""
    if function.name == "_fill_function":  # before cloudpickle 1.5
        state = function.args[1]
        module, name, captured = state["module"], state["qualname"], state["closure_values"]
    elif "__closure__" in (state := function.fields):
        module, name = state["__module__"], state["__qualname__"]
        captured = [value for cell in state["__closure__"] or () for value in cell.args]
    else:
        return ()
    return module, name.partition(".")[0], *(captured or ())
