"""NIMCGCN (Li et al., 2020): a GCN and a projection for each side, multiplied to complete the matrix."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from mdabench.neural import Batch, FoldLinear, Network, NeuralModel, PairSet, product
from mdabench_plugins.models.common.graph_layers import normalize_gcn_adjacency
from mdabench_plugins.models.dense_gcn import FoldGCNConv

GCN_WIDTH, EMBEDDING_WIDTH = 256, 64


@dataclass(kw_only=True)
class Nimcgcn(NeuralModel):
    alpha: float
    gcn_layers: int
    projection_layers: int
    linear_projection: bool
    pairs_per_step: int
    fit_new_nodes: bool

    def network(self, batch: Batch) -> Network:
        return BalancedCompletion(self, batch) if self.pairs_per_step else FullCompletion(self, batch)


class Encoder(nn.Module):
    """Embeds the nodes of one similarity graph."""

    graph: Tensor
    features: Tensor

    def __init__(self, model: Nimcgcn, batch: Batch, similarity: Tensor) -> None:
        super().__init__()
        nodes = similarity.shape[1]
        if model.gcn_layers:
            self.register_buffer("graph", normalize_gcn_adjacency(similarity))
            # The random features are fixed, so the first layer's propagation is done once, here.
            self.register_buffer("features", product(self.graph, batch.normal(nodes, GCN_WIDTH)))
        else:
            self.register_buffer("features", similarity)
        self.convolutions = nn.ModuleList(FoldGCNConv(batch, GCN_WIDTH, GCN_WIDTH) for _ in range(model.gcn_layers))

        widths = [min(GCN_WIDTH, EMBEDDING_WIDTH << depth) for depth in reversed(range(model.projection_layers))]
        self.projection = nn.Sequential()
        for inputs, outputs in pairwise([self.features.shape[2], *widths]):
            self.projection.append(FoldLinear(batch, inputs, outputs))
            self.projection.append(nn.Identity() if model.linear_projection else nn.ReLU(inplace=True))

    def forward(self) -> Tensor:
        hidden = self.features
        for depth, convolution in enumerate(self.convolutions):
            hidden = convolution(hidden, self.graph if depth else None).relu_()
        embeddings: Tensor = self.projection(hidden)
        return embeddings


class Completion(Network):
    allows_tf32 = True

    def __init__(self, model: Nimcgcn, batch: Batch) -> None:
        super().__init__(batch)
        self.alpha = model.alpha
        self.mirnas = Encoder(model, batch, batch.stack(lambda view: view.rows.integrated))
        self.diseases = Encoder(model, batch, batch.stack(lambda view: view.columns.integrated))
        self.positives = batch.positives()

    def forward(self) -> Tensor:
        return product(self.mirnas(), self.diseases().mT)


class FullCompletion(Completion):
    replayable = True
    observed: Tensor | None

    def __init__(self, model: Nimcgcn, batch: Batch) -> None:
        super().__init__(model, batch)
        masked = not (model.fit_new_nodes or all(view.observed.all() for view in batch.views))
        self.register_buffer("observed", batch.stack(lambda view: view.observed) if masked else None)

    def loss(self, scores: Tensor) -> Tensor:
        """(1 - alpha) times the squared error over the ones, plus alpha times that over the observed zeros."""
        if self.observed is not None:
            scores = scores * self.observed
        loss: Tensor = _WeightedError.apply(scores.flatten(1), self.positives, self.alpha)
        return loss


class _WeightedError(torch.autograd.Function):
    """Every cell is first counted as a zero, and the few ones are then put right. That is one pass each way."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, ones: PairSet, alpha: float) -> Tensor:
        at_ones, is_one = scores.gather(1, ones.cells), ones.weights > 0
        ctx.alpha = alpha
        ctx.save_for_backward(scores, ones.cells, ((1 - alpha) * (at_ones - 1) - alpha * at_ones) * is_one)
        correction = (1 - alpha) * (at_ones - 1).square() - alpha * at_ones.square()
        loss: Tensor = alpha * torch.linalg.vector_norm(scores, dim=1).square() + (correction * is_one).sum(dim=1)
        return loss

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (scores, cells, corrections), twice = ctx.saved_tensors, 2 * gradient[:, None]
        return (scores * (ctx.alpha * twice)).scatter_add_(1, cells, corrections * twice), None, None


class BalancedCompletion(Completion):
    """The paper's training: each step sees as many sampled negatives as links."""

    def __init__(self, model: Nimcgcn, batch: Batch) -> None:
        super().__init__(model, batch)
        self.negatives, self.pairs_per_step = batch.negatives(), model.pairs_per_step

    def loss(self, scores: Tensor) -> Tensor:
        ones, zeros = self._mini_batch(self.positives, scores), self._mini_batch(self.negatives, scores)
        return ((1 - self.alpha) * (ones - 1).square() + self.alpha * zeros.square()).sum(dim=1)

    def _mini_batch(self, pairs: PairSet, scores: Tensor) -> Tensor:
        draws = torch.stack([torch.randint(1 << 62, (self.pairs_per_step,), generator=g) for g in self.generators])
        return pairs.read(scores).gather(1, draws.to(scores.device) % pairs.counts.clamp(min=1))
