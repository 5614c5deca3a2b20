"""AMHMDA (Ning et al., 2023): attention over several similarity GCNs, then a small hypergraph for each pair."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from mdabench.neural import Batch, Linear, Network, PairNetwork, PlainModel, dropout, dropout_mask, linear, product
from mdabench_plugins.models.common.graph_layers import normalize_gcn_adjacency
from mdabench_plugins.models.common.similarities import list_similarities

WIDTH, HYPERNODES = 128, 64


@dataclass(kw_only=True)
class Amhmda(PlainModel):
    def network(self, batch: Batch) -> Network:
        return AmhmdaNetwork(batch)


class MultiViewEncoder(nn.Module):
    """Two GCN layers on each similarity, whose outputs are gated and summed."""

    def __init__(self, similarities: Tensor) -> None:
        super().__init__()
        views, nodes, _ = similarities.shape
        self.graphs = normalize_gcn_adjacency(similarities)
        self.propagated = self.graphs @ torch.randn(nodes, WIDTH, device=similarities.device)
        bound = math.sqrt(3 / WIDTH)
        self.weights = nn.Parameter(torch.empty(2, views, WIDTH, WIDTH).uniform_(-bound, bound))
        self.biases = nn.Parameter(torch.zeros(2, views, 1, WIDTH))
        self.gates = nn.Sequential(
            nn.Linear(2 * views, 10 * views), nn.ReLU(), nn.Linear(10 * views, 2 * views), nn.Sigmoid()
        )
        self.mix = nn.Linear(2 * views, 1)

    def forward(self) -> Tensor:
        first = product(self.propagated, self.weights[0]).add_(self.biases[0]).relu_()
        second = product(product(self.graphs, first), self.weights[1]).add_(self.biases[1]).relu_()
        channels = torch.cat([first, second])
        # Gates and channels are non-negative, so the paper's ReLU of their product is the identity.
        mixing_weights = self.mix.weight[0] * self.gates(channels.mean(dim=(1, 2)))
        mixed: Tensor = torch.tensordot(mixing_weights, channels, 1) + self.mix.bias
        return mixed


class LayerAttention(nn.Module):
    """Combines a node's three layer states, of shape (pairs, 3, width), into one."""

    def __init__(self) -> None:
        super().__init__()
        self.project, self.mix = Linear(WIDTH, 3 * WIDTH), nn.Linear(3, 1)

    def forward(self, states: Tensor) -> Tensor:
        queries, keys, values = self.project(states).chunk(3, dim=2)
        # The softmax is over the queries, as in the authors' code.
        attention = (queries @ keys.mT / math.sqrt(WIDTH)).softmax(dim=1)
        mixing_weights = self.mix.weight @ attention
        combined: Tensor = (mixing_weights.mT * values).sum(dim=1) + self.mix.bias
        return combined


class AmhmdaNetwork(PairNetwork):
    def __init__(self, batch: Batch) -> None:
        super().__init__(batch, pairs_per_step=128)
        sides = self.view.rows, self.view.columns
        self.encoders = nn.ModuleList(
            MultiViewEncoder(torch.stack([*map(self.tensor, list_similarities(side))])) for side in sides
        )
        self.hypernodes = nn.Parameter(torch.randn(HYPERNODES, WIDTH))
        self.convolution = Linear(WIDTH, WIDTH)
        self.attention = nn.ModuleList([LayerAttention(), LayerAttention()])
        self.output = nn.Sequential(nn.Linear(WIDTH, 1), nn.BatchNorm1d(1), nn.Flatten(0))

    def embed(self) -> tuple[Tensor, Tensor]:
        return self.encoders[0](), self.encoders[1]()

    def decode(self, rows: Tensor, columns: Tensor) -> Tensor:
        endpoints = torch.stack([rows, columns], dim=1)
        graph, aggregated_endpoints, messages = (
            self._apply_first_layer(endpoints) if self.training else self._apply_first_layer_for_scoring(endpoints)
        )
        messages = dropout(messages.relu_(), 0.5, self.training)
        # Only the two endpoints are read after the second layer.
        first_state = endpoints + messages[:, :2]
        second_state = first_state + dropout(
            self.convolution(aggregated_endpoints + graph[:, :2] @ messages).relu_(), 0.5, self.training
        )
        states = torch.stack([endpoints, first_state, second_state], dim=2)
        logits: Tensor = self.output(self.attention[0](states[:, 0]) * self.attention[1](states[:, 1]))
        return logits

    def _apply_first_layer(self, endpoints: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each pair's graph, its endpoints' aggregated features, and all its nodes' convolved states."""
        mask = dropout_mask((len(endpoints), HYPERNODES, WIDTH), 0.25, endpoints.device)
        mask *= dropout_mask((len(endpoints), HYPERNODES, 1), 0.25, endpoints.device)
        nodes = torch.cat([endpoints, self.hypernodes * mask], dim=1)
        graph = _build_cosine_graph(nodes @ nodes.mT)
        gathered = graph @ nodes
        return graph, gathered[:, :2], self.convolution(gathered)

    def _apply_first_layer_for_scoring(self, endpoints: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Compute `_apply_first_layer` without dropout, sharing the hypernodes' products between all pairs."""
        shared, cross_products = self.hypernodes, linear(endpoints, self.hypernodes)
        hypernode_products = (shared @ shared.T).expand(len(endpoints), -1, -1)
        endpoint_rows = torch.cat([endpoints @ endpoints.mT, cross_products], 2)
        hypernode_rows = torch.cat([cross_products.mT, hypernode_products], 2)
        graph = _build_cosine_graph(torch.cat([endpoint_rows, hypernode_rows], 1))
        weight, bias = self.convolution.weight, self.convolution.bias
        messages = linear(graph[:, :, 2:], weight @ shared.T, bias).baddbmm_(graph[:, :, :2], linear(endpoints, weight))
        return graph, graph[:, :2, :2] @ endpoints + linear(graph[:, :2, 2:], shared.T), messages


def _build_cosine_graph(dot_products: Tensor) -> Tensor:
    """Return the symmetrically normalized leaky ReLU of the cosines, with self-loops.

    A zero vector has only its self-loop.
    """
    squared_norms = dot_products.diagonal(dim1=1, dim2=2)
    is_zero = squared_norms == 0
    inverse_norms = (squared_norms + is_zero).rsqrt()[:, :, None]
    edges = leaky_relu(dot_products, 0.01) + torch.diag_embed(is_zero)
    degrees = inverse_norms * (edges @ inverse_norms)
    scale = inverse_norms * degrees.clamp(min=1e-6).rsqrt()
    return edges * (scale @ scale.mT)
