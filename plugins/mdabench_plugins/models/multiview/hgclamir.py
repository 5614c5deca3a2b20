"""HGCLAMIR (Ouyang et al., 2024): convolutions over two hypergraphs, contrasted, then joined by a transformer."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor, nn
from torch.nn.functional import elu, leaky_relu, pad

from mdabench import Matrix, Side
from mdabench.neural import Batch, Network, PlainModel, PlainNetwork, product
from mdabench_plugins.models.multiview import view_transformer
from mdabench_plugins.models.multiview.hypergraphs import build_euclidean_hypergraph
from mdabench_plugins.models.multiview.layers import build_channel_gates, initialize_uniform, sum_squared_errors
from mdabench_plugins.models.multiview.view_transformer import ColumnLinear

WIDTH, HEAD_WIDTH, SLOPE, TEMPERATURE = 256, 64, 0.25, 0.5


@dataclass(kw_only=True)
class Hgclamir(PlainModel):
    k: int
    clusters: int
    alpha: float

    def network(self, batch: Batch) -> Network:
        return HgclamirNetwork(self, batch)


def build_node_features(side: Side, links: Matrix) -> Matrix:
    """Concatenate `links` with the mean of the primary and GIP similarities, or with GIP where the primary one is 0."""
    return np.hstack([links, np.where(side.primary == 0, side.gip, (side.primary + side.gip) / 2)])


def cluster_nodes(features: Matrix, clusters: int, seed: int) -> Matrix:
    """Return the (clusters, nodes) membership matrix of k-means, without empty clusters."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # there may be fewer distinct nodes than clusters
        cluster = KMeans(min(clusters, len(features)), n_init=1, random_state=seed).fit_predict(features)
    membership: Matrix = (np.unique(cluster)[:, None] == cluster).astype(np.float32)
    return membership


class HypergraphConvolution(nn.Module):
    """The transpose of LeakyReLU(G (X W + b)), given G X and the row sums of G."""

    def __init__(self, propagated: Tensor, row_sums: Tensor) -> None:
        super().__init__()
        self.inputs = torch.column_stack([propagated, row_sums])
        self.weight = initialize_uniform(WIDTH, self.inputs.shape[1], bound=1 / math.sqrt(WIDTH))

    def forward(self) -> Tensor:
        return leaky_relu(product(self.weight, self.inputs.T), SLOPE)


class SideEncoder(nn.Module):
    """Encodes one side.

    States have one column per node in the neighbor view, and one per cluster in the cluster view.
    """

    def __init__(self, features: Tensor, neighbors: Tensor, membership: Tensor) -> None:
        super().__init__()
        self.membership, self.sizes = membership, membership.sum(dim=1)
        self.node_convolution = HypergraphConvolution(product(neighbors, features), neighbors.sum(dim=1))
        means = membership @ features / self.sizes[:, None]
        self.cluster_convolution = HypergraphConvolution(means, torch.ones_like(self.sizes))
        self.head_hidden, self.head_output = ColumnLinear(WIDTH, HEAD_WIDTH), nn.Linear(HEAD_WIDTH, WIDTH)
        self.gates = build_channel_gates(2, 64)
        self.projections = nn.ModuleList(ColumnLinear(WIDTH, 3 * view_transformer.WIDTH, bias=False) for _ in range(2))
        self.transformer = view_transformer.ViewTransformer()
        self.output = nn.Sequential()
        for inputs, outputs in pairwise((2 * view_transformer.WIDTH, 256, 128, 64)):
            self.output.append(ColumnLinear(inputs, outputs)).append(nn.ReLU(inplace=True))

    def compute_views(self) -> tuple[Tensor, Tensor]:
        return self.node_convolution(), self.cluster_convolution()

    def forward(self, nodes: Tensor, clusters: Tensor) -> Tensor:
        means = nodes.mean(dim=0).mean(), (clusters.mean(dim=0) * self.sizes).sum() / nodes.shape[1]
        gates = self.gates(torch.stack(means))
        first = self.projections[0](gates[0] * nodes.relu())
        second = product(self.projections[1](gates[1] * clusters.relu()), self.membership)
        embedded: Tensor = self.output(self.transformer(*torch.cat([first, second], dim=1).chunk(3)))
        return embedded

    def compute_contrastive_loss(self, nodes: Tensor, clusters: Tensor) -> Tensor:
        """Return the InfoNCE loss: a node's two views are positives, and both views of other nodes are negatives."""
        node_count = nodes.shape[1]
        hidden = elu(torch.cat([self.head_hidden(nodes), self.head_hidden(clusters)], dim=1))
        hidden = pad(hidden, (0, 0, 0, 1), value=1)  # for the bias
        # Only dot products of the head's outputs are needed, so compute them from its narrower hidden layer.
        output = torch.column_stack([self.head_output.weight, self.head_output.bias])
        mapped = product(output.T @ output, hidden)
        scale = (TEMPERATURE * (mapped * hidden).sum(dim=0)).rsqrt()
        mapped, hidden = mapped * scale, hidden * scale
        multiplicities = pad(self.sizes, (node_count, 0), value=1)  # a cluster's column counts once per member
        exp_similarity = product(mapped.T, hidden).float().add_(multiplicities.log()).exp_()
        totals = exp_similarity.sum(dim=1) - math.exp(1 / TEMPERATURE)
        positive = mapped[:, :node_count] * (hidden[:, node_count:] @ self.membership)
        return (multiplicities * totals.log()).sum() / 2 - positive.sum()


class HgclamirNetwork(PlainNetwork):
    def __init__(self, model: Hgclamir, batch: Batch) -> None:
        super().__init__(batch)
        view = self.view
        self.mirnas, self.diseases = (
            SideEncoder(
                self.tensor(features),
                self.tensor(build_euclidean_hypergraph(features, model.k)),
                self.tensor(cluster_nodes(features, model.clusters, self.context.seed)),
            )
            for features in (
                build_node_features(view.rows, view.graph),
                build_node_features(view.columns, view.graph.T),
            )
        )
        self.labels = self.tensor(view.labels)
        self.cell_weights = self.tensor(np.where(view.labels, 1 - model.alpha, model.alpha) * view.observed)

    def forward(self) -> Tensor:
        return product(self.mirnas(*self.mirnas.compute_views()).T, self.diseases(*self.diseases.compute_views()))[None]

    def losses(self) -> Iterator[Tensor]:
        mirnas, diseases = self.mirnas.compute_views(), self.diseases.compute_views()
        scores = product(self.mirnas(*mirnas).T, self.diseases(*diseases))
        error = sum_squared_errors(scores, self.labels, self.cell_weights)
        yield error + self.mirnas.compute_contrastive_loss(*mirnas) + self.diseases.compute_contrastive_loss(*diseases)
