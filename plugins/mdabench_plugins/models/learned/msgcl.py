"""MSGCL (Ruan et al., 2023): contrastive graph structure learning, then a GCN predictor on the learned graph."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import elu, normalize

from mdabench import Context, Matrix, Prediction, View, to_numpy
from mdabench.neural import Batch, Linear, Network, PlainModel, PlainNetwork, Training, dropout, linear, product
from mdabench_plugins.models.common.algebra import (
    build_bipartite_adjacency,
    build_neighbor_mask,
    compute_cosine_similarity,
    normalize_symmetrically,
)
from mdabench_plugins.models.common.sparse_graph import SparseMatrix

Propagation = Callable[[Tensor], Tensor]
FIRST_CHECKPOINT, TEMPERATURE = 125, 0.2
ANCHOR_MASKING, LEARNED_MASKING = 0.7, 0.5


@dataclass
class Msgcl:
    graph_epochs: int
    early_stopping: bool
    k: int
    epochs: int
    lr: float

    def fit(self, view: View, context: Context) -> Prediction:
        with torch.random.fork_rng():
            graph_epochs = self._choose_graph_epochs(context) if self.early_stopping else self.graph_epochs
            *_, (_, graph) = self._iter_checkpoints(view, context, graph_epochs)
            return Prediction(self._predict(graph, view, context), {"epochs": graph_epochs})

    def _choose_graph_epochs(self, context: Context) -> int:
        """Select the epoch count on the inner split.

        Each evaluation trains a predictor, so checkpoints are a factor 2 apart.
        """
        validation, best_epochs, best_auroc = context.validation, 0, -1.0
        for epochs, graph in self._iter_checkpoints(validation.view, context.on(validation.view), self.graph_epochs):
            if (
                auroc := validation.auroc(self._predict(graph, validation.view, context.on(validation.view)))
            ) <= best_auroc:
                break
            best_epochs, best_auroc = epochs, auroc
        return best_epochs

    def _iter_checkpoints(self, view: View, context: Context, epochs: int) -> Iterator[tuple[int, Tensor]]:
        training = Training(GraphLearning(k=self.k, epochs=epochs, lr=0.01), Batch([view], [context]))
        checkpoint = FIRST_CHECKPOINT
        assert isinstance(training.network, GraphLearner)
        for epoch in training:
            if epoch in (checkpoint, epochs):
                checkpoint *= 2
                yield epoch, training.network.compute_learned_graph().detach()

    def _predict(self, graph: Tensor, view: View, context: Context) -> Tensor:
        scores: Tensor = (
            _PredictorModel(graph=graph, epochs=self.epochs, lr=self.lr, weight_decay=5e-4).fit(view, context).scores
        )
        return scores


@dataclass(kw_only=True)
class GraphLearning(PlainModel):
    k: int

    def network(self, batch: Batch) -> Network:
        return GraphLearner(batch, self.k)


@dataclass(kw_only=True)
class _PredictorModel(PlainModel):
    graph: Tensor

    def network(self, batch: Batch) -> Network:
        return Predictor(batch, self.graph)


def _build_feature_blocks(view: View) -> list[Matrix]:
    """Return the two non-zero blocks of X = [blockdiag(FS, SS), blockdiag(GIPm, GIPd)]."""
    return [np.hstack([side.primary, side.gip]) for side in (view.rows, view.columns)]


class TwoLayerGcn(nn.Module):
    """G (drop(ReLU(G (X W1 + b1))) W2 + b2), where `propagate` multiplies by G."""

    def __init__(self, blocks: list[Tensor], hidden: int, outputs: int) -> None:
        super().__init__()
        # one row per feature, for a fast index_select
        self.blocks = [block.T.contiguous() for block in blocks]
        self.first, self.second = Linear(sum(map(len, self.blocks)), hidden), Linear(hidden, outputs)
        self.first.weight.data = self.first.weight.data.T.contiguous()

    def forward(self, propagate: Propagation, masking: float = 0) -> Tensor:
        return propagate(self.second(self.compute_hidden(propagate, masking)))

    def compute_factors(self, propagate: Propagation) -> tuple[Tensor, Tensor]:
        """Return U and V such that the output is U V'. Their width is that of the hidden layer plus one."""
        hidden = self.compute_hidden(propagate)
        with_ones = torch.cat([hidden, torch.ones_like(hidden[:, :1])], dim=1)
        return propagate(with_ones), torch.cat([self.second.weight, self.second.bias[:, None]], dim=1)

    def compute_hidden(self, propagate: Propagation, masking: float = 0) -> Tensor:
        parts = []
        for block, weight in zip(self.blocks, self.first.weight.split([*map(len, self.blocks)]), strict=True):
            if masking:  # dropping masked features is cheaper than multiplying by zeros
                feature_indices = (torch.rand(len(block), device=block.device) >= masking).nonzero()[:, 0]
                block, weight = block.index_select(0, feature_indices), weight.index_select(0, feature_indices)
            parts.append(linear(block.T, weight.T, self.first.bias))
        return dropout(propagate(torch.cat(parts)).relu_(), 0.5, self.training)


