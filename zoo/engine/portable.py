"""What stock SB3 needs, besides the numerics variables, to be both portable and fast.

MKL's square root starts from an approximation that Intel and AMD round differently, so NumPy's
exact one replaces it. oneDNN's LSTM differs between them too, so torch's own is used. MKL's
portable mode makes matrix products at a third of full speed, while NumPy's OpenBLAS, limited to its
Haswell kernels, keeps full speed; so large products use NumPy.
"""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo.engine.compat.torch import cpu_kernels_replaced, onednn_disabled

# Smaller products are faster in MKL, because calling NumPy has an overhead.
_MIN_WEIGHTS = 128 * 128
_MIN_ROWS = 16


def exact_square_roots() -> AbstractContextManager[None]:
    def power(original: Any, base: Tensor, exponent: Any) -> Tensor:
        return _sqrt(base) if exponent == 0.5 else original(base, exponent)

    return cpu_kernels_replaced(
        {
            "sqrt": lambda _, tensor: _sqrt(tensor),
            "sqrt_": lambda _, tensor: tensor.copy_(_sqrt(tensor)),
            "pow.Tensor_Scalar": power,
        }
    )


def use_portable_layers(policy: nn.Module) -> None:
    """The layers keep their weights and state-dict keys, and change only how they compute."""
    for layer in policy.modules():
        if type(layer) is nn.LSTM:
            layer.__class__ = _LstmWithoutOneDnn
        if type(layer) is nn.Linear and layer.weight.numel() >= _MIN_WEIGHTS:
            layer.__class__ = _OpenBlasLinear


def is_portable_layer(layer: nn.Module) -> bool:
    return isinstance(layer, _LstmWithoutOneDnn | _OpenBlasLinear)


def use_stock_layer(layer: nn.Module) -> None:
    """Undo `use_portable_layers` for one layer."""
    if is_portable_layer(layer):
        layer.__class__ = type(layer).__bases__[0]


def _sqrt(tensor: Tensor) -> Tensor:
    wide = tensor if tensor.dtype == torch.float64 or tensor.is_complex() else tensor.float()
    with np.errstate(invalid="ignore"):
        root = torch.from_numpy(np.asarray(np.sqrt(wide.detach().numpy())))
    return root.to(tensor.dtype) if tensor.is_floating_point() else root


class _LstmWithoutOneDnn(nn.LSTM):
    def forward(self, *arguments: Any, **keywords: Any) -> Any:
        with onednn_disabled():
            return super().forward(*arguments, **keywords)


class _OpenBlasLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if input.ndim != 2 or len(input) < _MIN_ROWS or not input.is_cpu:
            return super().forward(input)
        product = _Product.apply(input, self.weight.T)
        return product if self.bias is None else product.add_(self.bias)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        result = left.new_empty(len(left), right.shape[1])
        np.matmul(left.detach().numpy(), right.detach().numpy(), out=result.numpy())
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor | None]:
        """Built from `_Product`, since TRPO differentiates twice."""
        (gradient,), (left, right) = gradients, ctx.saved_tensors
        gradient = gradient.contiguous()
        needs_left, needs_right = ctx.needs_input_grad
        return (
            _Product.apply(gradient, right.T) if needs_left else None,
            # Transposed twice, so that it comes out in the weight's own layout.
            _Product.apply(gradient.T, left).T if needs_right else None,
        )
