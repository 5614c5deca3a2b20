"""Graph auto-encoders on the bipartite graph: two layers and a dot product."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from mdabench.neural import Batch, Dropout, Network, PlainModel, PlainNetwork, product
from mdabench_plugins.models.common.algebra import build_bipartite_adjacency
from mdabench_plugins.models.common.graph_layers import GraphAttention, GraphConvolution

WIDTH, HEADS = 256, 8


@dataclass(kw_only=True)
class Gcn(PlainModel):
    dropout: float
    validate_every = 5

    def network(self, batch: Batch) -> Network:
        graph = _build_adjacency_with_self_loops(batch)
        layers = GraphConvolution(graph, len(graph), WIDTH), GraphConvolution(graph, WIDTH, WIDTH)
        return AutoEncoder(batch, *layers, functional.relu, self.dropout)


@dataclass(kw_only=True)
class Gat(Gcn):
    def network(self, batch: Batch) -> Network:
        graph = _build_adjacency_with_self_loops(batch)
        first = GraphAttention(graph, len(graph), WIDTH // HEADS, HEADS, self.dropout)
        second = GraphAttention(graph, WIDTH, WIDTH, 1, self.dropout)
        return AutoEncoder(batch, first, second, functional.elu, self.dropout)


def _build_adjacency_with_self_loops(batch: Batch) -> Tensor:
    return torch.tensor(build_bipartite_adjacency(batch.views[0].graph), device=batch.device).fill_diagonal_(1)


class AutoEncoder(PlainNetwork):
    def __init__(
        self, batch: Batch, first: nn.Module, second: nn.Module, activation: Callable[[Tensor], Tensor], dropout: float
    ) -> None:
        super().__init__(batch)
        self.first, self.second, self.activation, self.dropout = first, second, activation, Dropout(dropout)
        self.similarities = [self.tensor(side.integrated) for side in (self.view.rows, self.view.columns)]
        self.examples = self.labelled(self.context.negatives())

    def forward(self) -> Tensor:
        hidden = self.activation(self.first(*map(self.dropout, self.similarities)))
        mirnas, diseases = self.second(self.dropout(hidden)).split(self.view.shape)
        return product(mirnas, diseases.T)[None]

    def loss(self, scores: Tensor) -> Tensor:
        rows, columns, targets = self.examples
        logits = scores.flatten().index_select(0, rows * scores.shape[2] + columns)
        return functional.binary_cross_entropy_with_logits(logits, targets)
