"""Layers and losses shared by the multi-view networks."""

import torch
from torch import Tensor, nn


def build_channel_gates(channels: int, hidden: int) -> nn.Module:
    """Return a module that maps the channel means to channel weights in (0, 1)."""
    return nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels), nn.Sigmoid())


def initialize_uniform(*shape: int, bound: float) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


def sum_squared_errors(scores: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    return (nn.functional.mse_loss(scores.float(), labels, reduction="none") * weights).sum()
