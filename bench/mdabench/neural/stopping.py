"""Early stopping for all folds of a batch: the validation AUROC, and each fold's best epoch."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mdabench.neural.batch import Batch, PairSet
from mdabench.neural.plain import PlainNetwork
from mdabench.support.arrays import Indices, Mask, Matrix, to_numpy
from mdabench.training.validation import Validation


class BatchAuroc(nn.Module):
    """`Validation.auroc` for all folds at once, without leaving the device."""

    def __init__(self, positives: PairSet, negatives: PairSet) -> None:
        super().__init__()
        self.positives, self.negatives = positives, negatives

    def forward(self, read: Callable[[PairSet], Tensor]) -> Tensor:
        ordered = read(self.negatives).masked_fill(self.negatives.weights == 0, torch.inf).sort().values
        values = read(self.positives)
        twice_below = torch.searchsorted(ordered, values) + torch.searchsorted(ordered, values, right=True)
        twice_below *= (self.positives.weights > 0) & values.isfinite()
        return twice_below.sum(dim=1).double() / (2 * self.positives.counts * self.negatives.counts).squeeze(1)


class BatchDuels(BatchAuroc):
    """The same for splits that rank within a node: each positive meets only the negative at its own place."""

    def forward(self, read: Callable[[PairSet], Tensor]) -> Tensor:
        values, rivals = read(self.positives), read(self.negatives)
        twice_won = (values > rivals).long() + (values >= rivals)
        twice_won *= (self.positives.weights > 0) & values.isfinite()
        return twice_won.sum(dim=1).double() / (2 * self.positives.counts).squeeze(1)


def batch_auroc(splits: Sequence[Validation], batch: Batch) -> BatchAuroc:
    within = splits[0].within
    compared = [split.duels(within) if within else (split.positives, split.negatives) for split in splits]
    positives, negatives = (PairSet(pairs, batch.shape, batch.device) for pairs in zip(*compared, strict=True))
    return BatchDuels(positives, negatives) if within else BatchAuroc(positives, negatives)


class BestEpochs:
    """Each fold's best epoch so far, its AUROC and, if `network` is given, its weights at that epoch.

    The state stays on the device, so that `update` does not synchronize with a GPU. It has one extra row, which
    receives the writes of folds that did not improve.
    """

    def __init__(self, batch: Batch, network: nn.Module | None) -> None:
        self._fold_count, self._network = len(batch), network or nn.Identity()
        self._epochs = torch.ones(len(batch) + 1, dtype=torch.int64, device=batch.device)
        self._aurocs = torch.full_like(self._epochs, -torch.inf, dtype=torch.float64)
        self._weights = [torch.cat([weights, weights[:1]]) for weights in _flatten_weights(self._network, len(batch))]
        # The buffers of a batched `Network` are inputs by contract. Those of a `PlainNetwork` may also be trained.
        self._initial_buffers = _copy_buffers(network) if isinstance(network, PlainNetwork) else {}
        self._buffers = self._initial_buffers

    @property
    def epochs(self) -> Indices:
        return to_numpy(self._epochs[:-1])

    @property
    def aurocs(self) -> Matrix:
        return to_numpy(self._aurocs[:-1])

    def update(self, epoch: int, folds: Indices, finished: Mask, aurocs: Tensor) -> None:
        """`folds` are those that the network still has. `finished` and `aurocs` have one value for each of them."""
        rows = torch.from_numpy(np.where(finished, self._fold_count, folds)).to(aurocs.device, non_blocking=True)
        rows = torch.where(aurocs > self._aurocs[rows], rows, self._fold_count)
        self._epochs.index_fill_(0, rows, epoch)
        self._aurocs.index_copy_(0, rows, aurocs)
        for best, current in zip(self._weights, _flatten_weights(self._network, len(folds)), strict=True):
            best.index_copy_(0, rows, current)
        if self._initial_buffers and self.epochs[0] == epoch:
            self._buffers = _copy_buffers(self._network)

    def restore(self, network: nn.Module) -> None:
        """Copy the best weights into `network`, with the buffers that training changed, such as running means."""
        for best, weights in zip(self._weights, _flatten_weights(network, self._fold_count), strict=True):
            weights.copy_(best[:-1])
        for name, buffer in self._buffers.items():
            if name not in self._initial_buffers or not torch.equal(buffer, self._initial_buffers[name]):
                module_name, _, attribute = name.rpartition(".")
                setattr(network.get_submodule(module_name), attribute, buffer)


def _flatten_weights(network: nn.Module, fold_count: int) -> list[Tensor]:
    return [parameter.detach().view(fold_count, -1) for parameter in network.parameters()]


def _copy_buffers(network: nn.Module) -> dict[str, Tensor]:
    return {name: buffer.detach().clone() for name, buffer in network.named_buffers() if buffer.layout == torch.strided}
