"""Matrix products by the fastest route that torch offers on the machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from mdabench.registry.provenance import processor
from mdabench.support.errors import unknown_name

ROUTES = ("blas", "onednn")
_WORTH_A_CALL = 1 << 21  # multiplications


@cache
def cpu_route() -> str:
    """oneDNN on AMD, where MKL leaves its widest kernels unused, and torch's BLAS elsewhere.

    Chosen by make rather than by timing, so that a rerun rounds in the same way.
    """
    if chosen := os.environ.get("MDABENCH_MATMUL"):
        if chosen not in ROUTES:
            raise unknown_name("MDABENCH_MATMUL", chosen, ROUTES)
        return chosen
    return "onednn" if "AMD" in processor() and torch.backends.mkldnn.is_available() else "blas"


@contextmanager
def allow_tf32() -> Iterator[None]:
    """Let float32 products on a GPU use its tensor cores, which round the factors to 10 bits of mantissa."""
    matmul = torch.backends.cuda.matmul
    previous, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        yield
    finally:
        matmul.fp32_precision = previous


def product(left: Tensor, right: Tensor) -> Tensor:
    """A matrix product, or that of each fold, by the fastest route for this processor.

    Parameters
    ----------
    left : tensor of shape (a, b) or (folds, a, b)
        The first factor.
    right : tensor of shape (b, c) or (folds, b, c)
        The second.

    Returns
    -------
    tensor of shape (a, c) or (folds, a, c)
    """
    if _suits_onednn(left, left.shape[-2] * left.shape[-1] * right.shape[-1]):
        result: Tensor = _OneDnnProduct.apply(left, right, None)
        return result
    return left @ right


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """torch's `linear`, by the route of `product`.

    Parameters
    ----------
    x : tensor of shape (..., inputs)
        The features.
    weight, bias : tensors of shape (outputs, inputs) and (outputs,)
        The layer.

    Returns
    -------
    tensor of shape (..., outputs)
    """
    if not _suits_onednn(x, x.numel() * len(weight)):
        return nn.functional.linear(x, weight, bias)
    result: Tensor = _OneDnnProduct.apply(x.flatten(0, -2), weight.T, bias)
    return result if x.dim() == 2 else result.view(*x.shape[:-1], -1)


class Linear(nn.Linear):
    """torch's `Linear`, by the route of `product`."""

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def _suits_onednn(left: Tensor, multiplications: int) -> bool:
    return (
        multiplications >= _WORTH_A_CALL
        and left.is_cpu
        and left.dim() > 1
        and left.dtype == torch.float32
        and cpu_route() == "onednn"
        and not torch.is_autocast_enabled("cpu")
    )


class _OneDnnProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(left, right)
        return _onednn(left, right, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        left, right = ctx.saved_tensors
        of_left, of_right, of_bias = ctx.needs_input_grad
        return (
            _in_layout_of(left, gradient, right.mT) if of_left else None,
            _in_layout_of(right, left.mT, gradient) if of_right else None,
            gradient.sum(dim=0) if of_bias else None,
        )


def _in_layout_of(factor: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """left @ right as the gradient of `factor`. If that is a transpose, so is this, which saves a slow copy later."""
    return _onednn(right.mT, left.mT).mT if factor.stride(-1) != 1 else _onednn(left, right)


def _onednn(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    if left.dim() == 3:
        if len(left) > 1:
            return torch.stack([*map(_onednn, left, right)])
        return _onednn(left[0], right[0]).unsqueeze_(0)
    # oneDNN takes only its right factor transposed. Where the left one is the largest, the others are turned instead.
    if bias is None and left.stride(1) != 1 and min(left.shape) > right.shape[1]:
        return _by_rows(_onednn(right.T, left.T).T)
    weight = right.T if right.T.is_contiguous() else right.contiguous().T
    result: Tensor = torch.ops.mkldnn._linear_pointwise(_by_rows(left), weight, bias, "none", [], "")
    return result


def _by_rows(matrix: Tensor) -> Tensor:
    """`matrix.contiguous()`. For a transpose, the vectorised kernel of `channel_shuffle` is several times as fast."""
    if matrix.is_contiguous() or not matrix.T.is_contiguous():
        return matrix.contiguous()
    channels_last = matrix.T.view(1, 1, 1, -1).permute(0, 3, 1, 2)
    # Detached, because autograd forbids in-place work on a view that a custom function returns.
    return torch.channel_shuffle(channels_last, matrix.shape[1]).view(matrix.shape).detach()
