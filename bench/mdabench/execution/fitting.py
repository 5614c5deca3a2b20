"""Fits a model on folds. This is the task that workers run, on this machine or on a cluster."""

import os
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mdabench.data.folds import Fold
from mdabench.evaluation.experiment import Experiment, FitInput, PreparedFold
from mdabench.evaluation.ranking import Ranks
from mdabench.execution.devices import device_name, is_out_of_memory
from mdabench.execution.isolation import Permutation, isolate_input
from mdabench.execution.score_samples import ScoreSample
from mdabench.execution.seeding import ONE_AT_A_TIME, get_generator_states, with_global_seed
from mdabench.execution.tuning import Tuned
from mdabench.execution.watching import is_imported, watched
from mdabench.registry.specs import Configured, ModelSpec
from mdabench.registry.tracking import data_files
from mdabench.support.arrays import Matrix, to_numpy
from mdabench.support.errors import PluginError, blaming
from mdabench.support.files import slug
from mdabench.support.hashing import derive_seed
from mdabench.support.memory import refuse_too_large
from mdabench.training.context import Context, Precision, Trace, check_needs
from mdabench.training.returned import Prediction, checked_prediction, is_large_array

SCORES = "scores"
_BYTES_OF_A_WORKER, _BYTES_OF_A_PAIR = 400_000_000, 25
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_fit_counts: Counter[object] = Counter()


@dataclass(frozen=True)
class ModelConfig:
    """A model with all of its settings: one row of a leaderboard."""

    plugin: Configured
    sampler: Configured
    ratio: float = 1.0
    precision: Precision = "float32"
    trials: int = 0
    searched: tuple[str, ...] = ()
    """The parameters that tuning may change."""
    device: str = "cpu"
    keeps_arrays: bool = False
    """Whether a fit's result brings its scores back."""

    @property
    def spec(self) -> ModelSpec:
        assert isinstance(self.plugin.spec, ModelSpec)
        return self.plugin.spec

    @property
    def is_third_party(self) -> bool:
        """Whether its fits are isolated and verified. The test suite does that for the built-in plugins."""
        return not (self.spec.is_built_in and self.sampler.spec.is_built_in)

    def import_plugins(self) -> None:
        with ONE_AT_A_TIME, watched(self.plugin, self.sampler):
            pass

    def memory_of_a_fit(self, shape: tuple[int, int]) -> int:
        """In bytes, on the host. It is refused if that is more than there is."""
        rows, columns = shape
        squares = self.spec.square_matrices if self.device == "cpu" else 0
        needed = _BYTES_OF_A_WORKER + 4 * squares * (rows**2 + columns**2) + _BYTES_OF_A_PAIR * rows * columns
        refuse_too_large(needed, f"One fit of {self.spec.name} on {rows:,} x {columns:,}")
        return needed

    def build(self) -> Any:
        return Tuned(self.plugin, self.searched, self.trials) if self.trials else self.plugin.build()

    def context(self, given: FitInput) -> Context:
        return Context(given.view, given.seed, self.sampler, self.ratio, given.split, self.device, self.precision)


@dataclass(frozen=True)
class FitVariant:
    """How a verification fit differs from the original fit."""

    name_seed: int | None = None
    """The seed of opaque node names, or None for the real names."""
    seed_offset: int = 0


@dataclass(frozen=True, eq=False)
class FitProbe:
    """What verification needs to know about a fit, in order to repeat it and to compare."""

    sample: ScoreSample
    predecessor_count: int
    """The fits of the model that its process made before it or in the same batch."""
    arithmetic: str
    """The device and the batch size, which decide the rounding together with the thread counts."""
    thread_variables: dict[str, str]
    torch_threads: int | None

    @classmethod
    def from_fit(cls, model: ModelConfig, prepared: PreparedFold, scores: Matrix, batch_size: int) -> "FitProbe":
        return cls(
            ScoreSample.from_scores(scores, prepared.tested),
            _fit_counts[model.spec.target] - 1,
            f"{device_name(model.device)}, batch of {batch_size}",
            {name: os.environ[name] for name in _THREAD_VARIABLES if name in os.environ},
            sys.modules["torch"].get_num_threads() if "torch" in sys.modules else None,
        )


@dataclass(frozen=True, eq=False)
class FitResult:
    """What comes back from a fit."""

    ranks: Ranks
    collapsed: bool
    seconds: float
    diagnostics: dict[str, Any]
    trace: Trace
    arrays: dict[str, Any] = field(default_factory=dict)
    """On request: its scores, and the arrays among its diagnostics."""
    probe: FitProbe | None = None
    """For a third-party model."""

    @classmethod
    def of(cls, prepared: PreparedFold, prediction: Prediction, seconds: float, trace: Trace) -> "FitResult":
        scores = prediction.scores
        collapsed = bool(scores[0, 0] == scores[-1, -1]) and bool((scores == scores[0, 0]).all())
        small = {name: each for name, each in prediction.diagnostics.items() if not is_large_array(each)}
        return cls(prepared.rank(scores), collapsed, seconds, small, trace)

    def with_arrays(self, prediction: Prediction) -> "FitResult":
        own = {f"model_{slug(name)}": each for name, each in prediction.diagnostics.items() if is_large_array(each)}
        return replace(self, arrays={SCORES: to_numpy(prediction.scores), **own})


