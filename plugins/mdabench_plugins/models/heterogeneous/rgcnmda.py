"""RGCNMDA, following its code of April 2026 and the settings saved with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from mdabench.neural import Batch, Dropout, Linear, Network, PairNetwork, PlainModel, dropout_mask, linear
from mdabench_plugins.models.common.algebra import build_bipartite_adjacency, normalize_rows
from mdabench_plugins.models.common.sparse_graph import SparseMatrix
from mdabench_plugins.models.heterogeneous.latent_factors import COMPONENTS, FACTORS, build_node_features
from mdabench_plugins.models.heterogeneous.new_nodes import NewNodeImputer
from mdabench_plugins.models.heterogeneous.pair_sums import PairSums

EMBEDDING_WIDTH = 44
_PAIRS_PER_CHUNK = 1024  # keeps the decoder's arrays in the CPU cache


@dataclass(kw_only=True)
class Rgcnmda(PlainModel):
    width: int
    dropout: float
    iterations: int

    def network(self, batch: Batch) -> Network:
        return RgcnmdaNetwork(self, batch)


class RelationalConv(nn.Module):
    """PyTorch Geometric's RGCNConv for two relations, one into the miRNAs and one into the diseases."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.root = Linear(inputs, outputs)
        self.to_mirnas, self.to_diseases = (Linear(inputs, outputs, bias=False) for _ in range(2))
        for layer in (self.root, self.to_mirnas, self.to_diseases):
            nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(self.root.bias)

    def forward(self, x: Tensor, mirna_messages: Tensor, disease_messages: Tensor) -> Tensor:
        output: Tensor = self.root(x) + torch.cat([self.to_mirnas(mirna_messages), self.to_diseases(disease_messages)])
        return output


class RgcnmdaNetwork(PairNetwork):
    def __init__(self, model: Rgcnmda, batch: Batch) -> None:
        super().__init__(batch)
        view, inputs = self.view, COMPONENTS + FACTORS
        self.features = build_node_features(view, model.iterations, self.context.seed, self.device)
        self.neighbor_means = SparseMatrix(self.tensor(normalize_rows(build_bipartite_adjacency(view.graph))))
        self.imputer = NewNodeImputer(view, self.device)
        self.example_chunks = self._split_into_chunks(*self.examples[:2])

        sizes = [inputs, model.width, model.width, model.width, EMBEDDING_WIDTH]
        self.layers = nn.ModuleList(map(RelationalConv, sizes, sizes[1:]))
        self.residual, self.dropout = Linear(inputs, EMBEDDING_WIDTH), model.dropout
        self.factor_branch = nn.Sequential(
            Linear(FACTORS, EMBEDDING_WIDTH),
            nn.ReLU(),
            Dropout(model.dropout),
            Linear(EMBEDDING_WIDTH, EMBEDDING_WIDTH),
        )
        self.gate = nn.Sequential(
            Linear(2 * EMBEDDING_WIDTH, EMBEDDING_WIDTH // 2),
            nn.ReLU(),
            Linear(EMBEDDING_WIDTH // 2, 2),
            nn.Softmax(dim=1),
        )
        self.norm = nn.LayerNorm(EMBEDDING_WIDTH)
        hidden = max(model.width, EMBEDDING_WIDTH)
        self.first, self.second = Linear(4 * EMBEDDING_WIDTH, hidden), Linear(hidden, hidden // 2)
        self.last = Linear(hidden // 2, 1)

    def embed(self) -> tuple[Tensor, Tensor]:
        hidden = self.features
        for depth, layer in enumerate(self.layers):
            if depth:
                hidden = self._apply_relu_dropout(hidden)
            hidden = layer(hidden, *self.neighbor_means.multiply(hidden).split(self.view.shape))
        graph_embedding = hidden + self.residual(self.features)
        factor_embedding = self.factor_branch(self.features[:, COMPONENTS:])
        gate = self.gate(torch.cat([graph_embedding, factor_embedding], dim=1))
        mixed = self.norm(gate[:, :1] * graph_embedding + gate[:, 1:] * factor_embedding)
        mirnas, diseases = (mixed if self.training else self.imputer.impute(mixed)).split(self.view.shape)
        return mirnas, diseases

    def losses(self) -> Iterator[Tensor]:
        yield binary_cross_entropy_with_logits(self._compute_logits(self.example_chunks), self.examples[2])

    def score_cells(self, cells: Tensor) -> Tensor:
        width = self.view.shape[1]
        return self._compute_logits(self._split_into_chunks(cells // width, cells % width))

    def _split_into_chunks(self, rows: Tensor, columns: Tensor) -> list[PairSums]:
        endpoints = torch.stack([rows, columns + len(self.view.rows)], dim=1)
        return [PairSums(chunk, sum(self.view.shape)) for chunk in endpoints.split(_PAIRS_PER_CHUNK)]

    def _compute_logits(self, chunks: list[PairSums]) -> Tensor:
        """Decode [u, v, |u - v|, u v]. The first layer's terms in u and in v are computed once per node."""
        mirnas, diseases = self.embed()
        mirna_weight, disease_weight, interaction_weight = self.first.weight.split(
            [EMBEDDING_WIDTH, EMBEDDING_WIDTH, 2 * EMBEDDING_WIDTH], dim=1
        )
        node_terms = torch.cat([linear(mirnas, mirna_weight, self.first.bias), linear(diseases, disease_weight)])
        nodes, interaction_weight, logits = torch.cat([mirnas, diseases]), interaction_weight.contiguous(), []
        for pairs in chunks:
            u, v = nodes.index_select(0, pairs.endpoints.T.flatten()).chunk(2)
            hidden = self._apply_relu_dropout(
                linear(torch.cat([(u - v).abs(), u * v], dim=1), interaction_weight).add_(pairs(node_terms))
            )
            logits.append(self.last(self._apply_relu_dropout(self.second(hidden))))
        return torch.cat(logits).flatten().float()

    def _apply_relu_dropout(self, x: Tensor) -> Tensor:
        activated: Tensor = _ReluDropout.apply(x, self.dropout if self.training else 0)
        return activated


class _ReluDropout(torch.autograd.Function):
    """Fused in-place ReLU and dropout. The output is 0 wherever the gradient is, so no mask is stored."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float) -> Tensor:
        if rate:
            x.mul_(dropout_mask(x.shape, rate, x.device))
        ctx.mark_dirty(x)
        ctx.save_for_backward(x.relu_())
        ctx.keep_probability = 1 - rate
        return x

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return torch.ops.aten.threshold_backward(gradient, *ctx.saved_tensors, 0).mul_(1 / ctx.keep_probability), None
