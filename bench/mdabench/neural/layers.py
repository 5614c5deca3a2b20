"""Modules whose parameters and buffers all have a leading fold axis."""

import math
from collections.abc import Mapping, Sequence

from torch import Tensor, nn

from mdabench.neural.batch import Batch
from mdabench.neural.products import product


class Network(nn.Module):
    """One network for each fold of a batch. Its inputs are buffers, so `forward` takes none.

    A submodule with other per-fold state defines `keep(folds)`, which is called when folds finish.
    """

    replayable = False
    """Whether every epoch launches the same kernels and leaves the device for nothing, so that a GPU may replay it."""
    allows_tf32 = False
    """Whether a GPU may round the factors of its float32 products to TF32, a relative error of about 0.0005."""

    def __init__(self, batch: Batch) -> None:
        super().__init__()
        self.generators = list(batch.generators)

    def forward(self) -> Tensor:
        """The scores: (folds, m, n)."""
        raise NotImplementedError

    def loss(self, scores: Tensor) -> Tensor:
        """The loss of each fold: (folds,)."""
        raise NotImplementedError

    def embed(self) -> Sequence[Tensor]:
        """The vectors of the rows and of the columns from which the scores are made, if there are such."""
        raise NotImplementedError

    def diagnostics(self) -> Mapping[str, Tensor | str]:
        """For the record: small tensors with the fold axis, or text."""
        return {}

    def keep(self, folds: list[int]) -> None:
        self.generators = [self.generators[fold] for fold in folds]


def keep_folds(root: nn.Module, folds: list[int]) -> None:
    """Drop all other folds from a module and its submodules."""
    for module in root.modules():
        for name, parameter in list(module.named_parameters(recurse=False)):
            setattr(module, name, nn.Parameter(parameter.detach()[folds], parameter.requires_grad))
        for name, buffer in list(module.named_buffers(recurse=False)):
            setattr(module, name, buffer[folds])
        if callable(keep := getattr(module, "keep", None)):
            keep(folds)


class FoldLinear(nn.Module):
    """x W + b, with W and b drawn from U(-bound, bound); by default as in torch's Linear."""

    def __init__(
        self, batch: Batch, inputs: int, outputs: int, *, bound: float | None = None, bias: bool = True
    ) -> None:
        super().__init__()
        bound = bound or 1 / math.sqrt(inputs)
        self.weight = nn.Parameter(batch.uniform(inputs, outputs, low=-bound, high=bound))
        self.bias = nn.Parameter(batch.uniform(1, outputs, low=-bound, high=bound)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        result = product(x, self.weight)
        return result if self.bias is None else result.add_(self.bias)
