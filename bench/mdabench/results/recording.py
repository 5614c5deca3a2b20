"""Turns a model's fits into a record."""

import importlib.metadata
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mdabench.data.dataset import Dataset
from mdabench.evaluation.declared import Declared
from mdabench.evaluation.experiment import Experiment
from mdabench.evaluation.metrics import HEADLINE, METRIC_VERSION, Metric, curves, measure, scope_of
from mdabench.evaluation.ranking import Pool, Ranks
from mdabench.evaluation.statistics import MIN_UNITS, interval
from mdabench.execution.fitting import FitResult, ModelConfig
from mdabench.execution.verification import Verdict
from mdabench.registry.provenance import library_versions, source_file
from mdabench.registry.specs import Axis, Configured, DatasetSpec, Rules
from mdabench.registry.tracking import data_files
from mdabench.results.config import RunConfig, shareable
from mdabench.results.records import (
    EXTERNAL,
    SUM_DECIMALS,
    ComparisonKey,
    DeclaredInput,
    Estimate,
    Plugin,
    Record,
    Repeat,
    Stratum,
    UnitSums,
    origin_of,
)
from mdabench.results.repeats import between_parts, combined, rounded
from mdabench.support.arrays import Indices
from mdabench.support.errors import blaming
from mdabench.support.hashing import digest
from mdabench.support.text import in_own_words

_STRATA = (1, 5, 20, 100)
_MAX_DIAGNOSTICS = 100


