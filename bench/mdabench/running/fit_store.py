"""One model's fits while a run gathers them: from the caches, or as they come from the workers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mdabench.data.folds import Fold
from mdabench.evaluation.declared import Declared
from mdabench.execution.cache import FitCache
from mdabench.execution.fitting import FitResult, ModelConfig
from mdabench.execution.kept_scores import ScoreCache, is_worth_keeping, trim_scores
from mdabench.execution.workers import Finished, FitJob, Numbered
from mdabench.results.recording import Recorder
from mdabench.running.run_verifier import RunVerifier
from mdabench.running.saved_scores import ScoreWriter
from mdabench.training.context import Trace

WHOLE = slice(None)


class FitStore:
    def __init__(
        self,
        recorder: Recorder,
        inputs: Sequence[Declared],
        model: ModelConfig,
        scores_to: Path | None,
        part: slice = WHOLE,
    ) -> None:
        experiment = recorder.experiment.with_inputs(inputs)
        self._folds, self._keys = recorder.folds, recorder.fold_keys
        self.wanted = range(len(self._keys))[part]
        self._writer = ScoreWriter(scores_to, len(self._keys), model.is_third_party) if scores_to else None
        self._ranks = FitCache(experiment, model)
        self._scores = ScoreCache(experiment, model) if is_worth_keeping(experiment, len(self._keys)) else None
        self._in_flight: dict[int, Fold] = {}
        self.experiment, self.code = experiment, self._ranks.code
        self.model = replace(model, keeps_arrays=bool(scores_to or (self._scores and self.code)))
        self.job = FitJob(experiment, self.model)
        self.fits: dict[int, FitResult] = {}
        self.verifier: RunVerifier | None = None
        if model.is_third_party:
            self.verifier = RunVerifier(self.job, self._folds, self._keys, is_cached=self.code is not None)

    def _is_usable(self, trace: Trace) -> bool:
        return self.verifier is None or self.verifier.accept_cached_fit(trace.run_id)

    def load(self) -> None:
        for number in () if self._writer else self.wanted:
            if (fit := self._ranks.load(self._keys[number])) and self._is_usable(fit.trace):
                self.fits[number] = fit
        for number, fold in enumerate(self._folds if self._scores else ()):
            kept = self._scores.load(self._keys[number]) if self._scores and self._lacks(number) else None
            if kept and self._is_usable(kept.trace):
                prepared = self.experiment.prepare(fold)
                self.fits[number] = kept.ranked(prepared)
                self._ranks.save(self._keys[number], self.fits[number])
                if self._writer:
                    self._writer.write(number, prepared, kept.arrays)

    def missing(self) -> Iterator[Numbered]:
        for number, fold in enumerate(self._folds):
            if self._lacks(number):
                self._in_flight[number] = fold
                yield number, fold

    def _lacks(self, number: int) -> bool:
        return number in self.wanted and number not in self.fits

    def add(self, finished: Finished) -> None:
        for number, fit in finished:
            fold = self._in_flight.pop(number)
            if self.verifier and fit.probe:
                self.verifier.add_fit(number, fit.probe)
                fit.trace.run_id = self.verifier.run_id
            self._ranks.save(self._keys[number], fit)
            if self._scores:
                self._scores.save(self._keys[number], fit)
            if self._writer:
                self._writer.write(number, self.experiment.prepare(fold), fit.arrays)
            self.fits[number] = replace(fit, arrays={}, probe=None)
        if self._scores and len(self.fits) == len(self.wanted):
            trim_scores()

    def remove_from_cache(self) -> None:
        for number in self.fits:
            self._ranks.remove(self._keys[number])
            if self._scores:
                self._scores.remove(self._keys[number])

    def finish(self) -> list[FitResult]:
        if self._writer:
            self._writer.finish()
        return [self.fits[number] for number in self.wanted]
