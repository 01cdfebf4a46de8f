"""Rebuilds NumPy arrays and torch tensors from a described pickle."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from zoo.agent.foreign.archives import MAX_BYTES, Archive
from zoo.agent.foreign.pickles import PERSISTENT, Call, describe_pickle

_STORAGES = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ShortStorage": "<i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C


def as_array(value: Any) -> np.ndarray:
    """From a number, or from any of NumPy's three ways to pickle numbers."""
    axes: list[Any]
    match value:
        case bool() | int() | float():
            return np.array(value)
        case Call(name="scalar", args=(dtype, bytes(data))):
            shape, order, axes = (), "C", []
        case Call(name="_reconstruct", state=(_, shape, dtype, is_fortran, bytes(data))):
            order, axes = "F" if is_fortran else "C", []
        case Call(name="_frombuffer", args=(bytes(data), dtype, shape, order, *axes)):
            pass
        case _:
            raise ValueError("a value that should be a numeric array is not one")
    array = np.frombuffer(data, as_dtype(dtype)).reshape(shape, order="F" if order == "F" else "C")
    array = array.transpose(axes[0]) if axes and order == "K" else array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def as_dtype(value: Any) -> np.dtype[Any]:
    match value:
        case Call(name="dtype", args=(str(code), *_), state=(_, "<" | ">" | "|" as order, *_)):
            if re.fullmatch(r"b1|[iu][1248]|f[248]", code):
                return np.dtype(order + code)
    raise ValueError("it has an array that is not numeric")


def read_tensors(content: bytes) -> dict[str, np.ndarray]:
    """Every tensor of a `torch.save` file. Keys of nested mappings are joined by slashes."""
    is_zip = content.startswith(b"PK")
    root, storage = _zip_layout(content) if is_zip else _legacy_layout(content)
    tensors = {key: _view(tensor, storage) for key, tensor in _tensors_in(root).items()}
    if sum(tensor.nbytes for tensor in tensors.values()) > MAX_BYTES:
        raise ValueError(f"it is too large: its tensors are over {MAX_BYTES // 2**30} GiB")
    return tensors


def _zip_layout(content: bytes) -> tuple[Any, Callable[[str], bytes]]:
    archive = Archive(content)
    if "byteorder" in archive.members and archive.read("byteorder") != b"little":
        raise ValueError("it was saved on a big-endian machine")
    stored = {name: archive.read(name) for name in archive.members if name.startswith("data/")}
    return describe_pickle(archive.read("data.pkl")), lambda key: stored[f"data/{key}"]


def _legacy_layout(content: bytes) -> tuple[Any, Callable[[str], bytes]]:
    """Before torch 1.6: five pickles, then each storage as its length and its bytes."""
    stream = io.BytesIO(content)
    if describe_pickle(stream) != _LEGACY_MAGIC:
        raise ValueError("its weights were not written by torch.save")
    _, _, root, keys = (describe_pickle(stream) for _ in range(4))
    dtypes = dict(map(_storage_of, _tensors_in(root).values()))
    stored = {}
    for key in keys:
        length = int.from_bytes(stream.read(8), "little")
        stored[key] = stream.read(min(length * dtypes[key].itemsize, len(content)))
    return root, stored.__getitem__


def _tensors_in(root: Any) -> dict[str, Call]:
    found, seen, pending = {}, set(), [("", root)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, Call) and value.name == "_rebuild_parameter":
            value = value.args[0]
        if isinstance(value, Call) and value.name == "_rebuild_tensor_v2":
            found[path] = value
        elif isinstance(value, dict) and id(value) not in seen and len(path) < 1000:
            seen.add(id(value))
            pending += [(f"{path}/{k}".lstrip("/"), item) for k, item in reversed(value.items())]
    return found


def _storage_of(tensor: Call) -> tuple[str, np.dtype[Any]]:
    reference = tensor.args[0]
    if reference.target != PERSISTENT or reference.args[1].name not in _STORAGES:
        raise ValueError("it has a tensor of a type that NumPy lacks")
    if not isinstance(reference.args[2], str):
        raise ValueError("a tensor's storage has no name")
    return reference.args[2], np.dtype(_STORAGES[reference.args[1].name])


def _view(tensor: Call, storage: Callable[[str], bytes]) -> np.ndarray:
    key, dtype = _storage_of(tensor)
    offset, shape, steps = tensor.args[1:4]
    if not all(type(number) is int and number >= 0 for number in (offset, *shape, *steps)):
        raise ValueError("a tensor has an impossible shape")
    data, size = storage(key), dtype.itemsize
    last = offset + sum((length - 1) * step for length, step in zip(shape, steps, strict=True))
    if math.prod(shape) and max(last + 1, math.prod(shape)) * size > len(data):
        raise ValueError("a tensor is truncated")
    return np.ndarray(shape, dtype, data, offset * size, [step * size for step in steps])
