"""A record's repeats. Repeat r has the same folds whatever their number, so the first ones are a record too."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mdabench.evaluation.statistics import Sums, interval
from mdabench.results.records import ComparisonKey, Estimate, Record, Repeat, Stratum, stacked_sums

DECIMALS = 8


def rounded(numbers: Any, decimals: int = DECIMALS) -> Any:
    return None if numbers is None else np.round(numbers, decimals).tolist()


def spread(values: Sequence[float]) -> float | None:
    return rounded(np.std(values, ddof=1)) if len(values) > 1 else None


def between_parts(parts: Mapping[str, Mapping[str, float]], metric: str) -> float | None:
    return spread([means[metric] for means in parts.values() if metric in means])


def interval_of(metric: str, sums: Sums) -> tuple[float, float] | tuple[None, None]:
    """Within the metric's range, which the error of a few repeats can pass."""
    low, high = interval(sums)
    if low is None or high is None:
        return None, None
    return max(low, -1.0 if metric == "mcc" else 0.0), min(high, 1.0)


def combined(repeats: Sequence[Repeat]) -> dict[str, Any]:
    """The figures of a record with these repeats. With several, the sums stay in the repeats alone."""
    if len(repeats) == 1:
        return {name: value for name, value in repeats[0] if name != "folds"} | {"repeats": []}
    counts = ("fits", "collapsed_fits", "positives", "warm_positives", "seconds")
    part_names = dict.fromkeys(part for each in repeats for part in each.parts)
    parts = {part: _means([each.parts[part] for each in repeats if part in each.parts]) for part in part_names}
    metrics = [name for name in repeats[0].metrics if all(name in each.metrics for each in repeats)]
    return {
        **{name: round(sum(getattr(each, name) for each in repeats), 3) for name in counts},
        "metrics": {name: _estimate(repeats, name, between_parts(parts, name)) for name in metrics},
        "parts": parts,
        "strata": {axis: _strata(s for each in repeats for s in each.strata[axis]) for axis in repeats[0].strata},
        "curves": _means([each.curves for each in repeats], 4),
        "sums": {},
        "repeats": list(repeats),
    }


def _means(tables: Sequence[Mapping[str, Any]], decimals: int = DECIMALS) -> dict[str, Any]:
    names = dict.fromkeys(name for table in tables for name in table)
    return {
        name: rounded(np.mean([table[name] for table in tables if name in table], axis=0), decimals) for name in names
    }


def _estimate(repeats: Sequence[Repeat], metric: str, sd: float | None) -> Estimate:
    means = [each.metrics[metric].mean for each in repeats]
    mean, low, high = float(np.mean(means)), None, None
    if sums := stacked_sums(repeats, next(iter(repeats[0].sums)), metric):
        mean, (low, high) = float(sums[0].sum() / sums[1].sum()), interval_of(metric, sums)
    return Estimate(mean=rounded(mean), low=rounded(low), high=rounded(high), sd=sd, repeat_sd=spread(means))


def _strata(strata: Iterable[Stratum]) -> list[Stratum]:
    by_links: dict[str, list[Stratum]] = {}
    for stratum in strata:
        by_links.setdefault(stratum.links, []).append(stratum)

    def mean(group: list[Stratum], metric: str) -> Any:
        present = {each: value for each in range(len(group)) if (value := getattr(group[each], metric)) is not None}
        weights = [group[each].positives for each in present]
        return rounded(np.average([*present.values()], weights=weights)) if present else None

    return [
        Stratum(
            links=links,
            positives=sum(each.positives for each in group),
            auroc=mean(group, "auroc"),
            auroc_warm=mean(group, "auroc_warm"),
        )
        for links, group in by_links.items()
    ]


def tables_of(record: Record) -> list[ComparisonKey]:
    """The table of its first repeat, that of its first two, and so on to its own."""
    return [record.table.model_copy(update={"folds": each.folds}) for each in record.repeats] or [record.table]


def cut_to(record: Record, table: ComparisonKey) -> Record | None:
    """The record of as many of its first repeats as that table has, or None if it has other folds or too few."""
    if table == record.table:
        return record
    if table not in (tables := tables_of(record)):
        return None
    count = tables.index(table) + 1
    settings = {name: value for name, value in record.config.settings.protocol.items() if name != "repeats"}
    config = record.config.with_settings(protocol=settings | ({"repeats": count} if count > 1 else {}))
    return record.model_copy(update={**combined(record.repeats[:count]), "table": table, "config": config})


def all_cut_to(records: Iterable[Record], table: ComparisonKey) -> list[Record]:
    """Each row that has the repeats of that table, once. A record with just those comes before a longer one."""
    rows: dict[object, Record] = {}
    for record in sorted(records, key=lambda each: len(each.repeats)):
        if cut := cut_to(record, table):
            rows.setdefault(cut.relative_path, cut)
    return list(rows.values())


def on_shared_repeats(first: Record, second: Record) -> tuple[Record, Record] | None:
    """Both on the repeats that they share, or None if they are not of the same folds."""
    table = min(first, second, key=lambda record: len(record.repeats)).table
    a, b = cut_to(first, table), cut_to(second, table)
    return (a, b) if a and b else None
