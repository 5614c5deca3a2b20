"""GATv2 attention over the links. Both endpoints share one projection, so a link's two edges have the same energy."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import elu_, leaky_relu_

from mdabench import Matrix
from mdabench.neural import dropout, linear
from mdabench_plugins.models.common.algebra import build_bipartite_adjacency
from mdabench_plugins.models.common.sparse_graph import SparseGraph, SparseMatrix
from mdabench_plugins.models.heterogeneous.pair_sums import PairSums

HEADS, SLOPE = 6, 0.2


class LinkGraph:
    """The subgraph of the nodes with at least one link, reindexed. Other nodes exchange no messages."""

    def __init__(self, graph: Matrix, device: torch.device) -> None:
        matrix = build_bipartite_adjacency(graph) > 0
        nodes = np.flatnonzero(matrix.any(axis=1))
        self.nodes = torch.tensor(nodes, device=device)
        self.edges = SparseGraph(torch.tensor(matrix[np.ix_(nodes, nodes)], device=device), HEADS)
        targets, sources = self.edges.targets // HEADS, self.edges.sources // HEADS
        keys = targets.minimum(sources) * len(nodes) + targets.maximum(sources)
        links, link_indices = keys.unique(return_inverse=True)
        self.links = PairSums(torch.stack([links // len(nodes), links % len(nodes)], dim=1), len(nodes))
        self.energy_indices = self.edges.targets % HEADS * len(links) + link_indices


class LinkAttention(nn.Module):
    def __init__(self, inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout, bound = dropout, 1 / math.sqrt(inputs)
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, HEADS * width)))
        self.bias = nn.Parameter(torch.empty(HEADS * width).uniform_(-bound, bound))
        self.attention = nn.Parameter(nn.init.xavier_uniform_(torch.empty(HEADS, width)))

    def forward(self, x: Tensor | SparseMatrix, graph: LinkGraph) -> Tensor:
        """Return the mean over the heads for each node of `graph`."""
        rate = self.dropout if self.training else 0
        if isinstance(x, SparseMatrix):
            projected = x.multiply(self.weight, rate).add_(self.bias)
        else:
            projected = linear(dropout(x, rate), self.weight.T, self.bias).float()
        heads = projected.unflatten(1, self.attention.shape)
        output: Tensor = _FusedAttention.apply(graph, heads, self.attention, rate)
        return output


class _FusedAttention(torch.autograd.Function):
    """The attention step after the projection. It is memory-bound, so it is fused to allocate few arrays.

    A link's energy is a . leaky_relu(x[i] + x[j]). The backward pass recomputes these sums instead of storing them.
    """

    @staticmethod
    def forward(ctx: Any, graph: LinkGraph, heads: Tensor, attention: Tensor, rate: float) -> Tensor:
        heads_and_vectors = zip(heads.unbind(1), attention, strict=True)
        energies = torch.cat([leaky_relu_(graph.links.to_pairs(x), SLOPE) @ a for x, a in heads_and_vectors]).float()
        coefficients = graph.edges.apply_softmax(energies.index_select(0, graph.energy_indices))
        subgraph, edge_indices = graph.edges.drop_edges(rate)
        weights = coefficients.index_select(0, edge_indices) / (1 - rate)
        outputs = elu_(subgraph.sum_to_targets(weights, heads.flatten(0, 1))).view_as(heads)
        mean = outputs.sum(dim=1) / HEADS
        ctx.graph, ctx.subgraph, ctx.edge_indices = graph, subgraph, edge_indices
        ctx.save_for_backward(heads, attention, coefficients, weights, outputs)
        return mean

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor, None]:
        (heads, attention, coefficients, weights, outputs), graph = ctx.saved_tensors, ctx.graph
        edges, links, subgraph = graph.edges, graph.links, ctx.subgraph
        # The derivative of ELU is 1 for positive inputs, and its output plus 1 otherwise.
        sum_gradient = outputs.clamp_(max=0).add_(1).mul_(gradient[:, None] / HEADS).flatten(0, 1)
        head_gradient = subgraph.sum_to_sources(weights, sum_gradient).view_as(heads)
        attention_gradient = torch.empty_like(attention)

        weighted_gradient = subgraph.compute_dot_products(sum_gradient, heads.flatten(0, 1)) * weights
        totals = weighted_gradient.new_zeros(len(sum_gradient)).index_add_(0, subgraph.targets, weighted_gradient)
        edge_gradient = -coefficients * totals.index_select(0, edges.targets)
        edge_gradient.index_add_(0, ctx.edge_indices, weighted_gradient)
        energy_gradient = weighted_gradient.new_zeros(HEADS * len(links.endpoints))
        energy_gradient.index_add_(0, graph.energy_indices, edge_gradient)
        for head, link_gradient in enumerate(energy_gradient.view(HEADS, len(links.endpoints))):
            x = heads[:, head].contiguous()
            # leaky_relu(z) = z * slope(z), so one sum over each node's links gives both gradients.
            summed = links.to_nodes(links.to_pairs(x).gt_(0).clamp_(min=SLOPE), link_gradient)
            head_gradient[:, head].addcmul_(summed, attention[head])
            torch.sum(summed.mul_(x), dim=0, out=attention_gradient[head])
        return None, head_gradient, attention_gradient, None
