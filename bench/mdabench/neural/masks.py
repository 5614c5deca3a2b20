"""Dropout. On a CPU, torch's own takes longer to draw a mask than a layer takes to multiply."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_WORTH_A_GENERATOR = 4096  # values


def dropout_mask(shape: Sequence[int], rate: float, device: torch.device | str = "cpu") -> Tensor:
    """What dropout multiplies by: 0 with probability `rate`, and 1 / (1 - rate) elsewhere.

    It follows torch's global generator. On a CPU, large masks are cut from raw bits, so `rate` is rounded to 1/65536.

    Parameters
    ----------
    shape : sequence of int
        That of the mask.
    rate : float
        From 0 up to, but not including, 1.
    device : torch.device or str
        Where the mask is wanted.
    """
    return _kept(shape, rate, device).float().mul_(1 / (1 - rate))


def _kept(shape: Sequence[int], rate: float, device: torch.device | str) -> Tensor:
    size = math.prod(shape)
    if size < _WORTH_A_GENERATOR or torch.device(device).type != "cpu":
        return torch.rand(tuple(shape), device=device) >= rate
    width = 1 if (rate * 256).is_integer() else 2  # bytes for each value
    bits = np.random.SFC64(int(torch.randint(1 << 62, ()))).random_raw(-(-size * width // 8))
    kept = bits.view(f"u{width}")[:size] >= round(rate * 256**width)
    return torch.from_numpy(kept.view(np.uint8)).view(*shape)  # torch converts bytes faster than booleans


def dropout(x: Tensor, rate: float, training: bool = True) -> Tensor:
    """torch's `dropout`, about ten times as fast on a CPU.

    Parameters
    ----------
    x : tensor
        The values.
    rate : float
        The share of them that is set to 0. The others are scaled up.
    training : bool
        If false, `x` is returned as it is.
    """
    if x.is_cpu and training and 0 < rate < 1:
        dropped: Tensor = _Masking.apply(x, _kept(x.shape, rate, "cpu"), 1 / (1 - rate))
        return dropped
    return nn.functional.dropout(x, rate, training)


class _Masking(torch.autograd.Function):
    """Keeps a byte for each value. Masks of floats would push the layers' outputs out of the processor's cache."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, kept: Tensor, scale: float) -> Tensor:
        ctx.kept, ctx.scale = kept, scale
        return kept.to(x.dtype).mul_(scale).mul_(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.kept.to(gradient.dtype).mul_(ctx.scale).mul_(gradient), None, None


class Dropout(nn.Dropout):
    """torch's `Dropout`, by way of `dropout`."""

    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training)
