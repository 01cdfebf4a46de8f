"""What an agent of a user's algorithm stores besides its policy.

Its other networks and trainable tensors join the policy's weights, and so are in the digest. Its
other attributes have a file of their own outside the digest, since they may hold timings.
"""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from zoo.engine.own_parts import learned_parts
from zoo.engine.resume import own_state, trees
from zoo.spec.masking import is_secret, mask_text

PREFIX = "algorithm/"


def weights(model: BaseAlgorithm, paths: Collection[str]) -> dict[str, torch.Tensor]:
    """The tensors of the learned parts at `paths`. They share memory with the model's."""
    found = {}
    for path, part in learned_parts(model).items():
        if path in paths and isinstance(part, torch.Tensor):
            found[f"{PREFIX}{path}"] = part.detach()
        elif path in paths and isinstance(part, torch.nn.Module):
            found |= part.state_dict(prefix=f"{PREFIX}{path}.")
    return found


def load_weights(model: BaseAlgorithm, saved: dict[str, torch.Tensor]) -> None:
    ours = weights(model, learned_parts(model))
    shapes = [{(name, tensor.shape) for name, tensor in side.items()} for side in (ours, saved)]
    if differing := sorted(name.removeprefix(PREFIX) for name, _ in shapes[0] ^ shapes[1]):
        raise ValueError(f"{differing[0]} of {type(model).__name__} is not as it was saved")
    for name, tensor in ours.items():
        tensor.copy_(saved[name])


def dump_attributes(model: BaseAlgorithm) -> bytes:
    def keep(name: str, value: Any) -> bool:
        return not isinstance(value, torch.nn.Module) and not _holds_credential(name, value)

    arrays: dict[str, np.ndarray] = {}
    layouts: list[tuple[str, tuple[int, ...]]] = []

    def store(array: np.ndarray) -> int:
        arrays[str(len(layouts))] = np.frombuffer(array.tobytes(), np.uint8)
        layouts.append((array.dtype.str, array.shape))
        return len(layouts) - 1

    tree = trees.encode(own_state.capture_for_acting(model, keep), store)
    index = json.dumps({"tree": tree, "arrays": layouts}).encode()
    return safetensors.numpy.save(arrays | {"index": np.frombuffer(index, np.uint8)})


def load_attributes(model: BaseAlgorithm, content: bytes) -> None:
    arrays = safetensors.numpy.load(content)
    index = json.loads(arrays["index"].tobytes())

    def load(number: int) -> np.ndarray:
        dtype, shape = index["arrays"][number]
        return np.frombuffer(arrays[str(number)].tobytes(), dtype).reshape(shape).copy()

    own_state.restore_for_acting(model, trees.decode(index["tree"], load))


def _holds_credential(name: Any, value: Any, depth: int = 0) -> bool:
    if isinstance(value, str):
        return is_secret(str(name), value) or mask_text(value) != value
    inner = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    is_searched = depth < 3 and not isinstance(value, type)
    return is_searched and any(_holds_credential(k, v, depth + 1) for k, v in inner.items())
