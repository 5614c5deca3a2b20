"""Mean imputation for new nodes, whose links are unknown rather than absent."""

import torch
from torch import Tensor

from mdabench import View


class NewNodeImputer:
    """Imputes the vectors of a view's new nodes, except those to which a leak has given edges."""

    def __init__(self, view: View, device: torch.device) -> None:
        self.rows = torch.tensor(view.rows.new & ~view.graph.any(axis=1), device=device)
        self.columns = torch.tensor(view.columns.new & ~view.graph.any(axis=0), device=device)
        self._has_new_nodes = bool(self.rows.any() or self.columns.any())

    def impute(self, vectors: Tensor) -> Tensor:
        """Replace each new node's vector by the mean of its side. `vectors` holds the rows, then the columns."""
        if not self._has_new_nodes:
            return vectors
        rows, columns = vectors.split([len(self.rows), len(self.columns)])
        return torch.cat([_replace_with_mean(rows, self.rows), _replace_with_mean(columns, self.columns)])


def _replace_with_mean(vectors: Tensor, new: Tensor) -> Tensor:
    mean = vectors[~new].sum(dim=0) / (~new).sum().clamp(min=1)
    return torch.where(new[:, None], mean, vectors)
