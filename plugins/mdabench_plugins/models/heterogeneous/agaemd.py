"""AGAEMD (Zhang et al., 2022). It trains to predict a quarter of the links from the rest, and scores with all links."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from mdabench import Pairs, View
from mdabench.neural import Batch, Dropout, Linear, Network, PlainModel, PlainNetwork, product
from mdabench_plugins.models.common.algebra import remove_diagonal
from mdabench_plugins.models.common.sparse_graph import SparseGraph, SparseMatrix
from mdabench_plugins.models.heterogeneous.link_attention import LinkAttention, LinkGraph
from mdabench_plugins.models.heterogeneous.new_nodes import NewNodeImputer

LAYERS, SUPERVISED_FRACTION = 4, 0.25


@dataclass(kw_only=True)
class Agaemd(PlainModel):
    width: int
    dropout: float
    loss_patience: int

    def network(self, batch: Batch) -> Network:
        return AgaemdNetwork(self, batch)


class GraphInputs:
    """A view's link graph, and its features [[FS, A], [A', SS]] with a zero diagonal."""

    def __init__(self, view: View, device: torch.device) -> None:
        blocks = np.block([[view.rows.primary, view.graph], [view.graph.T, view.columns.primary]])
        self.features = torch.from_numpy(remove_diagonal(blocks)).to(device)
        self.graph = LinkGraph(view.graph, device)

    def select_linked_features(self) -> Tensor:
        return self.features[self.graph.nodes]


def sample_supervised_pairs(pairs: Pairs, rng: np.random.Generator) -> Pairs:
    return pairs.select(rng.permutation(pairs.size)[: math.ceil(SUPERVISED_FRACTION * pairs.size)])


class AgaemdNetwork(PlainNetwork):
    def __init__(self, model: Agaemd, batch: Batch) -> None:
        super().__init__(batch)
        view, rng = self.view, np.random.default_rng(self.context.seed)
        links, negatives = (sample_supervised_pairs(pairs, rng) for pairs in (view.links, self.context.negatives()))
        examples = links.mask(view.shape) | negatives.mask(view.shape)
        self.examples, self.targets = SparseGraph(self.tensor(examples)), self.tensor(view.labels[examples])
        self.training_inputs = GraphInputs(view.hide(links), self.device)
        self.scoring_inputs = GraphInputs(view, self.device)
        # After dropout the features are sparse enough for a sparse product to be faster.
        self.training_features = SparseMatrix(self.training_inputs.select_linked_features())
        self.imputer = NewNodeImputer(view, self.device)

        sizes = [sum(view.shape)] + [model.width] * (LAYERS - 1)
        self.layers = nn.ModuleList(LinkAttention(size, model.width, model.dropout) for size in sizes)
        self.skip, self.dropout = Linear(sum(view.shape), model.width), Dropout(model.dropout)
        nn.init.xavier_uniform_(self.skip.weight)
        self.loss_patience, self.lowest_loss, self.lowest_loss_epoch, self.epoch = model.loss_patience, math.inf, 0, 0

    def embed(self) -> tuple[Tensor, Tensor]:
        """Concatenate the projected features and every layer's output. The outputs are 0 for a node without links."""
        inputs = self.training_inputs if self.training else self.scoring_inputs
        features = self.training_features if self.training else inputs.select_linked_features()
        outputs: list[Tensor] = []
        for layer in self.layers:
            outputs.append(layer(outputs[-1] if outputs else features, inputs.graph))
        attended = inputs.features.new_zeros(len(inputs.features), LAYERS * self.skip.out_features)
        attended.index_copy_(0, inputs.graph.nodes, torch.cat(outputs, dim=1))
        if self.training:
            vectors = self.dropout(torch.cat([self.skip(inputs.features), attended], dim=1))
        else:
            vectors = torch.cat(
                [self.skip(self._impute_features(inputs.features)), self.imputer.impute(attended)], dim=1
            )
        mirnas, diseases = vectors.split(self.view.shape)
        return mirnas, diseases

    def _impute_features(self, features: Tensor) -> Tensor:
        """Impute a new node's link features with its side's mean, and likewise its similarities if all are zero."""
        is_row = torch.arange(len(features), device=self.device) < len(self.view.rows)
        has_similarities = (is_row[:, None] == is_row) & features.any(dim=1, keepdim=True)
        return torch.where(has_similarities, features, self.imputer.impute(features))

    def forward(self) -> Tensor:
        mirnas, diseases = self.embed()
        return product(mirnas, diseases.T)[None]

    def losses(self) -> Iterator[Tensor]:
        """Yield no step once the training loss has not improved for more than `loss_patience` epochs."""
        if self.epoch - self.lowest_loss_epoch > self.loss_patience:
            return
        logits = _DotProducts.apply(self.examples, *self.embed())
        loss = binary_cross_entropy_with_logits(logits, self.targets)
        self.epoch += 1
        if loss.item() < self.lowest_loss:
            self.lowest_loss, self.lowest_loss_epoch = loss.item(), self.epoch
        yield loss

    def diagnostics(self) -> Mapping[str, Tensor | str]:
        return {"epochs": torch.tensor([self.epoch])}


class _DotProducts(torch.autograd.Function):
    """Dot products of the row and column vectors at the given pairs only."""

    @staticmethod
    def forward(ctx: Any, pairs: SparseGraph, rows: Tensor, columns: Tensor) -> Tensor:
        ctx.pairs = pairs
        ctx.save_for_backward(rows, columns)
        return pairs.compute_dot_products(rows, columns)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        rows, columns = ctx.saved_tensors
        return None, ctx.pairs.sum_to_targets(gradient, columns), ctx.pairs.sum_to_sources(gradient, rows)