def fit_folds(experiment: Experiment, model: ModelConfig, folds: Sequence[Fold]) -> list[FitResult]:
    """Fit the folds together if the model can, in smaller batches if the GPU's memory runs out."""
    try:
        return _fit_together(experiment, model, folds)
    except PluginError as error:
        if len(folds) == 1 or not is_out_of_memory(error.__cause__):
            raise
    # Outside the handler, whose traceback would keep the failed batch in memory.
    half = len(folds) // 2
    return fit_folds(experiment, model, folds[:half]) + fit_folds(experiment, model, folds[half:])


def _fit_together(experiment: Experiment, model: ModelConfig, folds: Sequence[Fold]) -> list[FitResult]:
    if len(folds) > 1 or not is_imported(model.plugin):  # importing is no part of a fit's time
        with ONE_AT_A_TIME, watched(model.plugin, model.sampler):
            can_batch = hasattr(model.build(), "fit_many") and all(fold.grid is None for fold in folds)
        if len(folds) > 1 and not can_batch:
            return [result for fold in folds for result in _fit_together(experiment, model, [fold])]

    start, processor_start = time.perf_counter(), _processor_seconds()
    prepared_folds = [experiment.prepare(fold) for fold in folds]
    fitted = fit_inputs(model, prepared_folds)
    seconds = time.perf_counter() - start
    if model.device == "cpu":  # waiting for a shared core is no part of a fit's time
        seconds = min(seconds, _processor_seconds() - processor_start)
    seconds /= len(folds)
    results = []
    with blaming(model.spec.title):
        for prepared, (prediction, trace) in zip(prepared_folds, fitted, strict=True):
            result = FitResult.of(prepared, prediction, seconds, trace)
            if model.is_third_party:
                result = replace(result, probe=FitProbe.from_fit(model, prepared, prediction.scores, len(folds)))
            results.append(result.with_arrays(prediction) if model.keeps_arrays else result)
    return results


def _processor_seconds() -> float:
    """With those of the programs that a model has called."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def probe_fit(experiment: Experiment, model: ModelConfig, fold: Fold, variant: FitVariant) -> FitProbe:
    prepared = experiment.prepare(fold)
    seed = derive_seed(prepared.seed, variant.seed_offset) if variant.seed_offset else prepared.seed
    ((prediction, _),) = fit_inputs(model, [replace(prepared, seed=seed)], variant.name_seed)
    return FitProbe.from_fit(model, prepared, prediction.scores, 1)


def fit_inputs(
    model: ModelConfig, inputs: Sequence[FitInput], name_seed: int | None = None
) -> list[tuple[Prediction, Trace]]:
    """Fit a new instance of the model. A third-party model gets permuted inputs, and its scores are permuted back."""
    if not model.is_third_party:
        return _fit_instance(model, inputs)
    _fit_counts[model.spec.target] += len(inputs)
    permutations = [*map(Permutation.for_fit, inputs)]
    fitted = _fit_instance(model, [isolate_input(*pair, name_seed) for pair in zip(inputs, permutations, strict=True)])
    return [
        (replace(prediction, scores=permutation.invert().apply(prediction.scores)), trace)
        for (prediction, trace), permutation in zip(fitted, permutations, strict=True)
    ]


def _fit_instance(model: ModelConfig, inputs: Sequence[FitInput]) -> list[tuple[Prediction, Trace]]:
    views, title = [fit_input.view for fit_input in inputs], model.spec.title
    check_needs(model.spec, views[0])

    def fit() -> list[tuple[Prediction, Trace]]:
        initial_states = get_generator_states()
        instance, contexts = model.build(), [*map(model.context, inputs)]
        with blaming(title):
            returned = instance.fit_many(views, contexts) if len(inputs) > 1 else [instance.fit(views[0], contexts[0])]
            states = get_generator_states()
            has_drawn = model.device != "cpu" or any(states[name] != state for name, state in initial_states.items())
            for context in contexts:
                context.trace.used_seed |= has_drawn
            return [
                (checked_prediction(scores, view, title), context.trace)
                for view, context, scores in zip(views, contexts, returned, strict=True)
            ]

    # An import may draw random numbers too, and happens only in a worker's first fit, so it comes before the seeding.
    with ONE_AT_A_TIME, watched(model.plugin, model.sampler) as files:
        fitted = with_global_seed(derive_seed(inputs[0].seed, "global"), fit)
    for view, (_, trace) in zip(views, fitted, strict=True):
        trace.files, trace.folder = files, str(Path.cwd()) if data_files(files) else None
        sides = {"rows": view._rows, "columns": view._columns}
        trace.inputs = sorted(f"{axis}:{name}" for axis, side in sides.items() for name in side.accessed_inputs)
    return fitted
