"""Folds out and score matrices in, for models that are not written in Python."""

import csv
import glob
import json
import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
from pydantic_core import to_jsonable_python

from mdabench.data.loading import build_dataset
from mdabench.data.readers.matrices import is_serial, read_matrix
from mdabench.data.readers.names import plain_name
from mdabench.evaluation.experiment import PreparedFold
from mdabench.execution.config import ExecutionConfig
from mdabench.execution.fitting import FitResult, ModelConfig
from mdabench.execution.seeding import with_global_seed
from mdabench.presentation.spreadsheets import escape_csv
from mdabench.registry.specs import DatasetSpec, Spec, checked_option
from mdabench.results.config import CONTROL, RunConfig
from mdabench.results.recording import Recorder
from mdabench.results.records import ComparisonKey
from mdabench.results.result import Result
from mdabench.running.earlier_exports import EarlierExport
from mdabench.running.inputs import InputReader
from mdabench.running.parsing import RunOptions, parse_runs
from mdabench.running.runner import Runner
from mdabench.support.arrays import Indices, Pairs
from mdabench.support.errors import MdabenchError
from mdabench.support.files import slug, writing
from mdabench.support.progress import Reporter
from mdabench.support.text import printable
from mdabench.training.context import Context, Trace
from mdabench.training.returned import Prediction
from mdabench.training.view import View

MANIFEST, FORMAT_VERSION = "splits.json", 2
FileFormat = Literal["csv", "mat"]


def export_splits(
    folder: str | Path,
    protocol: str = "5fcv",
    dataset: str | Path = "hmdd2",
    *,
    file_format: FileFormat = "csv",
    **options: Unpack[RunOptions],
) -> list[Path]:
    """Write what a model would get in each fit, for a program in another language.

    Parameters
    ----------
    folder : path
        A new or empty folder.
    protocol : str
        A name from `mdabench list protocols`.
    dataset : str, path or Dataset
        A dataset's name, a file of links, or a dataset built in Python.
    file_format : "csv" or "mat"
        One file for each matrix, or one MATLAB file for each fold.
    **options
        Those of `run` that decide the folds, the negatives and the inputs.

    Returns
    -------
    list of Path
        The folder of each fold.

    Examples
    --------
    >>> import mdabench
    >>> [fold.name for fold in mdabench.export_splits("folds", "5fcv", "demo", folds=2)]
    ['fold-1', 'fold-2']
    """
    folder, file_format = Path(folder), checked_option("format", file_format, FileFormat)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise MdabenchError(f"{folder} is in use. Export into a new or empty folder.")
    # The control draws no negatives, so it has the default sampler.
    (config,) = parse_runs(CONTROL, protocol, dataset, **options)
    experiment = config.experiment()
    experiment = experiment.with_inputs(InputReader(experiment, Reporter(enabled=True)).read(config))
    if experiment.rules.leave_one_out and not experiment.protocol.values.get("sample"):
        raise MdabenchError(f"{protocol} has a fold for every link, too many to export. Add --sample 100, say.")
    recorder = Recorder(experiment, external=True)
    settings = {f"protocol.{key}": value for key, value in experiment.protocol.changed.items()}
    for key, value in config.settings.dataset.items():
        settings[f"dataset.{key}"] = value.expanduser().resolve() if isinstance(value, Path) else value
    manifest = {"format": FORMAT_VERSION, "settings": settings}
    manifest |= {kind: _findable(config.own_specs[kind]) for kind in ("protocol", "dataset")}
    places = _fold_folders(folder, len(recorder.folds))
    try:
        with writing(folder):
            for place, fold in zip(places, recorder.folds, strict=True):
                prepared = experiment.prepare(fold)
                arrays = with_global_seed(prepared.seed, partial(_fold_arrays, prepared, config.for_fitting()))
                _write_fold(place, arrays, prepared.view, file_format)
            text = json.dumps(to_jsonable_python(manifest | {"table": recorder.table}), indent=1)
            (folder / MANIFEST).write_text(text, encoding="utf-8")
    except BaseException:
        for place in places:
            shutil.rmtree(place, ignore_errors=True)
        raise
    return places


def score(
    folder: str | Path,
    name: str,
    *,
    file: str = "scores",
    out: str | Path | None = "leaderboards",
    publish: bool = False,
) -> Result:
    """Rank the score matrices that another program saved in the folders of `export_splits`.

    Parameters
    ----------
    folder : path
        The exported folder.
    name : str
        The model's name on the board.
    file : str
        The name of the score file in each fold's folder, with or without its suffix.
    out : path or None
        The folder of records and boards. None writes nothing.
    publish : bool
        In a checkout, write to the published results, and not to `local-leaderboards` beside them.

    Returns
    -------
    Result

    Examples
    --------
    >>> import mdabench, numpy as np
    >>> for fold in mdabench.export_splits("folds", "5fcv", "demo"):
    ...     labels = np.loadtxt(fold / "labels.csv", delimiter=",")
    ...     np.save(fold / "scores.npy", labels @ labels.T @ labels)
    >>> mdabench.score("folds", "paths", out=None).records[0].fits
    5
    """
    config, recorder, places = _exported_folds(Path(folder))
    files = [_score_file(place, file) for place in places]
    fits = [_ranked(recorder.experiment.prepare(fold), path) for fold, path in zip(recorder.folds, files, strict=True)]
    record = recorder.of_scores(config.but(model=name), fits)
    with closing(Runner(recorder, ExecutionConfig(progress=False))) as runner:  # it fits the controls
        return runner.result(config, [record], out, publish=publish)


