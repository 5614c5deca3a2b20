"""The checks on samplers, protocols and datasets."""

from collections.abc import Callable

import numpy as np

from mdabench.authoring import specimens
from mdabench.authoring.model_checks import first_folds, view_digest
from mdabench.data.auditing.stored_similarities import find_label_traces
from mdabench.data.dataset import Dataset
from mdabench.data.loading import build_dataset, build_unaudited_dataset
from mdabench.evaluation.experiment import Experiment
from mdabench.registry.specs import Configured, Kind
from mdabench.support.errors import PluginError
from mdabench.training.context import sample


def distinct_zeros(sampler: Configured) -> None:
    for dataset in (specimens.with_empty_nodes(45, 26), specimens.with_empty_nodes(26, 45, bare=True)):
        view = first_folds(dataset, sampler)[0].view
        for count in (1, view.links.size, view.labels.size - view.links.size):
            sample(sampler, view, count, seed=0)


def same_seed_same_negatives(sampler: Configured) -> None:
    view = first_folds(specimens.with_empty_nodes(45, 26), sampler)[0].view
    if not np.array_equal(sample(sampler, view, 100, seed=0), sample(sampler, view, 100, seed=0)):
        raise PluginError("Two draws with one seed differ. Take all randomness from rng.")


def inputs_unchanged(sampler: Configured) -> None:
    view = first_folds(specimens.with_empty_nodes(45, 26), sampler)[0].view
    before = view_digest(view)
    sample(sampler, view, 100, seed=0)
    if view_digest(view) != before:
        raise PluginError("It changed an array of its view. Copy first.")


def well_formed_folds(protocol: Configured) -> None:
    experiment = Experiment(specimens.with_twins_and_dates(), protocol)
    for fold in experiment.folds():
        experiment.check(fold)


def same_seed_same_folds(protocol: Configured) -> None:
    dataset = specimens.with_twins_and_dates()
    if _fold_keys(protocol, dataset) != _fold_keys(protocol, dataset):
        raise PluginError("Two splits with one seed differ. Take all randomness from the seed.")


def _fold_keys(protocol: Configured, dataset: Dataset) -> list[str]:
    return [fold.fingerprint for fold in Experiment(dataset, protocol).folds()]


def loads_the_same_twice(source: Configured) -> None:
    if build_dataset(source).fingerprint != build_dataset(source).fingerprint:
        raise PluginError("Two loads differ, so no two results could be compared. Seed it, and sort any sets.")


def no_label_trace_in_independent_similarities(source: Configured) -> None:
    dataset = build_unaudited_dataset(source)
    for (side, key), trace in find_label_traces(dataset).items():
        raise PluginError(f"The {key} {getattr(dataset, side).kind} similarity is marked independent, but {trace}.")


CHECKS: dict[Kind, tuple[Callable[[Configured], None], ...]] = {
    "sampler": (distinct_zeros, same_seed_same_negatives, inputs_unchanged),
    "protocol": (well_formed_folds, same_seed_same_folds),
    "dataset": (loads_the_same_twice, no_label_trace_in_independent_similarities),
}
