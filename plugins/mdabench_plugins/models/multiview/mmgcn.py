"""MMGCN (Tang et al., 2021): GCNs over several similarities, whose layers are weighted and mixed into one embedding."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mdabench import Matrix, Side
from mdabench.neural import Batch, Network, PlainModel, PlainNetwork, linear, product
from mdabench_plugins.models.common.algebra import compute_cosine_similarity, encode_multi_hot
from mdabench_plugins.models.common.graph_layers import normalize_gcn_adjacency
from mdabench_plugins.models.multiview.layers import build_channel_gates, initialize_uniform, sum_squared_errors


@dataclass(kw_only=True)
class Mmgcn(PlainModel):
    width: int
    validate_every = 5

    def network(self, batch: Batch) -> Network:
        return MmgcnNetwork(batch, self.width)


def select_similarities(side: Side) -> list[Matrix]:
    """Return the primary similarity and, if available, a second one that is independent of the links.

    GIP is no fallback: it isolates each high-degree node in the graph, and the network then memorizes that node's
    zeros.
    """
    if sequences := side.annotations.get("sequence"):
        triplets = [
            [sequence[start : start + 3] for sequence in node_sequences for start in range(len(sequence) - 2)]
            for node_sequences in sequences
        ]
        return [side.primary, compute_cosine_similarity(encode_multi_hot(triplets))]
    return [side.primary, *side.others.values()][:2]


def build_propagation_matrix(similarity: Tensor, new: Tensor) -> Tensor:
    """Return the normalized adjacency matrix. An isolated new node gets the mean row of the nodes that are not new.

    Otherwise its embedding would depend only on its random features, which receive no gradient.
    """
    graph = normalize_gcn_adjacency(similarity[None])[0]
    graph[new & (graph.count_nonzero(dim=1) == 1)] = graph[~new].mean(dim=0)
    return graph


class ViewGcn(nn.Module):
    """Two GCN layers over fixed features. Returns both layers' outputs."""

    def __init__(self, graph: Tensor, features: Tensor) -> None:
        super().__init__()
        width = features.shape[1]
        self.graph = graph
        self.propagated = product(self.graph, features)
        self.weights = nn.ParameterList(initialize_uniform(width, width, bound=math.sqrt(3 / width)) for _ in range(2))
        self.biases = nn.ParameterList(torch.zeros(width) for _ in range(2))

    def forward(self) -> tuple[Tensor, Tensor]:
        first = linear(self.propagated, self.weights[0], self.biases[0]).relu_()
        return first, linear(product(self.graph, first), self.weights[1], self.biases[1]).relu_()


class SideEncoder(nn.Module):
    def __init__(self, graphs: list[Tensor], features: Tensor) -> None:
        super().__init__()
        channels, width = 2 * len(graphs), features.shape[1]
        self.views = nn.ModuleList(ViewGcn(graph, features) for graph in graphs)
        self.gates = build_channel_gates(channels, 5 * channels)
        self.mix = nn.Linear(channels * width, width // 2)

    def forward(self) -> Tensor:
        channels = torch.stack([layer for view in self.views for layer in view()], dim=1)
        gates = self.gates(channels.mean(dim=0).mean(dim=1))
        # Gates and channels are non-negative, so the ReLU is omitted and the gates are folded into the weights.
        weight = self.mix.weight.unflatten(1, channels.shape[1:]) * gates[:, None]
        return linear(channels.flatten(1), weight.flatten(1), self.mix.bias)


class MmgcnNetwork(PlainNetwork):
    def __init__(self, batch: Batch, width: int) -> None:
        super().__init__(batch)
        self.encoders = nn.ModuleList(
            SideEncoder(
                [
                    build_propagation_matrix(self.tensor(similarity), self.tensor(side.new).bool())
                    for similarity in select_similarities(side)
                ],
                torch.randn(len(side), width).to(self.device),
            )
            for side in (self.view.rows, self.view.columns)
        )
        self.labels = self.tensor(self.view.labels)
        self.cell_weights = self.tensor(self.view.observed / self.view.observed.sum())

    def forward(self) -> Tensor:
        return linear(self.encoders[0](), self.encoders[1]())[None]

    def loss(self, scores: Tensor) -> Tensor:
        return sum_squared_errors(scores[0], self.labels, self.cell_weights)
