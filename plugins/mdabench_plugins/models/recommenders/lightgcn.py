"""LightGCN (He et al., 2020), with diseases as the users and miRNAs as the items."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from mdabench import Indices, View
from mdabench.neural import Batch, Network, PlainModel, PlainNetwork, product
from mdabench_plugins.models.common.algebra import build_bipartite_adjacency, normalize_symmetrically
from mdabench_plugins.models.common.sparse_graph import SparseMatrix

_LINKS_PER_STEP = 2048


@dataclass(kw_only=True)
class LightGcn(PlainModel):
    width: int
    layers: int
    penalty: float
    rivals: str
    validate_every = 10

    def network(self, batch: Batch) -> Network:
        return LightNetwork(batch, self)


class LightNetwork(PlainNetwork):
    """Nodes are indexed with the miRNAs before the diseases."""

    def __init__(self, batch: Batch, model: LightGcn) -> None:
        super().__init__(batch)
        self.model = model
        self.pair_sampler = RankingPairSampler(self.view, model.rivals, np.random.default_rng(self.context.seed))
        # A node without links gets no gradient, so initialize it to zero instead of leaving it random scores.
        linked = torch.tensor(np.concatenate([self.view.rows.degree, self.view.columns.degree]) > 0)
        self.embeddings = nn.Parameter(0.1 * torch.randn(len(linked), model.width) * linked[:, None])
        self.graph = SparseMatrix(self.tensor(normalize_symmetrically(build_bipartite_adjacency(self.view.graph))))

    def propagate(self) -> Tensor:
        """Return the mean of the embeddings after 0 to `layers` propagation steps."""
        total: Tensor = self.embeddings
        for _ in range(self.model.layers):
            total = self.graph.multiply(total) + self.embeddings
        return total / (self.model.layers + 1)

    def forward(self) -> Tensor:
        mirnas, diseases = self.propagate().split(self.view.shape)
        return product(mirnas, diseases.T)[None]

    def losses(self) -> Iterator[Tensor]:
        for cells in torch.from_numpy(self.pair_sampler.draw()).to(self.device).split(_LINKS_PER_STEP, dim=1):
            if cells.numel():
                yield self.compute_ranking_loss(cells)

    def compute_ranking_loss(self, cells: Tensor) -> Tensor:
        """Return the BPR loss. `cells` holds flat indices, with the positives in row 0 and the negatives in row 1."""
        (m, n), count = self.view.shape, cells.shape[1]
        mirnas, diseases = cells.flatten() // n, m + cells.flatten() % n
        vectors = self.propagate()
        scores = (vectors.index_select(0, mirnas) * vectors.index_select(0, diseases)).sum(dim=1)
        penalized_nodes = torch.cat([mirnas, diseases if self.model.rivals == "any" else diseases[:count]])
        squared_norm = (self.embeddings.square().sum(dim=1) * torch.bincount(penalized_nodes, minlength=m + n)).sum()
        return softplus(scores[count:] - scores[:count]).mean() + self.model.penalty / (2 * count) * squared_norm


class RankingPairSampler:
    """Samples one epoch's (link, zero) pairs for the ranking loss.

    Zeros of nodes without links are excluded. Such a node would get only negative updates, which inverts its ranking.
    """

    def __init__(self, view: View, negative_scope: str, rng: np.random.Generator) -> None:
        self.negative_scope, self.rng = negative_scope, rng
        cells, is_link = np.arange(view.labels.size).reshape(view.shape).T, view.labels.T > 0
        is_zero = np.outer(view.columns.degree > 0, view.rows.degree > 0) & ~is_link
        self.links, self.zeros = cells[is_link], cells[is_zero]  # grouped by disease
        self.link_counts, self.zero_counts = is_link.sum(axis=1), is_zero.sum(axis=1)

    def draw(self) -> Indices:
        """Return flat cell indices, with the links in row 0 and the zeros in row 1."""
        count = len(self.links)
        if self.negative_scope == "any" and self.zeros.size:
            return np.stack([self.rng.permutation(self.links), self.rng.choice(self.zeros, count)])
        diseases = self.rng.integers(len(self.link_counts), size=count)
        diseases = diseases[(self.link_counts * self.zero_counts)[diseases] > 0]
        return np.stack(
            [
                self.links[self._sample_per_disease(diseases, self.link_counts)],
                self.zeros[self._sample_per_disease(diseases, self.zero_counts)],
            ]
        )

    def _sample_per_disease(self, diseases: Indices, counts: Indices) -> Indices:
        indices: Indices = (counts.cumsum() - counts)[diseases] + self.rng.integers(counts[diseases])
        return indices
