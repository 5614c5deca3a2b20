"""MINIMDA (Lou et al., 2022), as released: its convolutions keep their random weights, and its decoder is linear."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from mdabench import Matrix, Side
from mdabench.neural import Batch, Linear, Network, PlainModel, PlainNetwork, product
from mdabench_plugins.models.common.algebra import (
    build_bipartite_adjacency,
    build_neighbor_mask,
    normalize_symmetrically,
)

WIDTH = 64


@dataclass(kw_only=True)
class Minimda(PlainModel):
    hops: int
    k: int
    running_statistics: bool

    def network(self, batch: Batch) -> Network:
        return MinimdaNetwork(self, batch)


def build_similarity_graph(side: Side, k: int) -> Matrix:
    """Return the unweighted, symmetric `k`-nearest-neighbor graph with self-loops."""
    is_neighbor = build_neighbor_mask(side.integrated, k, side.new) & (side.integrated != 0)
    graph: Matrix = (is_neighbor | is_neighbor.T | np.eye(len(side), dtype=bool)).astype(np.float32)
    return graph


class Branch(nn.Module):
    """Two layers relu(norm((I + N + ...

    + N^hops) X W)), with N the normalized graph. Only the batch norms are trained.
    """

    walks: Tensor
    first: Tensor
    second: Tensor

    def __init__(self, graph: Matrix, hops: int, inputs: int, running_statistics: bool, device: torch.device) -> None:
        super().__init__()
        adjacency = torch.tensor(normalize_symmetrically(graph), dtype=torch.float32, device=device)
        walks = torch.eye(len(adjacency), device=device)
        for _ in range(hops):
            walks = product(adjacency, walks)
            walks.diagonal().add_(1)
        self.register_buffer("walks", walks, persistent=False)
        self.register_buffer("first", nn.init.xavier_uniform_(torch.empty(inputs, WIDTH)).to(device))
        self.register_buffer("second", nn.init.xavier_uniform_(torch.empty(WIDTH, WIDTH)).to(device))
        # Running statistics lag behind the weights, and can invert the ranking after one large step.
        self.norms = nn.ModuleList(nn.BatchNorm1d(WIDTH, track_running_stats=running_statistics) for _ in range(2))

    def convolve(self, features: Tensor) -> Tensor:
        """Apply the first layer up to its batch norm. The result is constant for constant `features`."""
        return product(self.walks, product(features, self.first))

    def forward(self, convolved: Tensor) -> Tensor:
        hidden = self.norms[0](convolved).relu()
        output: Tensor = self.norms[1](product(self.walks, product(hidden, self.second))).relu()
        return output


class MinimdaNetwork(PlainNetwork):
    def __init__(self, model: Minimda, batch: Batch) -> None:
        super().__init__(batch)
        sides = self.view.rows, self.view.columns
        self.features = [self.tensor(side.integrated) for side in sides]
        self.examples = self.labelled(self.context.negatives())

        branches = [
            Branch(build_similarity_graph(side, model.k), model.hops, len(side), model.running_statistics, self.device)
            for side in sides
        ]
        self.convolved = [branch.convolve(features) for branch, features in zip(branches, self.features, strict=True)]
        self.similarity_branches = nn.ModuleList(branches)
        self.inputs = nn.ModuleList(Linear(len(side), WIDTH, bias=False) for side in sides)
        self.link_branch = Branch(
            build_bipartite_adjacency(self.view.graph), model.hops, WIDTH, model.running_statistics, self.device
        )
        self.hidden, self.output = nn.Linear(4 * WIDTH, WIDTH), nn.Linear(WIDTH, 1)

    def compute_logit_terms(self) -> tuple[Tensor, Tensor]:
        """Return per-miRNA and per-disease terms. The decoder is linear, so a pair's logit is their sum."""
        projected = torch.cat([layer(features) for layer, features in zip(self.inputs, self.features, strict=True)])
        link_embeddings = self.link_branch(self.link_branch.convolve(projected)).split(self.view.shape)
        mirnas, diseases = (
            torch.cat([branch(convolved), link_embedding], dim=1)
            for branch, convolved, link_embedding in zip(
                self.similarity_branches, self.convolved, link_embeddings, strict=True
            )
        )
        mirna_weights, disease_weights = (self.output.weight @ self.hidden.weight)[0].chunk(2)
        return mirnas @ mirna_weights + self.output(self.hidden.bias), diseases @ disease_weights

    def forward(self) -> Tensor:
        mirnas, diseases = self.compute_logit_terms()
        return (mirnas[:, None] + diseases)[None]

    def loss(self, scores: Tensor) -> Tensor:
        rows, columns, targets = self.examples
        return binary_cross_entropy_with_logits(scores[0, rows, columns], targets)
