"""Flat buffers behind torch's parameters, and the optimisers that step them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike

from zoo.engine.fast.kernels import steps


def aligned_zeros(*shape: int) -> np.ndarray:
    """Floats that start on a cache line. That is faster, and changes no result."""
    size = math.prod(shape)
    memory = np.zeros(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + size].reshape(shape)


class Parameters:
    """Torch tensors, moved end to end into `values`. `gradients` has the same layout."""

    def __init__(self, tensors: Sequence[torch.Tensor]) -> None:
        self.tensors = list(tensors)
        self.values = aligned_zeros(sum(tensor.numel() for tensor in tensors))
        self.gradients = aligned_zeros(len(self.values))
        self._slices = [torch.from_numpy(part) for part in self.split(self.values)]
        self._addresses = [part.data_ptr() for part in self._slices]
        self.sync()

    def split(self, flat: np.ndarray) -> list[np.ndarray]:
        """A view for each tensor, on any vector with this layout."""
        parts = np.split(
            flat, np.cumsum([tensor.numel() for tensor in self.tensors[:-1]], dtype=int)
        )
        return [part.reshape(t.shape) for part, t in zip(parts, self.tensors, strict=True)]

    def sync(self) -> None:
        """Move the tensors back into `values` if they were replaced, as by `load_from_vector`."""
        if list(map(torch.Tensor.data_ptr, self.tensors)) != self._addresses:
            for tensor, part in zip(self.tensors, self._slices, strict=True):
                tensor.data = part.copy_(tensor.detach())

    def polyak_update(self, source: Parameters, tau: float) -> None:
        """Move a target network towards `source` by the fraction `tau`."""
        steps.polyak(self.values, source.values, float(tau))

    def squared_gradient_norm(self) -> float:
        return steps.sum_of_squares(self.gradients)


def clipping_scale(squared_norm: float, max_norm: float) -> float:
    """The factor by which torch's `clip_grad_norm_` multiplies gradients."""
    return min(max_norm / (math.sqrt(squared_norm) + 1e-6), 1.0)


class Optimizer:
    """Steps `parameters` as torch's optimiser would, with its settings and in its `state`."""

    def __init__(self, original: torch.optim.Optimizer, parameters: Parameters) -> None:
        self._original = original
        self._parameters = parameters
        self._is_adam = isinstance(original, torch.optim.Adam)
        self._is_tf_like = isinstance(original, RMSpropTFLike)
        names = ("exp_avg", "exp_avg_sq") if self._is_adam else ("square_avg",)
        self._moments = {name: aligned_zeros(len(parameters.values)) for name in names}
        self._steps = np.zeros(len(parameters.tensors), np.float32)
        self._states: list[dict[str, Any]] = []
        self._anchor: tuple[str, torch.Tensor | None] = (names[0], None)

    def sync(self) -> None:
        """Move the original's state into our buffers, after `load_state_dict` has replaced it."""
        tensors, state = self._parameters.tensors, self._original.state
        name, anchor = self._anchor
        if anchor is not None and state[tensors[0]].get(name) is anchor:
            return
        self._states = [state[tensor] for tensor in tensors]
        for key, flat in self._moments.items():
            for entry, part in zip(self._states, self._parameters.split(flat), strict=True):
                part[...] = entry[key].numpy() if key in entry else float(self._is_tf_like)
                entry[key] = torch.from_numpy(part)
        for index, entry in enumerate(self._states):
            self._steps[index] = count = int(entry.get("step", 0))
            entry["step"] = count if self._is_tf_like else torch.from_numpy(self._steps[index, ...])
        self._anchor = name, self._states[0][name]

    def step(self, scale: float = 1.0) -> None:
        """One update, from the gradients multiplied by `scale`."""
        settings = self._original.param_groups[0]
        rate, epsilon = float(settings["lr"]), float(settings["eps"])
        vectors = self._parameters.values, self._parameters.gradients, *self._moments.values()
        if self._is_tf_like:
            for entry in self._states:
                entry["step"] += 1
            steps.rmsprop(*vectors, scale, float(settings["alpha"]), rate, epsilon, 0.0)
            return
        t = self._steps.item(0) + 1
        self._steps.fill(t)
        if self._is_adam:
            beta1, beta2 = map(float, settings["betas"])
            root = math.sqrt(1 - beta2**t)
            steps.adam(*vectors, scale, beta1, beta2, rate * root / (1 - beta1**t), epsilon * root)
        else:
            steps.rmsprop(*vectors, scale, float(settings["alpha"]), rate, 0.0, epsilon)
