"""Which records may stand on a board, and why each other one may not."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mdabench.evaluation.metrics import CURVE_POINTS, HEADLINE, METRIC_VERSION
from mdabench.results.config import CONTROL
from mdabench.results.records import SUM_DECIMALS, Record, read_record, stacked_sums
from mdabench.results.repeats import combined, tables_of
from mdabench.support.arrays import Matrix
from mdabench.support.errors import MdabenchError

ROUNDING = 1e-6
RECORD_FILES = "*/records/*/*.json"


def is_control(record: Record) -> bool:
    return (record.label, record.model.name, record.model.distribution) == (CONTROL, CONTROL, "mdabench")


def rounding_of(sums: tuple[Matrix, Matrix]) -> float:
    """How far a figure can move because each node's sums are stored rounded. Light nodes, as of one disease, add up."""
    _, weights = sums
    return ROUNDING + float(np.count_nonzero(weights) * 10.0**-SUM_DECIMALS / weights.sum())


def check_record(record: Record, name: object) -> None:
    """Refuse a leaky record, or one whose headline figures are not those of its own sums."""
    if record.table.leaks:
        raise MdabenchError(f"{name} was run with leaks ({', '.join(record.table.leaks)}), so it enters no board.")
    if record.table.metric_version != METRIC_VERSION:
        version = record.table.metric_version
        raise MdabenchError(f"{name} has metrics of version {version}, not {METRIC_VERSION}. Run it again.")
    if record.fits < 1 or any(len(points) != len(CURVE_POINTS) for points in record.curves.values()):
        raise MdabenchError(f"{name} is damaged: it has no fits, or curves of the wrong length.")
    for metric in (metric for metric in HEADLINE if metric in record.metrics):
        sums = stacked_sums(record.repeats or [record], record.resampled, metric)
        if sums is None or sums[1].sum(axis=1).min() <= 0 or sums[1].min() < 0:
            raise MdabenchError(f"{name} is damaged: it lacks the sums behind its {metric}.")
        stated, mean = record.metrics[metric].mean, sums[0].sum() / sums[1].sum()
        if abs(mean - stated) > rounding_of(sums):
            raise MdabenchError(f"{name} was edited: its {metric} is {stated:.6f}, and its sums give {mean:.6f}.")
    for number, repeat in enumerate(record.repeats, 1):
        check_record(record.model_copy(update=combined([repeat])), f"Repeat {number} of {name}")


def read_records(paths: Iterable[Path]) -> tuple[dict[Path, Record], list[str]]:
    """The records that are sound in themselves, and the reasons against the other files."""
    records, refused = {}, []
    for path in sorted(paths):
        try:
            check_record(record := read_record(path), path)
            records[path] = record
        except MdabenchError as error:
            refused.append(str(error))
    return records, refused


def admit(paths: Iterable[Path]) -> tuple[dict[Path, Record], list[str]]:
    """Those of the sound records that also fit among the others: in their folder, once, and comparable."""
    sound, refused = read_records(paths)
    controls: defaultdict[str, list[Record]] = defaultdict(list)
    for record in filter(is_control, sound.values()):
        controls[record.where].append(record)
    newest: dict[Path, Path] = {}
    for path, record in sorted(sound.items(), key=lambda item: item[1].created, reverse=True):
        place = record.relative_path
        if path.parent.parts[-3:] != place.parent.parts:
            refused.append(f"{path} is in the wrong folder. Move it to {place.parent}.")
        elif reason := _incomparable(record, controls[record.where]):
            refused.append(f"{path} cannot be compared with the other rows: {reason}.")
        elif (kept := newest.setdefault(place, path)) != path:
            refused.append(f"{path} is the same row as {kept.name}, which is no older. Remove one.")
    return {path: sound[path] for path in sorted(newest.values())}, refused


def _incomparable(record: Record, controls: list[Record]) -> str | None:
    """A run brings its own `degree`, so a record without one beside a table that has one is a stray."""
    own = next((control for control in controls if control.table == record.table), None)
    if own is None:
        return f"it differs from them in {differences(record, controls[0])}" if controls else None
    for metric in set(record.metrics) & set(own.metrics) & set(HEADLINE):
        weights = [each.sums_of(metric)[1] for each in (record, own)]
        if weights[0].shape != weights[1].shape or not np.allclose(weights[0], weights[1], atol=ROUNDING):
            return "it was tested on other links"
    return None


def differences(first: Record, second: Record) -> str:
    """Another number of repeats is no difference, since the first ones can be compared."""
    one, other = tables_of(first)[0], tables_of(second)[0]
    return ", ".join(field.replace("_", " ") for field, value in one if value != getattr(other, field)) or "repeats"
