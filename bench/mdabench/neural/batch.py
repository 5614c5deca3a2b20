"""Views that are trained together, as tensors. A single fit is a batch of one."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mdabench.support.arrays import AnyArray, Pairs, to_numpy
from mdabench.training.context import Context
from mdabench.training.view import View


class PairSet(nn.Module):
    """Cells of each fold's matrix, padded to one length."""

    cells: Tensor
    weights: Tensor
    """1 / (the fold's number of cells), and 0 for padding."""

    def __init__(self, pairs: Sequence[Pairs], shape: tuple[int, int], device: torch.device) -> None:
        super().__init__()
        cells = np.zeros((len(pairs), max(fold.size for fold in pairs)), dtype=np.int64)
        weights = np.zeros(cells.shape, dtype=np.float32)
        for index, fold in enumerate(pairs):
            cells[index, : fold.size] = fold.flat(shape)
            weights[index, : fold.size] = 1 / max(1, fold.size)
        self.register_buffer("cells", torch.from_numpy(cells).to(device))
        self.register_buffer("weights", torch.from_numpy(weights).to(device))

    @property
    def counts(self) -> Tensor:
        return (self.weights > 0).sum(dim=1, keepdim=True)

    def read(self, matrices: Tensor) -> Tensor:
        """(folds, m, n) to (folds, cells)."""
        return matrices.flatten(1).gather(1, self.cells)

    def mean(self, values: Tensor) -> Tensor:
        """(folds, cells) to (folds,), without the padding."""
        return (values * self.weights).sum(dim=1)


class Examples(PairSet):
    """The training links and the sampled negatives of each fold. Each of the two classes weighs 1 in all."""

    signs: Tensor
    """1 for a link, -1 for a negative."""

    def __init__(self, positives: PairSet, negatives: PairSet) -> None:
        nn.Module.__init__(self)
        self.register_buffer("cells", torch.cat([positives.cells, negatives.cells], dim=1))
        self.register_buffer("weights", torch.cat([positives.weights, negatives.weights], dim=1))
        self.register_buffer("signs", torch.cat([positives.weights, -negatives.weights], dim=1).sign())

    def cross_entropy(self, logits: Tensor) -> Tensor:
        """(folds, cells) to (folds,): the mean over the links plus the mean over the negatives."""
        return -self.mean(nn.functional.logsigmoid(self.signs * logits))


class Batch:
    """Each fold has its own random generator, so its result does not depend on the others."""

    def __init__(self, views: Sequence[View], contexts: Sequence[Context]) -> None:
        self.views, self.contexts = views, contexts
        self.shape = views[0].shape
        self.device = torch.device(contexts[0].device)
        self.generators = [torch.Generator().manual_seed(context.seed) for context in contexts]

    def __len__(self) -> int:
        return len(self.views)

    def stack(self, matrix: Callable[[View], AnyArray]) -> Tensor:
        """One matrix of each view, as a float32 tensor on the device."""
        stacked = np.array([to_numpy(matrix(view)) for view in self.views], dtype=np.float32, order="C")
        return torch.from_numpy(stacked).to(self.device)

    def positives(self) -> PairSet:
        return PairSet([view.links for view in self.views], self.shape, self.device)

    def negatives(self) -> PairSet:
        return PairSet([context.negatives() for context in self.contexts], self.shape, self.device)

    def examples(self) -> Examples:
        return Examples(self.positives(), self.negatives())

    def normal(self, *shape: int) -> Tensor:
        return torch.stack([torch.randn(shape, generator=each) for each in self.generators]).to(self.device)

    def uniform(self, *shape: int, low: float, high: float) -> Tensor:
        draws = [torch.empty(shape).uniform_(low, high, generator=each) for each in self.generators]
        return torch.stack(draws).to(self.device)
