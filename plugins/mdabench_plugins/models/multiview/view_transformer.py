"""HGCLAMIR's transformer, in which a node's two views attend to each other.

A state has shape (features, 2 * nodes): all first views, then all second views. With nodes in rows, the reductions over
a head's few features would dominate the run time.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import batch_norm, gelu

from mdabench.neural import dropout, product

HEADS, WIDTH, DROPOUT = 5, 100, 0.1


class ColumnLinear(nn.Linear):
    """W x + b for each column x."""

    def forward(self, input: Tensor) -> Tensor:
        result = product(self.weight, input)
        return result if self.bias is None else result.add_(self.bias[:, None])


def apply_attention(queries: Tensor, keys: Tensor, values: Tensor, training: bool) -> Tensor:
    """Attend over the two views. Each query's two energies are L2-normalized, so no 1/sqrt(d) scaling is needed."""
    queries, keys, values = (tensor.view(HEADS, WIDTH // HEADS, 2, -1) for tensor in (queries, keys, values))
    first, second = ((queries * key).sum(dim=1, keepdim=True).float() for key in keys.chunk(2, dim=2))
    first_probability = ((first - second) / (first * first + second * second + 1e-24).sqrt()).sigmoid()
    first_weight, second_weight = dropout(torch.stack([first_probability, 1 - first_probability]), DROPOUT, training)
    first_values, second_values = values.chunk(2, dim=2)
    mixed: Tensor = (first_weight * first_values).add_(second_weight * second_values)
    return mixed.view(WIDTH, -1)


class Residual(nn.Module):
    """LayerNorm(state + dropout(Linear(update)))."""

    def __init__(self, *, bias: bool) -> None:
        super().__init__()
        self.project = ColumnLinear(WIDTH, WIDTH, bias=bias)
        self.scale, self.shift = nn.Parameter(torch.ones(WIDTH, 1)), nn.Parameter(torch.zeros(WIDTH, 1))

    def forward(self, state: Tensor, update: Tensor) -> Tensor:
        summed = state + dropout(self.project(update), DROPOUT, self.training)
        standardized = batch_norm(summed.float(), None, None, training=True, eps=1e-6)  # standardizes each column
        return (standardized * self.scale).add_(self.shift)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.projections = nn.ModuleList(ColumnLinear(WIDTH, WIDTH, bias=False) for _ in range(3))
        self.attention_residual = Residual(bias=False)
        self.hidden, self.feedforward_residual = ColumnLinear(WIDTH, WIDTH), Residual(bias=True)

    def forward(self, state: Tensor) -> Tensor:
        queries, keys, values = (project(state) for project in self.projections)
        state = self.attention_residual(state, apply_attention(queries, keys, values, self.training))
        output: Tensor = self.feedforward_residual(state, gelu(self.hidden(state)))
        return output


class ViewTransformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_residual, self.blocks = Residual(bias=True), nn.Sequential(Block(), Block())

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Map per-view queries, keys and values to shape (2 * WIDTH, nodes), interleaving the two views' features."""
        state: Tensor = self.blocks(
            self.attention_residual(values, apply_attention(queries, keys, values, self.training))
        )
        return state.view(2 * WIDTH, -1)
