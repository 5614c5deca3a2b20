"""Sums of the two endpoint vectors of each pair, in one pass forward and one backward. Indexing needs several."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class PairSums:
    """Sums over a fixed list of pairs. `endpoints` holds their node indices, with shape (pairs, 2)."""

    def __init__(self, endpoints: Tensor, node_count: int) -> None:
        self.endpoints = endpoints.contiguous()
        sorted_nodes, positions = self.endpoints.flatten().sort(stable=True)
        self._pairs_by_node = positions // 2
        self._offsets = torch.searchsorted(sorted_nodes, torch.arange(node_count + 1, device=endpoints.device))

    def __call__(self, node_vectors: Tensor) -> Tensor:
        """The differentiable version of `to_pairs`."""
        sums: Tensor = _Sums.apply(self, node_vectors.float())
        return sums

    def to_pairs(self, node_vectors: Tensor) -> Tensor:
        return embedding_bag(self.endpoints, node_vectors.detach().contiguous(), mode="sum")

    def to_nodes(self, pair_vectors: Tensor, weights: Tensor | None = None) -> Tensor:
        """Return each node's sum of `pair_vectors` over its pairs, with one of `weights` per pair."""
        return embedding_bag(
            self._pairs_by_node,
            pair_vectors.contiguous(),
            self._offsets,
            mode="sum",
            per_sample_weights=None if weights is None else weights.index_select(0, self._pairs_by_node),
            include_last_offset=True,
        )


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, sums: PairSums, node_vectors: Tensor) -> Tensor:
        ctx.sum_by_node = sums
        return sums.to_pairs(node_vectors)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.sum_by_node.to_nodes(gradient)
