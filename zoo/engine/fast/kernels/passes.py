"""The forward and backward pass of a multilayer perceptron, each one call without the GIL.

A plan is an integer array that describes, for each layer, the ten matrices named below.
"""

from __future__ import annotations

import numpy as np

from zoo.engine.fast.kernels import lanes
from zoo.engine.fast.kernels.activations import activate, apply_slope
from zoo.engine.fast.kernels.compiler import inline, kernel
from zoo.engine.fast.kernels.lanes import LANES
from zoo.engine.fast.kernels.products import (
    Matrix,
    at,
    matrix,
    multiply,
    read,
    transposed,
    write,
    zeros,
)

# A layer computes Y = activation(X W' + B), and D_* is the gradient of the loss. SLOPE is laid
# out like Y. SPARE has the shape of W' where that computes D_W faster, and otherwise no rows.
X, W, B, Y, D_X, D_W, D_B, D_Y, SLOPE, SPARE = range(10)
# The goals of a backward pass. The last keeps a gradient that the last layer's D_X already holds.
TO_HIDDEN, TO_PARAMETERS, ADD_TO_LATENT = 1, 2, 4


@kernel
def forward(plan: np.ndarray, activation: int) -> None:
    for index in range(len(plan)):
        layer = plan[index]
        y = matrix(layer, Y)
        multiply(y, matrix(layer, B), matrix(layer, X), transposed(matrix(layer, W)))
        if index < len(plan) - 1:
            activate(activation, y, matrix(layer, SLOPE))


@kernel
def backward(plan: np.ndarray, activation: int, top: int, bottom: int, goals: int) -> None:
    """From layer `top` down to `bottom`. Hidden layers' D_Y is taken before their activation."""
    for index in range(top, bottom - 1, -1):
        layer = plan[index]
        d_x, d_y = matrix(layer, D_X), matrix(layer, D_Y)
        if goals & TO_PARAMETERS:
            _weight_gradient(matrix(layer, D_W), d_y, matrix(layer, X), matrix(layer, SPARE))
            _sum_rows(matrix(layer, D_B), d_y)
        if goals & TO_HIDDEN and index > 0:
            adds = goals & ADD_TO_LATENT and index == len(plan) - 1
            multiply(d_x, d_x if adds else zeros(), d_y, matrix(layer, W))
            apply_slope(activation, d_x, matrix(layer, X), matrix(plan[index - 1], SLOPE))


@inline
def _weight_gradient(d_w: Matrix, d_y: Matrix, x: Matrix, spare: Matrix) -> None:
    if spare.rows == 0:
        multiply(d_w, zeros(), transposed(d_y), x)
        return
    multiply(spare, zeros(), transposed(x), d_y)
    for i in range(d_w.rows):
        for j in range(d_w.columns):
            lanes.floats(at(d_w, i, j))[0] = lanes.floats(at(spare, j, i))[0]


@inline
def _sum_rows(result: Matrix, m: Matrix) -> None:
    for j in range(0, result.columns, LANES):
        sums = lanes.splat(0.0)
        for i in range(m.rows):
            sums = lanes.fma(read(at(m, i, j), m.columns - j), lanes.splat(1.0), sums)
        write(at(result, 0, j), result.columns - j, sums)
