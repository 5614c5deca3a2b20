"""Paired tests of records. A record with one repeat gets its variance over seeds from records with several."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from mdabench.evaluation.metrics import HEADLINE, MATCHED
from mdabench.evaluation.statistics import MIN_UNITS, Difference, Variance, compute_difference, compute_repeat_variance
from mdabench.leaderboard.admission import read_records
from mdabench.leaderboard.folders import published_folder
from mdabench.leaderboard.marks import is_built_in
from mdabench.results.records import EXTERNAL, SUM_DECIMALS, ComparisonKey, Record, stacked_sums
from mdabench.results.repeats import tables_of
from mdabench.support.files import slug

_NODE_PROTOCOLS = {"new-disease": "columns", "new-mirna": "rows", "local-cv": "columns"}
"""The built-in protocols that can give each node fits of its own, with the side of those nodes."""


@dataclass(frozen=True)
class RepeatSummary:
    """What a record with several repeats shows about its model's seeds. The counts are those of one repeat."""

    entry_key: Hashable
    determinism_key: Hashable
    is_deterministic: bool
    protocol: str
    first_table: ComparisonKey
    fit_count: int
    link_count: int
    variances: dict[str, Variance]


class PairedTester:
    """Tests records that have the same folds. Its sources of repeats are the published records and `records`."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._load_published_summaries = cache(_load_published_summaries)
        self._summaries: defaultdict[Path, list[RepeatSummary]] = defaultdict(list)
        for record in records:
            if summary := _summarize_repeats(record):
                self._summaries[record.relative_path.parent].append(summary)

    def compare(self, first: Record, second: Record, metric: str) -> Difference:
        """`first` minus `second`."""
        return self._test(metric, first, second)

    def compare_with_popularity(self, record: Record) -> Difference | None:
        """`auroc_matched` minus 0.5, the value of `degree` for every link. None if `record` lacks that metric."""
        has_totals = stacked_sums(record.repeats or [record], record.resampled, MATCHED) is not None
        return self._test(MATCHED, record, None) if has_totals else None

    def _test(self, metric: str, first: Record, second: Record | None) -> Difference:
        """`first` minus `second`, or minus 0.5 if that is None."""
        totals, weights = first.sums_of(metric)
        baseline = second.sums_of(metric)[0] if second else weights / 2
        # Stored totals are rounded, and a constant rounding error would be significant.
        baseline = np.where(abs(totals - baseline) < 10.0**-SUM_DECIMALS, totals, baseline)
        folds = _get_fold_means(first, metric)
        baseline_folds = _get_fold_means(second, metric) if second else dict.fromkeys(folds, 0.5)
        fold_differences = [mean - baseline_folds[fold] for fold, mean in folds.items() if fold in baseline_folds]
        variances = [
            _select_variance(record, metric, self._get_summaries(record))
            for record in (first, second)
            if record and self._needs_seed_variance(record)
        ]
        known_variances = [variance for variance in variances if variance]
        difference = compute_difference((totals, weights), (baseline, weights), known_variances, fold_differences)
        if None not in variances or not difference.is_tested or np.array_equal(totals, baseline):
            return difference
        has_repeats_option = "repeats" in first.protocol.parameters
        reason = "needs --repeats 3" if has_repeats_option else "needs a protocol that has --repeats"
        return Difference(difference.mean, untested_reason=reason)

    def _needs_seed_variance(self, record: Record) -> bool:
        """Whether `record` may have variance over seeds that its own totals do not show."""
        if record.repeats or _has_separate_fits_per_node(record):
            return False
        return not _is_deterministic(record, self._get_summaries(record))

    def _get_summaries(self, record: Record) -> list[RepeatSummary]:
        """Local records count only for their own board, so that its page does not depend on other boards."""
        published = self._load_published_summaries(record.model.name) if record.model.distribution else []
        return [*self._summaries.get(record.relative_path.parent, ()), *published]


def _get_fold_means(record: Record, metric: str) -> dict[str, float]:
    """The value of each fit, if all are stored. Empty for external scores, whose fits may share one seed."""
    means = {part: values[metric] for part, values in record.parts.items() if metric in values}
    return means if len(means) == record.fits >= MIN_UNITS and not record.table.external else {}


def _has_separate_fits_per_node(record: Record) -> bool:
    """Whether no fit tests two nodes. Each fit has its own seed, so the variance over nodes then includes the seeds."""
    protocol = record.protocol
    if record.fits == record.positives:
        return True
    if protocol.distribution != "mdabench" or _NODE_PROTOCOLS.get(protocol.name) != record.resampled:
        return False
    parameters = protocol.parameters
    return protocol.name == "local-cv" or parameters.get("folds") == "all" or bool(parameters.get("disease"))


def _is_deterministic(record: Record, summaries: Sequence[RepeatSummary]) -> bool:
    if record.config.tune:  # the trials and the inner split are random
        return False
    if record.stochastic is not None:
        return not record.stochastic
    key = _get_determinism_key(record)
    return any(summary.is_deterministic for summary in summaries if summary.determinism_key == key)


def _select_variance(record: Record, metric: str, summaries: Sequence[RepeatSummary]) -> Variance | None:
    """The variance of the same entry: on the same folds, else under the same protocol, else under any."""
    key = _get_entry_key(record)
    matches = [summary for summary in summaries if summary.entry_key == key and metric in summary.variances]
    same_folds = [summary for summary in matches if summary.first_table == record.table]
    same_protocol = [summary for summary in matches if summary.protocol == record.protocol.name]
    # The test never uses less than the variance between the record's own folds. Without them, err on the high side.
    has_folds = bool(_get_fold_means(record, metric))

    def scale_variance(summary: RepeatSummary) -> Variance:
        value, degrees_of_freedom = summary.variances[metric]
        link_ratio, fit_ratio = summary.link_count / record.positives, summary.fit_count / record.fits
        return Variance(value * (link_ratio if has_folds else max(1, link_ratio, fit_ratio)), degrees_of_freedom)

    return (min if has_folds else max)(map(scale_variance, same_folds or same_protocol or matches), default=None)


def _get_entry_key(record: Record) -> Hashable:
    """Equal for runs of one model with the same settings and inputs. Code that is not installed must be unchanged."""
    model = record.model
    code = (record.code or record.created) if model.distribution in ("", EXTERNAL) else None
    identity = record.config.but(model=model.name, name=None).row_identity
    inputs = record.undeclared_fingerprint, *(declared.fingerprint for declared in record.inputs)
    return model.distribution, model.origin, code, identity, inputs, record.config.train_fraction


def _get_determinism_key(record: Record) -> Hashable:
    """No setting makes a deterministic built-in model stochastic, except by drawing negatives or by tuning."""
    if is_built_in(record) and not record.config.tune and record.sampler is None:
        return record.model.name
    return _get_entry_key(record)


def _summarize_repeats(record: Record) -> RepeatSummary | None:
    repeats = record.repeats
    sums = {name: stacked_sums(repeats, record.resampled, name) for name in HEADLINE} if repeats else {}
    if not (variances := {name: compute_repeat_variance(totals) for name, totals in sums.items() if totals}):
        return None
    return RepeatSummary(
        entry_key=_get_entry_key(record),
        determinism_key=_get_determinism_key(record),
        is_deterministic=not record.collapsed_fits and all(repeat.sums == repeats[0].sums for repeat in repeats),
        protocol=record.protocol.name,
        first_table=tables_of(record)[0],
        fit_count=repeats[0].fits,
        link_count=repeats[0].positives,
        variances=variances,
    )


def _load_published_summaries(model_name: str) -> list[RepeatSummary]:
    paths = sorted(published_folder().glob(f"*/records/*/{slug(model_name)}-*.json"))
    return [summary for path in paths if (summary := _read_summary(path, path.stat().st_mtime_ns))]


@lru_cache(maxsize=4096)
def _read_summary(path: Path, modification_time: int) -> RepeatSummary | None:
    """`modification_time` is only part of the cache key."""
    records, _ = read_records([path])
    return _summarize_repeats(records[path]) if records else None
