"""A multilayer perceptron on SB3's own weights, with an explicit backward pass."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import nn

from zoo.engine.fast.kernels import activations, passes
from zoo.engine.fast.kernels.lanes import LANES
from zoo.engine.fast.kernels.products import NARROW, describe, matmul
from zoo.engine.fast.parameters import Parameters, aligned_zeros
from zoo.engine.fast.threads import Task

_ACTIVATIONS = {nn.ReLU: activations.RELU, nn.Tanh: activations.TANH, nn.GELU: activations.GELU}
_FEW_INPUTS = 32  # Up to here a weight gradient is faster with the outputs along the vectors.
_TAPES_KEPT = 6


class Network:
    """The linear layers of `modules`, with an activation after all but the last.

    `twin_head` is a second last layer, whose outputs follow the first's. `extra` is a further
    parameter to be stepped with the others. Returned arrays are views that the next pass over as
    many rows overwrites.
    """

    def __init__(
        self,
        *modules: nn.Module,
        twin_head: nn.Linear | None = None,
        extra: torch.Tensor | None = None,
    ) -> None:
        parts = [part for module in modules for part in module.modules()]
        layers = [[part] for part in parts if isinstance(part, nn.Linear)]
        layers[-1] += [twin_head] if twin_head else []
        kinds = [_ACTIVATIONS[type(part)] for part in parts if type(part) in _ACTIVATIONS]
        self._activation = kinds[0] if kinds else activations.RELU
        self._shapes = [(sum(p.out_features for p in ps), ps[0].in_features) for ps in layers]
        tensors = [getattr(p, name) for ps in layers for name in ("weight", "bias") for p in ps]
        self.parameters = Parameters(tensors if extra is None else [*tensors, extra])
        self._layers = self._split(self.parameters.values)
        self._tapes: dict[int, _Tape] = {}

    def sharing_weights(self) -> Network:
        """The same network, for passes that must not overwrite this one's activations."""
        other = copy.copy(self)
        other._tapes = {}
        return other

    def work(self, rows: int) -> int:
        """About how many multiplications a forward pass takes."""
        return rows * len(self.parameters.values)

    def forward(self, inputs: np.ndarray, actions: np.ndarray | None = None) -> np.ndarray:
        """The outputs for rows of `inputs`, which a critic follows with `actions`."""
        tape = self._tape = self._tapes.get(len(inputs)) or self._new_tape(len(inputs))
        if actions is None:
            tape.inputs[...] = inputs
        else:
            tape.inputs[:, : inputs.shape[1]] = inputs
            tape.inputs[:, inputs.shape[1] :] = actions
        passes.forward(tape.plan, self._activation)
        return tape.outputs

    @property
    def latent(self) -> np.ndarray:
        """What the last layer saw in the last forward pass."""
        return self._tape.latent

    @property
    def d_outputs(self) -> np.ndarray:
        """Where the loss writes its gradient for the last forward pass."""
        return self._tape.d_outputs

    def backward(self, d_latent: np.ndarray | None = None, *, parallel: bool = False) -> None:
        """Backpropagate `d_outputs`, and any gradient on `latent`, to the parameters.

        With `parallel`, the second thread may compute the weight gradients.
        """
        to_hidden, last = passes.TO_HIDDEN, len(self._layers) - 1
        if d_latent is not None:
            self._tape.d_latent[...] = d_latent
            to_hidden |= passes.ADD_TO_LATENT
        if not parallel:
            self._backward(last, 0, to_hidden | passes.TO_PARAMETERS)
            return
        tasks = []
        for layer in range(last, -1, -1):
            task = Task(partial(self._backward, layer, layer, passes.TO_PARAMETERS))
            tasks.append(task.submit(len(self.d_outputs) * math.prod(self._shapes[layer])))
            self._backward(layer, layer, to_hidden)
        for task in reversed(tasks):
            task.result()

    def backward_to_actions(self, n_actions: int) -> np.ndarray:
        """Backpropagate `d_outputs` to the last `n_actions` inputs only."""
        self._backward(len(self._layers) - 1, 0, passes.TO_HIDDEN)
        first_weight, _ = self._layers[0]
        return matmul(self._tape.d_first, first_weight[:, -n_actions:])

    def _backward(self, top: int, bottom: int, goals: int) -> None:
        passes.backward(self._tape.plan, self._activation, top, bottom, goals)

    def _new_tape(self, rows: int) -> _Tape:
        if len(self._tapes) == _TAPES_KEPT:
            del self._tapes[next(iter(self._tapes))]
        gradients = self._split(self.parameters.gradients)
        self._tapes[rows] = _Tape(rows, self._layers, gradients)
        return self._tapes[rows]

    def _split(self, flat: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        layers = []
        for n_out, n_in in self._shapes:
            weight, bias, flat = np.split(flat, [n_out * n_in, n_out * (n_in + 1)])
            layers.append((weight.reshape(n_out, n_in), bias))
        return layers


class _Tape:
    """The activations and gradients of one batch size, and the plan that points kernels at them.

    Memory that a network never writes, such as a target network's gradients, is never paged in.
    """

    def __init__(
        self,
        rows: int,
        layers: Sequence[tuple[np.ndarray, np.ndarray]],
        gradients: Sequence[tuple[np.ndarray, np.ndarray]],
    ) -> None:
        widths = [layers[0][0].shape[1], *(len(bias) for _, bias in layers)]
        y, d_y, slopes = ([_padded(rows, width) for width in widths] for _ in range(3))
        self._memory = []
        for i, ((w, b), (d_w, d_b)) in enumerate(zip(layers, gradients, strict=True)):
            n_out, n_in = w.shape
            spare = _padded(n_in if n_in <= _FEW_INPUTS < n_out else 0, n_out)
            values = y[i], w, np.broadcast_to(b, (rows, n_out)), y[i + 1]
            self._memory.append((*values, d_y[i], d_w, d_b[None], d_y[i + 1], slopes[i + 1], spare))
        self.plan = np.array([[describe(array) for array in layer] for layer in self._memory])
        self.inputs = y[0][:, : widths[0]]
        self.latent, self.d_latent = y[-2][:, : widths[-2]], d_y[-2][:, : widths[-2]]
        self.outputs, self.d_outputs = y[-1][:, : widths[-1]], d_y[-1][:, : widths[-1]]
        self.d_first = d_y[1][:, : widths[1]]


def _padded(rows: int, width: int) -> np.ndarray:
    """Zeros in rows of whole vectors. What lies beyond `width` stays zero in every pass."""
    if width <= NARROW:
        return aligned_zeros(rows, width)
    columns = -(-width // LANES) * LANES
    # Rows that are a large power of two apart compete for the same few cache sets.
    return aligned_zeros(rows, columns if columns % 256 else columns + 16)[:, :columns]