class Recorder:
    """Makes the records of one experiment."""

    def __init__(self, experiment: Experiment, *, external: bool = False) -> None:
        self.experiment = experiment
        self.folds = experiment.folds()
        self.fold_keys: list[str] = []
        self._parts: list[str | None] = []
        self._repeats: list[int] = []
        tested = np.zeros(experiment.dataset.shape, dtype=bool)
        with blaming(experiment.protocol.spec.title):
            for fold in self.folds:
                self.fold_keys.append(fold.fingerprint)
                self._parts.append(fold.part)
                self._repeats.append(fold.repeat)
                tested[fold.tested] = True
        self.table = ComparisonKey(
            data=experiment.dataset.fingerprint,
            folds=self._fingerprint(max(self._repeats)),
            seed=experiment.seed,
            test_negatives=experiment.test_negatives,
            metric_version=METRIC_VERSION,
            sampled=experiment.rules.leave_one_out and bool((tested != experiment.dataset.labels).any()),
            external=external,
            leaks=list(experiment.leaks),
            grid=experiment.grid_version,
            train_fraction=experiment.train_fraction,
            smallest_fraction=experiment.smallest_fraction,
        )

    def _fingerprint(self, last_repeat: int) -> str:
        # Only the rules that differ from the defaults, so that a new kind of rule changes no fingerprint.
        rules = {name: value for name, value in vars(self.experiment.rules).items() if value != getattr(Rules, name)}
        keys = zip(self.fold_keys, self._repeats, strict=True)
        return digest([key for key, repeat in keys if repeat <= last_repeat], rules)

    def of_model(
        self,
        config: RunConfig,
        model: ModelConfig,
        inputs: Sequence[Declared],
        fits: Sequence[FitResult] | str,
        verdict: Verdict,
        **fields: Any,
    ) -> Record:
        """`fits` has one for each fold, or is the reason why the model is not applicable."""
        traces = [] if isinstance(fits, str) else [fit.trace for fit in fits]
        drew_negatives = any(trace.drew_negatives for trace in traces)
        if not drew_negatives:
            config = config.but(sampler=None, ratio=1.0).with_settings(sampler={})
        if traces:  # the entry names only the inputs that its model read
            accessed = {key for trace in traces for key in trace.inputs}
            inputs = [item for item in inputs if not item.is_used or f"{item.side}:{item.name}" in accessed]
        used = {(item.side, item.name) for item in inputs if item.is_used}
        recorded_inputs = [_input(item, config.inputs[item.side, item.name]) for item in inputs]
        if traces or inputs:
            rows = {name: source for name, source in config.row_inputs.items() if ("rows", name) in used}
            columns = {name: source for name, source in config.column_inputs.items() if ("columns", name) in used}
            config = config.but(row_inputs=rows, column_inputs=columns)
        files = {path: content for trace in traces for path, content in trace.files.items() if data_files([path])}
        results = self._not_applicable(fits) if isinstance(fits, str) else self._results(fits)
        if verdict.note:
            results["notes"] = [*results.get("notes", ()), verdict.note]
        return self._record(
            config,
            model=_plugin(model.plugin),
            sampler=_plugin(model.sampler) if drew_negatives else None,
            searched=list(model.searched),
            inputs=recorded_inputs,
            undeclared_inputs=data_files(files),
            undeclared_fingerprint=digest(sorted(files.values())) if files else "",
            stochastic=(bool(verdict.note) or any(trace.used_seed for trace in traces)) if traces else None,
            verification=verdict.status,
            fidelity=model.spec.fidelity,
            device=model.device,
            **fields,
            **results,
        )

    def of_scores(self, config: RunConfig, fits: Sequence[FitResult]) -> Record:
        """The record of scores that another program made."""
        model = Plugin(name=config.model, distribution=EXTERNAL)
        return self._record(config, model=model, device=EXTERNAL, hardware="unknown", code=None, **self._results(fits))

    def _record(self, config: RunConfig, model: Plugin, **fields: Any) -> Record:
        data, protocol = self.experiment.dataset, self.experiment.protocol
        unverified = bool(fields.get("undeclared_inputs")) or fields.get("verification") not in (None, "passed")
        return Record(
            config=config.with_settings(protocol=protocol.changed).stored(),
            model=model,
            dataset=_plugin(config.plugin(DatasetSpec)).model_copy(update={"name": data.name}),
            synthetic=data.synthetic,
            kinds={"rows": data.rows.kind, "columns": data.columns.kind},
            protocol=_plugin(protocol),
            definition=in_own_words(protocol.spec.summary, data.rows.kind, data.columns.kind),
            table=self.table.model_copy(update={"unverified": unverified}),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            versions={"mdabench": importlib.metadata.version("mdabench")} | library_versions([model.distribution]),
            **fields,
        )

    def _by_repeat(self) -> dict[int, list[int]]:
        """The numbers of each repeat's folds."""
        numbers: dict[int, list[int]] = {repeat: [] for repeat in sorted(self._repeats)}
        for number, repeat in enumerate(self._repeats):
            numbers[repeat].append(number)
        return numbers

    def _not_applicable(self, reason: str) -> dict[str, Any]:
        repeats = [Repeat(folds=self._fingerprint(key), fits=len(own)) for key, own in self._by_repeat().items()]
        return {**combined(repeats), "not_applicable": reason}

    def _results(self, results: Sequence[FitResult]) -> dict[str, Any]:
        rules, data, by_repeat = self.experiment.rules, self.experiment.dataset, self._by_repeat()
        ranks = [Ranks.concatenate([results[number].ranks for number in own]) for own in by_repeat.values()]
        _, tied, candidates = np.concatenate([each.counts[:, scope_of(rules), Pool.CANDIDATES] for each in ranks]).T
        if rules.new and (tied == candidates).all() and not all(result.collapsed for result in results):
            return self._not_applicable(f"it gives all pairs of a new {getattr(data, rules.new).kind} one score")

        resampled: Axis = "rows" if rules.new == "rows" or len(set(ranks[0].pairs.columns)) < MIN_UNITS else "columns"
        # Numbered as they first occur, so that a repeat's sums do not depend on later ones.
        nodes = dict.fromkeys(node for each in ranks for node in np.unique(getattr(each.pairs, resampled)).tolist())
        unit_of = np.zeros(max(nodes) + 1, dtype=int)
        unit_of[list(nodes)] = range(len(nodes))
        repeats = [
            self._repeat(repeat, {number: results[number] for number in own}, each, resampled, unit_of)
            for (repeat, own), each in zip(by_repeat.items(), ranks, strict=True)
        ]
        figures = combined(repeats)
        fit_notes = (note for result in results for note in result.trace.notes)
        diagnostics = [result.diagnostics for result in results[:_MAX_DIAGNOSTICS]]
        return figures | {
            "notes": list(dict.fromkeys([*self.experiment.notes(), *fit_notes]))[:_MAX_DIAGNOSTICS],
            "diagnostics": diagnostics if any(diagnostics) else [],
            "resampled": resampled,
            "sums": _of_headline(figures["sums"]),
            "repeats": [each.model_copy(update={"sums": _of_headline(each.sums)}) for each in figures["repeats"]],
        }

    def _repeat(self, repeat: int, fits: dict[int, FitResult], ranks: Ranks, side: Axis, unit_of: Indices) -> Repeat:
        rules, units = self.experiment.rules, unit_of[getattr(ranks.pairs, side)]
        metrics = measure(ranks, rules, sampled_pool=self.experiment.test_negatives is not None)
        names = [self._parts[number] for number in fits]
        part_of = np.repeat(np.array(names, dtype=object), [fit.ranks.pairs.size for fit in fits.values()])
        parts = {part: _means(metrics, part_of == part) for part in dict.fromkeys(names) if part is not None}
        estimates, sums = {}, {}
        for name, mean in _means(metrics).items():
            low, high = interval(exact := metrics[name].sums(units))
            estimates[name] = Estimate(mean=mean, low=rounded(low), high=rounded(high), sd=between_parts(parts, name))
            sums[name] = rounded(exact, SUM_DECIMALS)
        return Repeat(
            folds=self._fingerprint(repeat),
            fits=len(fits),
            collapsed_fits=sum(fit.collapsed for fit in fits.values()),
            positives=ranks.pairs.size,
            warm_positives=int(ranks.warm.sum()),
            seconds=round(sum(fit.seconds for fit in fits.values()), 3),
            metrics=estimates,
            parts=parts,
            strata=_strata(self.experiment.dataset, ranks, metrics),
            sums={side: sums},
            curves={name: rounded(points, 4) for name, points in curves(ranks, rules, metrics).items()},
        )