def _findable(spec: Spec) -> str:
    return f"{spec.file.path}:{spec.name.rpartition(':')[2]}" if spec.file else spec.name


def _fold_folders(folder: Path, count: int) -> list[Path]:
    return [folder / f"fold-{number:0{len(str(count))}}" for number in range(1, count + 1)]


def _fold_arrays(prepared: PreparedFold, model: ModelConfig) -> dict[str, Any]:
    view, context = prepared.view, model.context(prepared)
    validation = context.validation
    arrays = _training_data(view, context)
    for name, array in _training_data(validation.view, context.on(validation.view)).items():
        arrays[f"inner_{name}"] = array
    arrays["validation_positives"] = _from_one(validation.positives)
    arrays["validation_negatives"] = _from_one(validation.negatives)
    for prefix, side in (("row", view.rows), ("column", view.columns)):
        arrays |= {f"{prefix}_{slug(name).replace('-', '_')}": matrix for name, matrix in side.others.items()}
        arrays |= {f"{prefix}_input_{name.replace('-', '_')}": matrix for name, matrix in side.inputs.items()}
    return arrays


def _write_fold(folder: Path, arrays: dict[str, Any], view: View, file_format: FileFormat) -> None:
    names = {"row_names": view.rows.names, "column_names": view.columns.names}
    folder.mkdir(parents=True)
    if file_format == "mat":
        from scipy.io import savemat

        cells = {key: np.array([*map(printable, values)], dtype=object) for key, values in names.items()}
        numbers = {key: array.astype(float) for key, array in arrays.items()}
        savemat(folder / "data.mat", numbers | cells, oned_as="column")
        return
    for key, array in arrays.items():
        np.savetxt(folder / f"{key}.csv", array, fmt="%.9g", delimiter=",")
    for key, values in names.items():
        _write_names(folder / f"{key}.csv", values)


def _training_data(view: View, context: Context) -> dict[str, Any]:
    arrays: dict[str, Any] = {"labels": view.labels, "negatives": _from_one(context.negatives())}
    if view.dates is not None:
        arrays["dates"] = view.dates
    if view.graph is not view.labels:
        arrays["graph"] = view.graph
    for prefix, side in (("row", view.rows), ("column", view.columns)):
        arrays |= {f"{prefix}_{name}": getattr(side, name) for name in ("gip", "primary", "integrated", "new")}
    return arrays


def _from_one(pairs: Pairs) -> Indices:
    positions: Indices = np.column_stack(pairs) + 1
    return positions


def _write_names(path: Path, names: Sequence[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows([escape_csv(name)] for name in names)


def _exported_folds(folder: Path) -> tuple[RunConfig, Recorder, list[Path]]:
    """An export's experiment, and the folder of each of its folds."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT_VERSION:
            raise MdabenchError(f"{folder} was exported in format {manifest['format']}. Upgrade mdabench to score it.")
        table, protocol, dataset = ComparisonKey(**manifest["table"]), manifest["protocol"], manifest["dataset"]
        stated = {"seed", "leaks", "test_negatives", "train_fraction", "smallest_fraction"}
        options = {"settings": manifest["settings"], **table.model_dump(include=stated)}
    except (OSError, ValueError, KeyError, TypeError):
        raise MdabenchError(
            f"{folder} has no readable {MANIFEST}. Make the folder with `mdabench splits export`."
        ) from None
    (config,) = parse_runs(CONTROL, protocol, dataset, **options)
    experiment = config.experiment()
    if manifest["format"] == 1:
        places = sorted(place for place in folder.glob("fold-*") if place.name.removeprefix("fold-").isdecimal())
        earlier = EarlierExport(experiment, build_dataset(config.plugin(DatasetSpec)), places or [folder / "fold-1"])
        return config, Recorder(earlier, external=True), earlier.places
    recorder = Recorder(experiment, external=True)
    if recorder.table != table:
        raise MdabenchError(
            f"The data or the folds have changed since {folder} was exported. Restore them, or export again."
        )
    return config, recorder, _fold_folders(folder, len(recorder.folds))


def _score_file(folder: Path, name: str) -> Path:
    matches = sorted({*folder.glob(f"{glob.escape(name)}.*"), *folder.glob(glob.escape(name))})
    if not matches:
        raise MdabenchError(
            f"{folder} has no {name}.csv (or .tsv, .txt, .xlsx, .mat, .npy). Every fold needs its scores."
        )
    if len(matches) > 1:
        raise MdabenchError(f"{folder} has {' and '.join(path.name for path in matches)}. Choose one with --file.")
    return matches[0]


def _ranked(prepared: PreparedFold, path: Path) -> FitResult:
    rows, columns = prepared.view.rows.names, prepared.view.columns.names
    try:
        matrix = read_matrix(path)
        named = replace(matrix, rows=_as_exported(matrix.rows, rows), columns=_as_exported(matrix.columns, columns))
        scores = named.aligned(rows, columns)
    except MdabenchError as error:
        raise MdabenchError(f"In {path.parent}: {error}") from None
    return FitResult.of(prepared, Prediction(scores), 0.0, Trace())


def _as_exported(names: list[str] | None, exported: Sequence[str]) -> list[str] | None:
    """A score file's names, without the apostrophes that the export gave them."""
    if names is None:
        return None
    if is_serial(names) and set(names) == set(exported) and names != list(exported):
        raise MdabenchError(
            "its names count 1, 2, 3, ..., which may be positions or the dataset's own numbers, as those were exported "
            "in another order. Save the scores without names, in the order of the export."
        )
    original = {plain_name(escape_csv(name)): plain_name(name) for name in exported}
    return [original.get(name, name) for name in names]
