"""DTI-GAT (Wang et al., 2021), with miRNAs as drugs and diseases as proteins."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor, nn
from torch.nn.functional import elu

from mdabench import Matrix
from mdabench.neural import Batch, Dropout, Linear, Network, PairNetwork, PlainModel
from mdabench_plugins.models.common.graph_layers import GraphAttention

WIDTH, HEADS, SHARED_PARTNERS = 256, 2, 3


@dataclass(kw_only=True)
class DtiGat(PlainModel):
    dropout: float
    validate_every = 5

    def network(self, batch: Batch) -> Network:
        return DtiGatNetwork(batch, self.dropout)


def build_partner_graph(links: Matrix, negatives: Matrix) -> Matrix:
    """Return the links, self-loops, and same-side edges between nodes with over `SHARED_PARTNERS` common partners.

    Partners are counted separately in `links` and in `negatives`.
    """
    sides = (links, negatives), (links.T, negatives.T)
    conflicts = [positive @ negative.T for positive, negative in sides]
    max_conflict = max(1.0, *(float(conflict.max()) for conflict in conflicts))
    mirnas, diseases = (
        (p @ p.T > SHARED_PARTNERS).astype(float) + (n @ n.T > SHARED_PARTNERS) > conflict / max_conflict
        for (p, n), conflict in zip(sides, conflicts, strict=True)
    )
    graph: Matrix = np.block([[mirnas, links], [links.T, diseases]])
    np.fill_diagonal(graph, 1)
    return graph


def _build_batch_norm() -> nn.Module:
    """Return a batch norm whose running statistics are those of the last batch."""
    return nn.BatchNorm1d(WIDTH, momentum=1)


def _build_norm_layers() -> list[nn.Module]:
    return [_build_batch_norm(), nn.LayerNorm(WIDTH)]


class DtiGatNetwork(PairNetwork):
    def __init__(self, batch: Batch, dropout: float) -> None:
        super().__init__(batch)
        view, self.epoch = self.view, 0
        # Use one negative per link: at higher ratios nearly all nodes would share negatives.
        negatives = self.context.negatives()
        negative_indices = np.random.default_rng(self.context.seed).permutation(negatives.size)[: view.links.size]
        graph = build_partner_graph(view.graph, negatives.select(negative_indices).mask(view.shape).astype(np.float32))
        # An isolated new node's embedding would be out of distribution, so it attends to its side's other nodes.
        graph += block_diag(*(np.outer(side.new, ~side.new) for side in (view.rows, view.columns)))
        self.graph = self.tensor(graph.clip(max=1))
        self.features = [self.tensor(side.integrated) for side in (view.rows, view.columns)]

        self.inputs = nn.ModuleList(
            nn.Sequential(Linear(size, WIDTH), nn.ReLU(), *_build_norm_layers(), Dropout(dropout))
            for size in view.shape
        )
        self.before = nn.Sequential(*_build_norm_layers())
        self.after = nn.Sequential(*_build_norm_layers())
        self.dropout = Dropout(dropout)
        self.attention = nn.ModuleList(
            GraphAttention(self.graph, inputs, WIDTH, heads, dropout)
            for inputs, heads in ((WIDTH, HEADS), (HEADS * WIDTH, 1))
        )
        blocks = (
            nn.Sequential(Dropout(dropout), Linear(WIDTH, WIDTH), nn.ReLU(inplace=True), _build_batch_norm())
            for _ in range(3)
        )
        self.decoder = nn.Sequential(*blocks, Dropout(dropout), Linear(WIDTH, 1), nn.Flatten(0))

    def embed(self) -> tuple[Tensor, Tensor]:
        hidden = self.before(
            torch.cat([layer(features) for layer, features in zip(self.inputs, self.features, strict=True)])
        )
        for layer in self.attention:
            hidden = elu(layer(self.dropout(hidden)))
        mirnas, diseases = self.after(hidden).split(self.view.shape)
        return mirnas, diseases

    def decode(self, rows: Tensor, columns: Tensor) -> Tensor:
        logits: Tensor = self.decoder(rows * columns)
        return logits

    def losses(self) -> Iterator[Tensor]:
        """Resample the negatives of the loss in every epoch. Those of the graph stay fixed."""
        self.epoch += 1
        self.examples = self.labelled(self.context.negatives(self.epoch))
        return super().losses()

    def score_cells(self, cells: Tensor) -> Tensor:
        self._update_norm_statistics()
        return super().score_cells(cells)

    def _update_norm_statistics(self) -> None:
        """Recompute the batch-norm statistics on the training pairs, since the running ones lag behind the weights."""
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d):
                module.train()
        (mirnas, diseases), (rows, columns, _) = self.embed(), self.examples
        self.decode(mirnas[rows], diseases[columns])
        self.train(self.training)
