"""`leaderboard verify`: are a record's fingerprints and arithmetic right, and does a rerun agree?"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mdabench.data.grid import GRID_VERSION
from mdabench.data.loading import FILE_DATASET
from mdabench.evaluation.metrics import HEADLINE
from mdabench.execution.config import ExecutionConfig
from mdabench.execution.verification import describe_failure
from mdabench.leaderboard.admission import RECORD_FILES, ROUNDING, check_record, rounding_of
from mdabench.leaderboard.folders import own_folder
from mdabench.registry.discovery import installed
from mdabench.registry.specs import DatasetSpec, ModelSpec, ProtocolSpec, Spec
from mdabench.results.config import CONTROL, RunConfig
from mdabench.results.recording import Recorder
from mdabench.results.records import ComparisonKey, Record, read_record
from mdabench.results.repeats import interval_of
from mdabench.running.runner import records_of
from mdabench.support.errors import MdabenchError
from mdabench.support.files import slug


@dataclass(frozen=True)
class Verification:
    path: Path
    passed: bool
    message: str


def verify_records(
    files: Sequence[str | Path] = (),
    *,
    out: str | Path = "leaderboards",
    models: Sequence[str] = (),
    sample: int | None = None,
    rerun: bool = False,
    tolerance: float = 0.005,
    **options: Any,
) -> Iterator[Verification]:
    """Check records' arithmetic and fingerprints, and on request fit them again.

    Parameters
    ----------
    files : list of paths
        By default, all records in `out`.
    out : path
        The folder of records.
    models : list of str
        Only those of these models.
    sample : int, optional
        Only this many, chosen at random.
    rerun : bool
        Also fit every fold again, and compare.
    tolerance : float
        How far a headline metric of a rerun may differ.
    **options
        `device`, `jobs`, `batch_size` and `progress`, as for `run`.

    Returns
    -------
    iterator
        For each record, its `path`, whether it `passed`, and a `message`.

    Examples
    --------
    >>> import mdabench
    >>> result = mdabench.run("degree", "5fcv", "demo", out="boards", jobs=1, progress=False)
    >>> [each.passed for each in mdabench.verify_records(out="boards")]
    [True, True]
    """
    paths = [*map(Path, files)] or sorted(
        path for root in {Path(out), own_folder(out)} for path in root.glob(RECORD_FILES)
    )
    if models:
        paths = [path for path in paths if path.stem.rpartition("-")[0] in map(slug, models)]
    if not paths:
        raise MdabenchError(f"There are no such records in {out}. Make some with `mdabench run`, or give --out.")
    execution = replace(ExecutionConfig(**options), fresh=True)
    tables: dict[str, tuple[ComparisonKey, int]] = {}
    for path in sorted(random.sample(paths, min(sample, len(paths)))) if sample else paths:
        try:
            check_record(record := read_record(path), path)
        except MdabenchError as error:
            yield Verification(path, False, str(error).removeprefix(f"{path} "))
            continue
        try:
            _check_verification(record)
            _check_intervals(record)
            message = f"arithmetic right; {_check_fingerprints(record, tables)}"
            if rerun:
                message += f"; {_check_rerun(record, tolerance, execution)}"
            yield Verification(path, True, message)
        except MdabenchError as error:
            yield Verification(path, False, str(error))


def _check_verification(record: Record) -> None:
    if record.undeclared_inputs:
        raise MdabenchError(f"it is unverified: its model read {', '.join(record.undeclared_inputs)} by itself")
    if record.verification is None and not record.table.external:
        raise MdabenchError(f"it is unverified: it predates verification. Run it again: {record.config.command}")
    if record.verification not in (None, "passed"):
        raise MdabenchError(describe_failure(record.label, record.verification))


def _check_intervals(record: Record) -> None:
    for name in (name for name in HEADLINE if name in record.metrics):
        stated, sums = (record.metrics[name].low, record.metrics[name].high), record.sums_of(name)
        for ours, theirs in zip(interval_of(name, sums), stated, strict=True):
            if (ours is None) != (theirs is None) or abs((ours or 0) - (theirs or 0)) > rounding_of(sums):
                raise MdabenchError(f"the interval of its {name} is not the one that its sums give")


def _is_installed(kind: type[Spec], config: RunConfig) -> bool:
    """Records come from strangers, so no file that one names is read."""
    name = getattr(config, kind.kind)
    if name == FILE_DATASET or all(spec.name != name for spec in installed().all(kind)):
        return False
    return not any(isinstance(value, Path) for value in config.plugin(kind).changed.values())


def _check_fingerprints(record: Record, known: dict[str, tuple[ComparisonKey, int]]) -> str:
    config = record.config.with_model(CONTROL)
    if record.table.grid < GRID_VERSION:
        raise MdabenchError(f"fingerprints of the earlier grid cannot be checked. Run again: {record.config.command}")
    for kind, name in ((DatasetSpec, record.dataset.name), (ProtocolSpec, config.protocol)):
        if not _is_installed(kind, config):
            raise MdabenchError(
                f"its arithmetic is right, but its fingerprints cannot be checked, as {name} is no installed "
                f"{kind.kind}, or read a file. Install it as a plugin, or import a dataset with `mdabench data import`"
            )
    if config.identity not in known:
        recorder = Recorder(config.experiment())
        known[config.identity] = recorder.table, len(recorder.folds)
    table, fits = known[config.identity]
    compared = ("data", "folds", "sampled", "seed", "test_negatives", "leaks", "train_fraction", "smallest_fraction")
    wrong = [field for field in compared if getattr(table, field) != getattr(record.table, field)]
    if wrong or fits != record.fits:
        raise MdabenchError(f"its {' and '.join(wrong or ['fits'])} are not those that its settings give")
    return "fingerprints right"


def _check_rerun(record: Record, tolerance: float, execution: ExecutionConfig) -> str:
    config = record.config
    if not _is_installed(ModelSpec, config):
        raise MdabenchError(f"it cannot be rerun, as {config.model} is no installed model, or read a file")
    # Its own values, in case the defaults have changed since.
    fixed = {name: value for name, value in record.model.parameters.items() if name not in record.searched}
    (again,) = records_of([config.with_settings(model=fixed)], execution)
    _check_verification(again)
    if again.metrics.keys() != record.metrics.keys():
        raise MdabenchError(f"a rerun has other metrics. {again.warning or record.warning}")
    gaps = {
        name: abs(again.metrics[name].mean - record.metrics[name].mean) for name in HEADLINE if name in again.metrics
    }
    if not gaps or gaps[worst := max(gaps, key=gaps.__getitem__)] <= ROUNDING:
        return "a rerun gives the same figures"
    if gaps[worst] > tolerance:
        elsewhere = f" It was made on {record.hardware}." if again.hardware != record.hardware else ""
        found, stated = (each.metrics[worst].mean for each in (again, record))
        raise MdabenchError(f"a rerun gives {worst} {found:.4f}, not {stated:.4f}.{elsewhere}")
    return f"a rerun agrees within {gaps[worst]:.4f}"
