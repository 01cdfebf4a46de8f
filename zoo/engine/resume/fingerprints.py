"""Tells whether values that cannot be restored are, after a resume, what they were at the stop.

Only values that changed during the run are compared. Others, such as a path or a process id, may
differ between processes without harm.
"""

from __future__ import annotations

import enum
import functools
import types
import zlib
from collections import deque
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback

from zoo.engine.compat.torch import hook_count
from zoo.engine.own_parts import IGNORED
from zoo.engine.resume.attributes import NOT_STATE, PACKAGES_WITH_HANDLES, is_plain
from zoo.engine.resume.generators import GENERATORS, generator_state

Marks = dict[str, int]

_MAX_DEPTH = 12
_FUNCTIONS = (types.FunctionType, types.MethodType, types.BuiltinFunctionType, functools.partial)


def fingerprint(value: Any) -> int:
    return zlib.crc32(ascii(_described(value, ())).encode())


def changed(at_start: Marks, now: Marks) -> Marks:
    return {key: now.get(key, -1) for key in at_start | now if at_start.get(key) != now.get(key)}


def not_restored(at_start: Marks, saved: Marks, now: Marks) -> list[str]:
    """`saved` is what `changed` gave at the stop, and the others are of this process."""
    expected = at_start | saved
    return [key for key, mark in expected.items() if now.get(key, -1) != mark]


def function_marks(objects: Iterable[object]) -> Marks:
    """Attributes that hold functions, such as a wrapper's schedule."""
    return {
        f"{type(each).__name__}.{name}": fingerprint(value)
        for each in objects
        for name, value in vars(each).items()
        if isinstance(value, _FUNCTIONS)
    }


def model_marks(model: BaseAlgorithm) -> Marks:
    """Its schedules and other settings, and which of its weights are frozen or hooked."""
    marks = function_marks(model.policy.modules())
    for name, value in vars(model).items():
        if name in getattr(model, IGNORED, ()):
            continue
        is_setting = callable(value) and not isinstance(value, torch.nn.Module)
        if is_setting or isinstance(value, tuple | str):
            marks[f"model.{name}"] = fingerprint(value)
        elif not name.startswith("_"):
            marks[f"model.{name}"] = int(value is None)
    for name, layer in model.policy.named_modules(prefix="policy"):
        optimizer = vars(layer).get("optimizer")
        marks[name] = fingerprint([type(layer), type(optimizer), hook_count(layer, optimizer)])
    for name, weight in model.policy.named_parameters(prefix="policy"):
        marks[name] = fingerprint([weight.requires_grad, hook_count(weight)])
    return marks


def _described(value: Any, above: tuple[int, ...]) -> Any:
    if value is None or isinstance(value, bool | float | str | bytes | np.generic | enum.Enum):
        return repr(value)
    if isinstance(value, int):
        return hex(value)
    if id(value) in above or len(above) > _MAX_DEPTH:
        return None
    if isinstance(value, torch.Tensor):
        value = value.detach().to("cpu", torch.float64).to_dense().numpy()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.shape, zlib.crc32(value.tobytes())
    if isinstance(value, type | types.BuiltinFunctionType):
        return value.__qualname__
    parts = [_described(part, (*above, id(value))) for part in _parts(value)]
    return type(value).__name__, sorted(map(ascii, parts)) if isinstance(value, Set) else parts


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, types.FunctionType):
        cells = [
            cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell)
        ]
        constants = [each for each in value.__code__.co_consts if isinstance(each, int | float)]
        own = {name: part for name, part in vars(value).items() if not name.startswith("__")}
        return value.__qualname__, constants, value.__defaults__, value.__kwdefaults__, cells, own
    if isinstance(value, types.MethodType | staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, types.GeneratorType):
        frame = value.gi_frame
        return [frame and (frame.f_lasti > 0, frame.f_locals)]
    if isinstance(value, Mapping):
        return value.items() if isinstance(value, dict) else ()
    if isinstance(value, list | tuple | deque | Set | np.ndarray):
        return value
    if isinstance(value, GENERATORS):
        with suppress(NotImplementedError):
            return [generator_state(value)]
    if isinstance(value, (*NOT_STATE, BaseCallback)):  # each is restored in its own right
        return ()
    if isinstance(value, torch.nn.Module | torch.optim.Optimizer):
        return [value.state_dict()]
    if is_plain(type(value)) and hasattr(value, "__dict__"):
        return [vars(value)]
    if type(value).__module__.partition(".")[0] not in PACKAGES_WITH_HANDLES:
        with suppress(Exception):  # what pickle would store, as for itertools.count
            return value.__reduce_ex__(2)[1:3]
    return ()