class GraphLearner(PlainNetwork):
    def __init__(self, batch: Batch, k: int) -> None:
        super().__init__(batch)
        blocks = _build_feature_blocks(self.view)
        similarity = to_numpy(torch.block_diag(*(self.tensor(compute_cosine_similarity(block)) for block in blocks)))
        self.edge_logits = nn.Parameter(
            6 * (self.tensor(build_neighbor_mask(similarity, k) | np.eye(len(similarity), dtype=bool)) - 1)
        )
        self.anchor = SparseMatrix(self.tensor(normalize_symmetrically(build_bipartite_adjacency(self.view.graph))))
        self.encoder = TwoLayerGcn([self.tensor(block) for block in blocks], 512, 256)
        self.head = nn.Sequential(Linear(256, 256), nn.ReLU(inplace=True), Linear(256, 256))

    def compute_learned_graph(self) -> Tensor:
        weights = elu(self.edge_logits) + 1
        weights = weights + weights.T
        scale = (weights.sum(dim=1) + 1e-10).rsqrt()
        return scale[:, None] * weights * scale

    def losses(self) -> Iterator[Tensor]:
        anchor = self.encoder(partial(self.anchor.graph.sum, dropout(self.anchor.values, 0.5)), ANCHOR_MASKING)
        learned = self.encoder(partial(product, dropout(self.compute_learned_graph(), 0.5)), LEARNED_MASKING)
        yield compute_contrastive_loss(self.head(anchor), self.head(learned))


def compute_contrastive_loss(anchor: Tensor, learned: Tensor) -> Tensor:
    """Return the symmetric contrastive loss in which a node's two embeddings are the positive pair."""
    exp_similarity = product(normalize(anchor) / TEMPERATURE, normalize(learned).T).float().exp()
    positive = exp_similarity.diagonal()
    column_terms, row_terms = ((exp_similarity.sum(dim=dim) - positive).log() for dim in (0, 1))
    return (column_terms / 2 + row_terms / 2 - positive.log()).mean()


class Predictor(PlainNetwork):
    def __init__(self, batch: Batch, graph: Tensor) -> None:
        super().__init__(batch)
        self.graph, self.target = graph, SparseMatrix(self.tensor(build_bipartite_adjacency(self.view.labels)))
        self.observed_mask = self.tensor(~np.concatenate([self.view.rows.new, self.view.columns.new]))[:, None]
        self.gcn = TwoLayerGcn([self.tensor(block) for block in _build_feature_blocks(self.view)], 32, len(graph))

    def forward(self) -> Tensor:
        (left, right), m = self.gcn.compute_factors(partial(product, self.graph)), self.view.shape[0]
        return (product(left[:m], right[m:].T) + product(right[:m], left[m:].T))[None] / 2

    def losses(self) -> Iterator[Tensor]:
        """Yield the mean squared error of U V' with new nodes masked out, without materializing U V'."""
        factors = self.gcn.compute_factors(partial(product, dropout(self.graph, 0.25)))
        left, right = (factor.float() * self.observed_mask for factor in factors)
        squared_norm, link_sum = ((left.T @ left) * (right.T @ right)).sum(), (left * self.target.multiply(right)).sum()
        yield (squared_norm - 2 * link_sum + len(self.target.values)) / len(left) ** 2
