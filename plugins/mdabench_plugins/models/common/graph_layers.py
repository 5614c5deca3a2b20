"""PyTorch Geometric's GCN and GAT layers for a fixed graph whose adjacency matrix includes the self-loops."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from mdabench.neural import dropout, linear
from mdabench_plugins.models.common.sparse_graph import SparseGraph, SparseMatrix


def normalize_gcn_adjacency(weights: Tensor) -> Tensor:
    """Return GCNConv's D^-1/2 S D^-1/2, adding missing self-loops. Row i holds the edges into node i."""
    incoming = weights.mT.clone(memory_format=torch.contiguous_format)
    loops = incoming.diagonal(dim1=1, dim2=2)
    loops += loops == 0
    scale = incoming.sum(dim=2).rsqrt().nan_to_num(0, 0)
    return incoming.mul_(scale[:, :, None]).mul_(scale[:, None, :])


class BlockLinear(nn.Module):
    """A linear layer without a bias, whose input is a block-diagonal matrix given as its blocks."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(outputs, inputs)))

    def forward(self, blocks: Sequence[Tensor]) -> Tensor:
        if len(blocks) == 1:
            return linear(blocks[0], self.weight)
        weights = self.weight.split([block.shape[1] for block in blocks], dim=1)
        return torch.cat([linear(block, weight) for block, weight in zip(blocks, weights, strict=True)])


class GraphConvolution(nn.Module):
    """Equivalent to GCNConv."""

    def __init__(self, graph: Tensor, inputs: int, outputs: int) -> None:
        super().__init__()
        scale = graph.sum(dim=1).rsqrt()
        self.graph = SparseMatrix(scale[:, None] * graph * scale)
        self.lin, self.bias = BlockLinear(inputs, outputs), nn.Parameter(torch.zeros(outputs))

    def forward(self, *blocks: Tensor) -> Tensor:
        return self.graph.multiply(self.lin(blocks)) + self.bias


class GraphAttention(nn.Module):
    """Equivalent to GATConv with concatenated heads."""

    def __init__(self, graph: Tensor, inputs: int, outputs: int, heads: int = 1, dropout: float = 0) -> None:
        super().__init__()
        self.graph, self.dropout = SparseGraph(graph, heads), dropout
        self.lin, self.bias = BlockLinear(inputs, heads * outputs), nn.Parameter(torch.zeros(heads * outputs))
        self.att_src, self.att_dst = (nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, outputs))) for _ in "sd")

    def forward(self, *blocks: Tensor) -> Tensor:
        features, graph = self.lin(blocks).float().unflatten(1, self.att_src.shape), self.graph
        source_terms, target_terms = (
            (features * vector).sum(dim=2).flatten() for vector in (self.att_src, self.att_dst)
        )
        energies = leaky_relu(
            source_terms.index_select(0, graph.sources) + target_terms.index_select(0, graph.targets), 0.2
        )
        attention = dropout(graph.apply_softmax(energies), self.dropout, self.training)
        return graph.sum(attention, features.flatten(0, 1)).view(len(features), -1) + self.bias
