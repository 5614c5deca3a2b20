"""The time of one training epoch on a GPU, by the number of folds in the batch."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from unittest.mock import patch

import torch

from benchmarks.epochs import MODELS, seconds_each
from mdabench.neural import Batch, trainer
from mdabench.neural.replay import Replay
from mdabench.running.parsing import parse_runs
from mdabench.training.context import Precision

HEADER = ["Model", "Folds", "float32", "Without CUDA graphs", "bfloat16"]
_EPOCHS = 10


def rows(sizes: tuple[int, ...] = (1, 5, 32, 64, 128)) -> Iterator[list[str]]:
    experiment = parse_runs(MODELS, "loocv")[0].experiment()
    folds = [experiment.prepare(fold) for fold in islice(experiment.folds(), max(sizes))]

    def for_each_fold(model: str, size: int, precision: Precision = "float32") -> str:
        chosen = replace(parse_runs(model, sampler="uniform")[0].for_fitting(), device="cuda", precision=precision)
        batch = Batch(
            [prepared.view for prepared in folds[:size]], [chosen.context(prepared) for prepared in folds[:size]]
        )
        training = trainer.Training(chosen.build(), batch)

        def epochs() -> None:
            for _ in range(_EPOCHS):
                training.train_epoch()
            torch.cuda.synchronize()

        return f"{1000 * seconds_each(epochs, 0.2) / _EPOCHS / size:.3f} ms"

    for model in MODELS:
        for size in sizes:
            with patch.object(trainer, "Replay", lambda enabled: Replay(enabled=False)):
                launched = for_each_fold(model, size)
            yield [model, str(size), for_each_fold(model, size), launched, for_each_fold(model, size, "bfloat16")]
