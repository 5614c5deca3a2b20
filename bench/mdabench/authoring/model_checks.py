"""The checks on a model."""

from contextlib import suppress

import numpy as np

from mdabench.authoring import specimens
from mdabench.data.dataset import Dataset
from mdabench.evaluation.experiment import Experiment, PreparedFold
from mdabench.evaluation.metrics import measure
from mdabench.evaluation.ranking import Ranks
from mdabench.execution.fitting import ModelConfig
from mdabench.execution.seeding import with_global_seed
from mdabench.execution.watching import watched
from mdabench.registry.discovery import installed
from mdabench.registry.specs import Configured, ModelSpec, ProtocolSpec, SamplerSpec
from mdabench.registry.tracking import data_files
from mdabench.support.arrays import Matrix, to_numpy
from mdabench.support.errors import NotApplicable, PluginError
from mdabench.support.hashing import digest
from mdabench.training.returned import Prediction, checked_prediction
from mdabench.training.view import View

CHANCE_TOLERANCE = 0.04
_BATCH_CORRELATION = 0.99


def shape(model: Configured) -> None:
    prepared = first_folds(_small(), model)[0]
    if (found := _raw_scores(model, prepared).shape) != prepared.view.shape:
        raise PluginError(f"It returned scores of shape {found} for a view of shape {prepared.view.shape}.")


def finite_scores(model: Configured) -> None:
    if not np.isfinite(_raw_scores(model, first_folds(_small(), model)[0])).all():
        raise PluginError("Some of its scores are NaN or infinite.")


def same_seed_same_result(model: Configured) -> None:
    first, second = (_raw_scores(model, first_folds(_small(), model)[0]) for _ in range(2))
    if not np.array_equal(first, second, equal_nan=True):
        raise PluginError("Two fits of one view differ. Take all randomness from context.seed or context.rng.")


def inputs_unchanged(model: Configured) -> None:
    prepared = first_folds(_small(), model)[0]
    before = view_digest(prepared.view)
    _raw_scores(model, prepared)
    if view_digest(prepared.view) != before:
        raise PluginError("It changed an array of its view. Copy first: torch.from_numpy shares memory.")


def empty_and_non_square(model: Configured) -> None:
    def fit(dataset: Dataset) -> None:
        prepared = first_folds(dataset, model)[0]
        checked_prediction(
            _raw_scores(model, prepared), prepared.view, f"On {prepared.view.shape} with empty nodes, it"
        )

    fit(specimens.with_empty_nodes(45, 26))
    if not _model_config(model).spec.needs:
        with suppress(NotApplicable):
            fit(specimens.with_empty_nodes(26, 45, bare=True))


def batch_equals_single_fits(model: Configured) -> None:
    if not hasattr(batched := model.build(), "fit_many"):
        return
    prepared_folds = first_folds(_small(), model)
    together = batched.fit_many(
        [prepared.view for prepared in prepared_folds],
        [_model_config(model).context(prepared) for prepared in prepared_folds],
    )
    for prepared, returned in zip(first_folds(_small(), model), together, strict=True):
        alone, batch = _raw_scores(model, prepared).ravel(), _as_array(returned).ravel()
        # Long training lets rounding differences grow, so the scores need only tell the same story.
        if not np.allclose(alone, batch) and not np.corrcoef(alone, batch)[0, 1] > _BATCH_CORRELATION:
            raise PluginError("fit_many differs from fit. Each view's scores must come from that view alone.")


def chance_on_random_labels(model: Configured) -> None:
    experiment = _five_folds(specimens.random_labels(), model)
    # One process fits all folds in turn and in one node order, so that any state between them shows.
    ranks = Ranks.concatenate(
        [prepared.rank(_raw_scores(model, prepared)) for prepared in map(experiment.prepare, experiment.folds())]
    )
    auroc = measure(ranks, experiment.rules, sampled_pool=False)["auroc"].mean() or 0
    if abs(auroc - 0.5) > CHANCE_TOLERANCE:
        raise PluginError(
            f"Its AUROC on random labels is {auroc:.3f}, not 0.5, so hidden labels reach it. "
            "Look for state that is kept between fits."
        )


def no_undeclared_input(model: Configured) -> None:
    config = _model_config(model)
    # A model that reads its own data may well fail on this made-up data, and then has already read it.
    with watched(model, config.sampler) as files, suppress(Exception):
        _raw_scores(model, first_folds(_small(), model)[0])
    if names := data_files(files):
        raise PluginError(
            f"It reads {', '.join(names)} by itself, which may hold test labels. Declare that with --row-input or "
            "--column-input, list it in the model's `needs`, and read view.rows.inputs[NAME]."
        )


CHECKS = (
    no_undeclared_input,
    shape,
    finite_scores,
    same_seed_same_result,
    inputs_unchanged,
    empty_and_non_square,
    batch_equals_single_fits,
    chance_on_random_labels,
)


def first_folds(dataset: Dataset, plugin: Configured) -> list[PreparedFold]:
    experiment = _five_folds(dataset, plugin)
    return [experiment.prepare(fold) for fold in list(experiment.folds())[:2]]


def view_digest(view: View) -> str:
    arrays = [view.labels, view.graph, *view.links]
    for side in (view.rows, view.columns):
        arrays += [side.degree, side.gip, side.primary, side.integrated, *side.others.values(), *side.inputs.values()]
    return digest(*arrays)


def _five_folds(dataset: Dataset, plugin: Configured) -> Experiment:
    dataset, inputs = specimens.with_needs(dataset, getattr(plugin.spec, "needs", ()))
    return Experiment(dataset, installed().find(ProtocolSpec, "5fcv").configure()).with_inputs(inputs)


def _small() -> Dataset:
    return specimens.random_labels(40, 40, 400)


def _model_config(model: Configured) -> ModelConfig:
    assert isinstance(model.spec, ModelSpec)
    return ModelConfig(model, installed().find(SamplerSpec, model.spec.sampler).configure())


def _raw_scores(model: Configured, prepared: PreparedFold) -> Matrix:
    def fit() -> object:
        return model.build().fit(prepared.view, _model_config(model).context(prepared))

    with watched(model, _model_config(model).sampler):
        return _as_array(with_global_seed(prepared.seed, fit))


def _as_array(returned: object) -> Matrix:
    scores = returned.scores if isinstance(returned, Prediction) else returned
    return to_numpy(scores).astype(float)
