"""`--save-scores`: each fold's scores in a file, with the names and the role of every pair."""

import io
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mdabench.evaluation.experiment import PreparedFold
from mdabench.execution.fitting import SCORES
from mdabench.execution.isolation import Permutation
from mdabench.results.recording import Recorder
from mdabench.support.errors import MdabenchError
from mdabench.support.files import slug, write_atomically, writing

_MOST_PAIRS = 1_000_000_000
_ROLES = np.array(["unused", "training", "hidden", "unknown"])


def score_folders(root: Path, labels: list[str], recorder: Recorder) -> list[Path]:
    """A new folder for each model. It is checked before any fit."""
    if (pairs := len(recorder.folds) * recorder.experiment.dataset.labels.size) > _MOST_PAIRS:
        raise MdabenchError(
            f"--save-scores would write {pairs:,} scores a model, past the limit of {_MOST_PAIRS:,}. "
            "Use --sample, or fewer folds or repeats."
        )
    names = [*map(slug, labels)]
    numbered = [name if names.count(name) == 1 else f"{name}-{number}" for number, name in enumerate(names, 1)]
    for folder in (root / name for name in numbered):
        if root.is_file() or folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
            raise MdabenchError(f"{root if root.is_file() else folder} is in use. Save the scores in another folder.")
    return [root / name for name in numbered]


class ScoreWriter:
    """The folder gets its name only when it is whole, so that a stopped run can be resumed."""

    def __init__(self, folder: Path, folds: int, is_permuted: bool) -> None:
        self._folder, self._digits, self._is_permuted = folder, len(str(folds)), is_permuted
        self._unfinished = folder.with_name(f".{folder.name}.unfinished")
        shutil.rmtree(self._unfinished, ignore_errors=True)

    def write(self, number: int, prepared: PreparedFold, arrays: Mapping[str, Any]) -> None:
        view = prepared.view
        role = np.select([view.labels > 0, prepared.tested.mask(view.shape), prepared.candidates], [1, 2, 3])
        matrices = {"role": _ROLES[role], "warm": prepared.warm, SCORES: arrays[SCORES]}
        row_names, column_names = np.array(view.rows.names), np.array(view.columns.names)
        if self._is_permuted and arrays.keys() != {SCORES}:
            # The axes of the model's other arrays are unknown, so the rest of the file takes their order.
            permutation = Permutation.for_fit(prepared)
            matrices = {name: permutation.apply(matrix) for name, matrix in matrices.items()}
            row_names, column_names = row_names[permutation.rows], column_names[permutation.columns]
        fields: dict[str, Any] = {"row_names": row_names, "column_names": column_names, **arrays, **matrices}
        np.savez_compressed(content := io.BytesIO(), repeat=prepared.fold.repeat + 1, **fields)
        write_atomically(self._unfinished / f"fold-{number + 1:0{self._digits}}.npz", content.getvalue())

    def finish(self) -> None:
        with writing(self._folder):
            if self._folder.exists():
                self._folder.rmdir()
            self._unfinished.rename(self._folder)
