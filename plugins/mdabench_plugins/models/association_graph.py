"""The association relation: a DGL heterograph, or torch's matrix product where DGL cannot run."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mdabench import Pairs
from mdabench.neural import load_dgl

_TO_ROWS, _TO_COLUMNS = ("disease", "involves", "mirna"), ("mirna", "affects", "disease")


def prefers_dense(device: torch.device) -> bool:
    """A GPU multiplies a dense matrix on its tensor cores, which a sparse product cannot use."""
    return device.type != "cpu"


class AssociationGraph(nn.Module):
    """The bipartite graphs of a batch of folds. Features are (folds, nodes, width)."""

    def __init__(self, edges: Sequence[Pairs], shape: tuple[int, int], device: torch.device) -> None:
        super().__init__()
        self._edges, self._shape, self._device = list(edges), shape, device
        self._dgl = load_dgl(device)
        self.backend = f"dgl {self._dgl.__version__}" if self._dgl else "torch"
        self._relations = self._heterograph() if self._dgl else self._build_matrices()

    def keep(self, folds: list[int]) -> None:
        self._edges = [self._edges[fold] for fold in folds]
        self._relations = self._heterograph() if self._dgl else self._build_matrices()

    def to_rows(self, column_features: Tensor) -> Tensor:
        """A x: each miRNA sums the features of its diseases."""
        return _aggregated(column_features, self, 0)

    def to_columns(self, row_features: Tensor) -> Tensor:
        """A' x: each disease sums the features of its miRNAs."""
        return _aggregated(row_features, self, 1)

    def aggregate(self, features: Tensor, side: int) -> Tensor:
        if not self._dgl and prefers_dense(self._device):
            return self._relations[side].to(features.dtype) @ features
        relation, flat = self._relations[side], features.float().contiguous().flatten(0, 1)
        with torch.autocast("cuda" if features.is_cuda else "cpu", enabled=False):
            summed: Tensor = self._dgl.ops.copy_u_sum(relation, flat) if self._dgl else torch.sparse.mm(relation, flat)
        return torch.unflatten(summed, 0, (len(features), -1))

    def _heterograph(self) -> list[Any]:
        nodes = {"mirna": self._shape[0], "disease": self._shape[1]}
        graphs = []
        for edges in self._edges:
            rows, columns = map(torch.tensor, edges)
            graphs.append(self._dgl.heterograph({_TO_ROWS: (columns, rows), _TO_COLUMNS: (rows, columns)}, nodes))
        graph = self._dgl.batch(graphs).to(self._device)
        return [graph[_TO_ROWS], graph[_TO_COLUMNS]]

    def _build_matrices(self) -> list[Tensor]:
        """A and A'."""
        (m, n), folds = self._shape, len(self._edges)
        if prefers_dense(self._device):
            dense = torch.from_numpy(np.array([edges.mask(self._shape) for edges in self._edges])).to(self._device)
            return [dense.float(), dense.mT.contiguous().float()]
        cells = np.hstack([[rows + fold * m, columns + fold * n] for fold, (rows, columns) in enumerate(self._edges)])
        with warnings.catch_warnings(action="ignore"):  # torch calls its CSR support a beta
            blocks = torch.sparse_coo_tensor(torch.tensor(cells), torch.ones(cells.shape[1]), (folds * m, folds * n))
            return [matrix.to_sparse_csr() for matrix in (blocks, blocks.t())]


class _Aggregation(torch.autograd.Function):
    """The gradient of one relation is the other, so no graph is reversed during training."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, graph: AssociationGraph, side: int) -> Tensor:
        ctx.graph, ctx.side = graph, side
        return graph.aggregate(features, side)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.graph.aggregate(gradient, 1 - ctx.side), None, None


_aggregated: Callable[[Tensor, AssociationGraph, int], Tensor] = _Aggregation.apply
