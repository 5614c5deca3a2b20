"""Weighted sums over a graph's edges, without materializing per-edge messages."""

import warnings
from copy import copy
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from mdabench.neural import dropout_mask


class SparseGraph:
    """The edges of an adjacency matrix whose row i holds the edges into node i, in `matrix.nonzero()` order."""

    def __init__(self, matrix: Tensor, copies: int = 1) -> None:
        """Replicate the graph `copies` times, e.g. per attention head. Node i of copy c has index `i * copies + c`."""
        self.shape = (matrix.shape[0] * copies, matrix.shape[1] * copies)
        copy_indices = torch.arange(copies, device=matrix.device)[:, None]
        endpoints = (matrix.nonzero()[:, None] * copies + copy_indices).flatten(0, 1)
        self.targets, self.sources = endpoints[endpoints[:, 0].argsort(stable=True)].T.contiguous()
        self._by_source = self.sources.argsort(stable=True)
        self._targets_by_source = self.targets[self._by_source]
        self._target_offsets = _compute_offsets(self.targets, self.shape[0])
        self._source_offsets = _compute_offsets(self.sources, self.shape[1])

    def sum(self, weights: Tensor, features: Tensor) -> Tensor:
        """Return each node's sum of its sources' `features`, with one of `weights` per edge. Differentiable."""
        summed: Tensor = _WeightedSum.apply(weights.float(), features.float().contiguous(), self)
        return summed

    def apply_softmax(self, energies: Tensor) -> Tensor:
        """Apply a softmax to `energies` over the incoming edges of each node."""
        maxima = torch.segment_reduce(energies.detach(), "max", offsets=self._target_offsets, unsafe=True)
        weights = (energies - maxima.index_select(0, self.targets)).exp()
        totals = weights.new_zeros(self.shape[0]).index_add(0, self.targets, weights)
        return weights / totals.index_select(0, self.targets)

    def drop_edges(self, rate: float) -> tuple[Self, Tensor]:
        """Drop each edge with probability `rate`, without re-sorting.

        Return the subgraph and its edges' original indices.
        """
        if not rate:
            return self, torch.arange(len(self.sources), device=self.sources.device)
        keep_mask = dropout_mask(self.sources.shape, rate, self.sources.device).bool()
        edge_indices = _find_nonzero(keep_mask)
        indices_by_source = _find_nonzero(keep_mask.index_select(0, self._by_source))
        subgraph = copy(self)
        subgraph.targets = self.targets.index_select(0, edge_indices)
        subgraph.sources = self.sources.index_select(0, edge_indices)
        subgraph._by_source = (
            keep_mask.cumsum(0).index_select(0, self._by_source.index_select(0, indices_by_source)).sub_(1)
        )
        subgraph._targets_by_source = self._targets_by_source.index_select(0, indices_by_source)
        subgraph._target_offsets = torch.searchsorted(edge_indices, self._target_offsets)
        subgraph._source_offsets = torch.searchsorted(indices_by_source, self._source_offsets)
        return subgraph, edge_indices

    def sum_to_targets(self, weights: Tensor, features: Tensor) -> Tensor:
        return _sum_segments(self.sources, self._target_offsets, weights, features)

    def sum_to_sources(self, weights: Tensor, features: Tensor) -> Tensor:
        return _sum_segments(
            self._targets_by_source, self._source_offsets, weights.index_select(0, self._by_source), features
        )

    def compute_dot_products(self, target_features: Tensor, source_features: Tensor) -> Tensor:
        """Return the dot product of each edge's target and source features."""
        with warnings.catch_warnings(action="ignore"):  # torch warns that CSR support is in beta
            zeros = target_features.new_zeros(len(self.sources))
            pattern = torch.sparse_csr_tensor(self._target_offsets, self.sources, zeros, self.shape)
            products: Tensor = torch.sparse.sampled_addmm(pattern, target_features, source_features.T).values()
        return products


class SparseMatrix:
    """A constant sparse matrix."""

    def __init__(self, matrix: Tensor) -> None:
        self.graph = SparseGraph(matrix)
        self.values = matrix[self.graph.targets, self.graph.sources]

    def multiply(self, features: Tensor, dropout: float = 0) -> Tensor:
        """Return `matrix @ features`. Entries removed by `dropout` are skipped."""
        if not dropout:
            return self.graph.sum(self.values, features)
        graph, edge_indices = self.graph.drop_edges(dropout)
        return graph.sum(self.values.index_select(0, edge_indices) / (1 - dropout), features)


def _find_nonzero(mask: Tensor) -> Tensor:
    """Return the indices where `mask` is true. On the CPU, NumPy is several times faster than torch."""
    return torch.from_numpy(np.flatnonzero(mask.numpy())) if mask.is_cpu else mask.nonzero().flatten()


def _compute_offsets(nodes: Tensor, count: int) -> Tensor:
    return torch.cat([nodes.new_zeros(1), nodes.bincount(minlength=count).cumsum(0)])


def _sum_segments(indices: Tensor, offsets: Tensor, weights: Tensor, features: Tensor) -> Tensor:
    # Detach the inputs, or embedding_bag prepares its own slow backward pass.
    features, weights = features.detach(), weights.detach()
    return embedding_bag(indices, features, offsets, mode="sum", per_sample_weights=weights, include_last_offset=True)


class _WeightedSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, features: Tensor, graph: SparseGraph) -> Tensor:
        ctx.save_for_backward(weights, features)
        ctx.graph = graph
        return graph.sum_to_targets(weights, features)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        (weights, features), gradient = ctx.saved_tensors, gradient.contiguous()
        return (
            ctx.graph.compute_dot_products(gradient, features) if ctx.needs_input_grad[0] else None,
            ctx.graph.sum_to_sources(weights, gradient) if ctx.needs_input_grad[1] else None,
            None,
        )
