"""The score matrices of runs with few fits, so that judging them in another way needs no refit."""

import io
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdabench.evaluation.experiment import Experiment, PreparedFold
from mdabench.execution.cache import FitCache, scores_folder
from mdabench.execution.fitting import SCORES, FitResult, ModelConfig
from mdabench.training.context import Trace
from mdabench.training.returned import Prediction

_MOST_FITS, _MOST_PAIRS = 100, 50_000_000
LIMIT_BYTES = 1_000_000_000


def is_worth_keeping(experiment: Experiment, fits: int) -> bool:
    return fits <= _MOST_FITS and fits * experiment.dataset.labels.size <= _MOST_PAIRS


@dataclass(frozen=True, eq=False)
class KeptFit:
    arrays: dict[str, Any]
    diagnostics: dict[str, Any]
    seconds: float
    trace: Trace

    def ranked(self, prepared: PreparedFold) -> FitResult:
        return FitResult.of(prepared, Prediction(self.arrays[SCORES], self.diagnostics), self.seconds, self.trace)


class ScoreCache:
    """Its key leaves out how scores are judged: the candidates, and the code of the metrics."""

    def __init__(self, experiment: Experiment, model: ModelConfig) -> None:
        self._files = FitCache(experiment, model, of_scores=True)

    def load(self, fold: str) -> KeptFit | None:
        if not (kept := self._files.read(fold)):
            return None
        about, _, content = kept[1].partition(b"\n")
        return KeptFit(dict(np.load(io.BytesIO(content))), trace=kept[0], **json.loads(about))

    def save(self, fold: str, result: FitResult) -> None:
        about = json.dumps({"diagnostics": result.diagnostics, "seconds": result.seconds}).encode()
        np.savez(content := io.BytesIO(), **result.arrays)
        self._files.write(fold, result.trace, about + b"\n" + content.getvalue())

    def remove(self, fold: str) -> None:
        self._files.remove(fold)


def trim_scores() -> None:
    """Delete the oldest until the rest is within the limit."""
    with suppress(OSError):  # another run is trimming too
        files = [(file.stat(), file) for file in scores_folder().glob("*/[!.]*")]
        held = 0
        for status, file in sorted(files, key=lambda each: each[0].st_mtime, reverse=True):
            if (held := held + status.st_size) > LIMIT_BYTES:
                file.unlink()