def _of_headline(sums: UnitSums) -> UnitSums:
    return {side: {name: own[name] for name in HEADLINE if name in own} for side, own in sums.items()}


def _means(metrics: dict[str, Metric], among: Any = None) -> dict[str, float]:
    means = {name: metric.mean(among) for name, metric in metrics.items()}
    return {name: rounded(mean) for name, mean in means.items() if mean is not None}


def _strata(data: Dataset, ranks: Ranks, metrics: dict[str, Metric]) -> dict[Axis, list[Stratum]]:
    """Results by how many links the positive's row, or its column, has in the whole dataset."""
    names = [f"{low}-{high - 1}" for low, high in pairwise(_STRATA)] + [f"{_STRATA[-1]}+"]
    degrees = data.labels.sum(axis=1), data.labels.sum(axis=0)
    strata: dict[Axis, list[Stratum]] = {"rows": [], "columns": []}
    for axis, nodes, degree in zip(strata, ranks.pairs, degrees, strict=True):
        for number, name in enumerate(names, 1):
            if (among := np.digitize(degree[nodes], _STRATA) == number).any():
                auroc, warm = (rounded(metrics[metric].mean(among)) for metric in ("auroc", "auroc_warm"))
                strata[axis].append(Stratum(links=name, positives=int(among.sum()), auroc=auroc, auroc_warm=warm))
    return strata


def _plugin(configured: Configured) -> Plugin:
    spec = configured.spec
    path = None if spec.distribution else source_file(spec)
    return Plugin(
        name=spec.name,
        distribution=spec.distribution,
        version=spec.version,
        parameters=shareable(configured.values),
        origin=origin_of(path) if path else "",
    )


def _input(declared: Declared, source: object) -> DeclaredInput:
    return DeclaredInput(
        name=declared.name,
        side=declared.side,
        kind=declared.input.kind,
        matched=declared.input.matched,
        nodes=declared.input.nodes,
        verdict=declared.audit.verdict,
        used=declared.is_used,
        fingerprint=digest(declared.input.values),
        directory=source.resolve().parent.name if isinstance(source, Path) else "",
    )
