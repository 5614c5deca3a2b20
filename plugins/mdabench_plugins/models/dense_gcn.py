"""PyTorch Geometric's GCN layer for dense graphs, with message passing as a matrix product."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from mdabench.neural import Batch, FoldLinear, load_pyg, product

GCNConv: Any = load_pyg().nn.GCNConv


class FoldGCNConv(GCNConv):  # type: ignore[misc]
    """GCNConv with per-fold weights. It takes a matrix from `normalize_gcn_adjacency` instead of an edge list."""

    def __init__(self, batch: Batch, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, normalize=False)
        self.lin = FoldLinear(batch, inputs, outputs, bound=math.sqrt(6 / (inputs + outputs)), bias=False)
        self.bias = nn.Parameter(torch.zeros(len(batch), 1, outputs, device=batch.device))

    def propagate(self, edge_index: Tensor | None, size: Any = None, **inputs: Tensor) -> Tensor:
        """Multiply by the adjacency matrix. `edge_index=None` means that the features are already propagated."""
        return inputs["x"] if edge_index is None else product(edge_index, inputs["x"])
