"""The one trainer: epochs, early stopping, device and precision, for any number of folds at once."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from mdabench.neural.batch import Batch, PairSet
from mdabench.neural.layers import Network, keep_folds
from mdabench.neural.plain import PairNetwork, PlainNetwork
from mdabench.neural.products import allow_tf32
from mdabench.neural.replay import Replay
from mdabench.neural.stopping import BestEpochs, batch_auroc
from mdabench.support.arrays import Indices, Mask
from mdabench.training.context import Context
from mdabench.training.returned import Prediction
from mdabench.training.view import View

_DROP_WHEN_FINISHED = 0.25
"""Dropping folds copies all state, so it waits until this share of them has finished."""


@dataclass(kw_only=True)
class NeuralModel(ABC):
    """A model trained by Adam, many folds at once. Subclass it and define `network(batch)`.

    Parameters
    ----------
    epochs : int
        The number of epochs, or the upper limit under early stopping.
    lr, weight_decay : float
        Adam's learning rate and L2 penalty.
    early_stopping : bool
        Choose the epoch on the inner validation split.
    patience : int
        Epochs without a better validation AUROC before stopping.
    """

    epochs: int = 300
    lr: float = 1e-3
    weight_decay: float = 0.0
    early_stopping: bool = False
    patience: int = 200
    refit: bool = True
    """Train anew on all links, for the chosen number of epochs. If false, the validated weights score the view."""
    average_epochs: bool = False
    """Score with the mean of all epochs' scores, which one bad epoch cannot spoil.

    Early stopping without `refit` keeps one epoch's weights, so it validates and scores that epoch alone.
    """

    accelerated = True
    validate_every: ClassVar[int] = 1
    clip_norm: ClassVar[float | None] = None
    """A limit on the norm of all gradients together, for a `PlainModel`."""

    @abstractmethod
    def network(self, batch: Batch) -> Network: ...

    def fit(self, view: View, context: Context) -> Prediction:
        return self.fit_many([view], [context])[0]

    def fit_many(self, views: Sequence[View], contexts: Sequence[Context]) -> list[Prediction]:
        if not self.early_stopping:
            return self._train(Batch(views, contexts), np.full(len(views), self.epochs))
        best, batch = self._choose_epochs(contexts), Batch(views, contexts)
        predictions = self._train(batch, best.epochs) if self.refit else self._score_with(batch, best)
        return [
            Prediction(each.scores, {**each.diagnostics, "validation_auroc": round(float(auroc), 6)})
            for each, auroc in zip(predictions, best.aurocs, strict=True)
        ]

    def _train(self, batch: Batch, epochs: Indices) -> list[Prediction]:
        training = Training(self, batch)
        predictions: dict[int, Prediction] = {}
        for epoch in training:
            due = epochs[training.folds] == epoch
            if due.any():
                folds = training.folds[due]
                predictions |= zip(folds.tolist(), training.collect_predictions(due, epochs[folds]), strict=True)
            training.finish(due)
        return [predictions[fold] for fold in range(len(batch))]

    def _score_with(self, batch: Batch, best: BestEpochs) -> list[Prediction]:
        training = Training(self, batch)
        best.restore(training.network)
        return training.collect_predictions(np.ones(len(batch), dtype=bool), best.epochs)

    def _choose_epochs(self, contexts: Sequence[Context]) -> BestEpochs:
        splits = [context.validation for context in contexts]
        batch = Batch([split.view for split in splits], [c.on(s.view) for c, s in zip(contexts, splits, strict=True)])
        auroc = batch_auroc(splits, batch)
        training = Training(self, batch, companion=auroc)
        best, earliest_stop = BestEpochs(batch, None if self.refit else training.network), 1
        for epoch in training:
            if epoch % self.validate_every and epoch < self.epochs:
                continue
            best.update(epoch, training.folds, training.finished, auroc(training.read))
            if epoch >= earliest_stop:  # reading `best.epochs` waits for a GPU, so it is done only if a fold may stop
                stops = best.epochs[training.folds] + self.patience
                training.finish(stops <= epoch)
                earliest_stop = int(stops.min(where=~training.finished, initial=self.epochs))
        return best


@dataclass(kw_only=True)
class PlainModel(NeuralModel, ABC):
    """A model with a `PlainNetwork`. Its folds train one after another."""

    def fit_many(self, views: Sequence[View], contexts: Sequence[Context]) -> list[Prediction]:
        fit_together = super().fit_many
        with torch.random.fork_rng():  # training seeds torch's global generator
            return [fit_together([view], [context])[0] for view, context in zip(views, contexts, strict=True)]


class Training:
    """Iterate to train: each item is the number of epochs done by the `folds` still in the batch."""

    def __init__(self, model: NeuralModel, batch: Batch, companion: nn.Module | None = None) -> None:
        if isinstance(model, PlainModel):
            torch.manual_seed(batch.contexts[0].seed)
        self.network = model.network(batch).to(batch.device)
        self.folds = np.arange(len(batch))
        self.finished = np.zeros(len(batch), dtype=bool)
        self._model, self._state = model, nn.ModuleList([self.network, companion or nn.Identity()])
        reduced = batch.contexts[0].precision == "bfloat16"
        self._autocast = partial(
            torch.autocast, "cuda" if batch.device.type == "cuda" else "cpu", torch.bfloat16, reduced
        )
        self._averages = model.average_epochs and (model.refit or not model.early_stopping)
        self._parameters = list(self.network.parameters())
        self._moments = [[torch.zeros_like(parameter) for parameter in self._parameters] for _ in range(2)]
        self._steps = [torch.zeros((), device=batch.device) for _ in self._parameters]
        self._scores: Tensor | None = None
        self._mean_scores: Tensor | None = None
        self._forget_recordings()

    def _forget_recordings(self) -> None:
        enabled = self.network.replayable and self._parameters[0].is_cuda
        self._replay_forward: Replay[Tensor] = Replay(enabled=enabled and not isinstance(self.network, PlainNetwork))
        self._replay_steps: Replay[None] = Replay(enabled=enabled)

    def __iter__(self) -> Iterator[int]:
        for epoch in range(1, self._model.epochs + 1):
            self.train_epoch()
            if self.finished.mean() >= _DROP_WHEN_FINISHED:
                self._keep(np.flatnonzero(~self.finished).tolist())
            if self._averages:
                latest = self.scores().detach()
                self._mean_scores = latest.clone() if epoch == 1 else self._judged().lerp_(latest, 1 / epoch)
            yield epoch
            if self.finished.all():
                return

    def finish(self, which: Mask) -> None:
        self.finished |= which

    def train_epoch(self) -> None:
        if isinstance(self.network, PlainNetwork):
            self._replay_steps(partial(self._plain_steps, self.network))
        else:
            scores = self.scores()
            self._replay_steps(lambda: self._step(self.network.loss(scores)))
        self._scores = None

    def _plain_steps(self, network: PlainNetwork) -> None:
        losses = network.train().losses()
        while (loss := self._autocast()(next)(losses, None)) is not None:
            self._step(loss)

    def scores(self) -> Tensor:
        """(folds, m, n). Without dropout, one forward pass serves an epoch's validation and the next one's loss."""
        if self._scores is None:
            self._scores = self._replay_forward(self._forward)
        return self._scores

    def _select_matmul_precision(self) -> AbstractContextManager[None]:
        return allow_tf32() if self.network.allows_tf32 and self._parameters[0].is_cuda else nullcontext()

    def _forward(self) -> Tensor:
        plain = isinstance(self.network, PlainNetwork)
        with self._select_matmul_precision(), self._autocast(), torch.set_grad_enabled(not plain):
            scores: Tensor = (self.network.eval() if plain else self.network)()
            return scores.float()

    def _judged(self) -> Tensor:
        return self.scores().detach() if self._mean_scores is None else self._mean_scores

    def read(self, pairs: PairSet) -> Tensor:
        """The scores of some cells, without the rest where each pair has a cost of its own."""
        if self._averages or not isinstance(self.network, PairNetwork):
            return pairs.read(self._judged())
        with self._autocast(), torch.no_grad():
            return self.network.eval().score_cells(pairs.cells[0])[None].float()

    def _step(self, losses: Tensor) -> None:
        # Folds share no parameter, so the sum of their losses gives each its own gradient.
        with self._select_matmul_precision():
            gradients = torch.autograd.grad(losses.sum(), self._parameters, materialize_grads=True)
        limit = self._model.clip_norm
        divisor = (nn.utils.get_total_norm(gradients) / limit).clamp(min=1) if limit else None
        # Adam's functional form, whose state can be sliced when folds finish.
        with torch.no_grad():
            adam(
                list(self._parameters),
                [gradient.contiguous() for gradient in gradients],
                self._moments[0],
                self._moments[1],
                [],
                self._steps,
                fused=True,
                grad_scale=divisor,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self._model.lr,
                weight_decay=self._model.weight_decay,
                eps=1e-8,
                maximize=False,
            )

    def collect_predictions(self, selected: Mask, epochs: Indices) -> list[Prediction]:
        """The predictions of the `selected` folds, copied to the host together. `epochs` has one value for each."""
        indices = np.flatnonzero(selected).tolist()
        diagnostics: dict[str, list[Any]] = {"epochs": epochs.tolist()}
        for name, value in self.network.diagnostics().items():
            if isinstance(value, str):
                diagnostics[name] = [value] * len(indices)
            elif not value.is_floating_point():
                diagnostics[name] = value[indices].tolist()
            else:
                diagnostics[name] = value[indices].detach().double().nan_to_num().round(decimals=5).tolist()
        return [
            Prediction(scores, dict(zip(diagnostics, values, strict=True)))
            for scores, *values in zip(self._judged()[indices].cpu(), *diagnostics.values(), strict=True)
        ]

    def _keep(self, places: list[int]) -> None:
        keep_folds(self._state, places)
        self._parameters = list(self.network.parameters())
        self._moments = [[moment[places] for moment in moments] for moments in self._moments]
        self.folds, self.finished = self.folds[places], self.finished[places]
        if self._mean_scores is not None:
            self._mean_scores = self._mean_scores[places]
        self._forget_recordings()
