"""Each fit of a third-party model gets private arrays in its own order, and built-in models need no isolation."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings, strategies as st

import mdabench
from helpers import bare, generated, installed_names, model_config, prepared_folds, quick, run
from mdabench import Prediction
from mdabench.execution.fitting import fit_inputs
from mdabench.execution.isolation import Permutation, isolate_input
from mdabench.registry.discovery import installed

pytestmark = pytest.mark.usefixtures("skip_verification")


def get_source_pairs(view, pairs):
    return {(view.rows._source_names[i], view.columns._source_names[j]) for i, j in zip(*pairs, strict=True)}


@pytest.mark.parametrize("protocol", ["5fcv", "new-family", "new-disease", "temporal", "by-paper"])
@settings(max_examples=3)
@given(seed=st.integers(0, 10_000), leaks=st.sampled_from([(), ("full-graph", "full-gip", "test-epoch")]))
def test_an_isolated_view_is_the_same_view_in_another_order(protocol, seed, leaks):
    prepared = prepared_folds(generated(seed), protocol, leaks=leaks)[0]
    view, permutation, config = prepared.view, Permutation.for_fit(prepared), model_config("mgcnss")
    named, opaque = (isolate_input(prepared, permutation, name_seed) for name_seed in (None, 0))
    for isolated in (named.view, opaque.view):
        for name in ("labels", "graph", "dates", "observed"):
            np.testing.assert_array_equal(permutation.invert().apply(getattr(isolated, name)), getattr(view, name))
        for axis in ("rows", "columns"):
            actual, expected, order = getattr(isolated, axis), getattr(view, axis), getattr(permutation, axis)
            np.testing.assert_allclose(actual.integrated, expected.integrated[np.ix_(order, order)], atol=1e-5)
            for key, words in expected.annotations.items():
                assert list(actual.annotations[key]) == [words[node] for node in order]
    assert list(named.view.rows.names) == [view.rows.names[node] for node in permutation.rows] != list(view.rows.names)
    assert not {*opaque.view.rows.names, *opaque.view.columns.names} & {*view.rows.names, *view.columns.names}

    np.testing.assert_array_equal(config.context(named).negatives(), config.context(opaque).negatives())
    splits = [config.context(fit_input).validation for fit_input in (prepared, named, opaque)]
    for pairs in ("positives", "negatives"):
        expected, *actual = (get_source_pairs(split.view, getattr(split, pairs)) for split in splits)
        assert actual == [expected, expected]


def test_each_fit_has_another_order(demo):
    orders = {tuple(Permutation.for_fit(prepared).columns) for prepared in prepared_folds(demo, repeats=2)}
    assert len(orders) == 10


def test_all_labels_by_position_are_of_no_use(demo):
    all_labels = demo.labels.astype(float)

    class ByPosition:
        def fit(self, view, context):
            return all_labels

    assert run(ByPosition, "5fcv", demo).metrics["auroc"].mean == pytest.approx(0.5, abs=0.03)


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_a_model_that_writes_into_its_view_changes_no_other_model(demo):
    class Overwrites:
        def fit(self, view, context):
            for array in (view.columns.primary, view.labels):
                torch.from_numpy(array).zero_()
            return context.rng.random(view.shape)

    expected = run("kronrls", "5fcv", demo).metrics
    result = mdabench.run([Overwrites, "kronrls"], "5fcv", demo, jobs=1, fresh=True, out=None, progress=False)
    assert result.records[1].metrics == expected


def test_the_numbers_of_a_matrix_without_names_do_not_reach_a_model(demo):
    class Names:
        def fit(self, view, context):
            words = [word for words in view.rows.annotations["name_words"] for word in words]
            return Prediction(view.labels, {"numbers": sum(text.isdigit() for text in [*view.rows.names, *words])})

    data = bare(demo.labels)
    numbered = replace(data, rows=mdabench.Entities("miRNA", range(1, len(data.rows) + 1)))
    assert [run(Names, "5fcv", source, folds=2).diagnostics[0]["numbers"] for source in (data, numbered)] == [57, 0]


def test_returned_arrays_are_saved_in_the_order_of_the_saved_names(demo):
    class Embeds:
        def fit(self, view, context):
            return Prediction(
                view.rows.gip @ view.labels, {"labels": view.labels, "scores": view.rows.gip @ view.labels}
            )

    run(Embeds, "5fcv", demo, save_scores="saved")
    saved = np.load(next(Path("saved").glob("*/fold-1.npz")))
    np.testing.assert_array_equal(saved["model_labels"], saved["role"] == "training")
    np.testing.assert_array_equal(saved["model_scores"], saved["scores"])
    cells = np.ix_(demo.rows.positions(saved["row_names"]), demo.columns.positions(saved["column_names"]))
    np.testing.assert_array_equal(demo.labels[cells], np.isin(saved["role"], ["training", "hidden"]))


@pytest.mark.parametrize("model", installed_names("models"))
def test_a_built_in_model_depends_on_neither_names_nor_earlier_fits(dated_by_papers, model):
    config = model_config(model, settings=quick(model))
    assert not config.is_third_party
    config = replace(config, plugin=replace(config.plugin, spec=replace(config.spec, distribution="another")))
    first, second = prepared_folds(dated_by_papers)[:2]
    ((opaque, _),) = fit_inputs(config, [second], name_seed=0)
    fit_inputs(config, [first])
    ((named, _),) = fit_inputs(config, [second])
    np.testing.assert_array_equal(named.scores, opaque.scores)


def test_a_built_in_spec_with_another_target_is_third_party():
    spec = replace(model_config("degree").spec, target="mine:Model")
    assert model_config(spec).is_third_party


def test_a_nested_model_has_its_own_sampler_and_needs(demo, monkeypatch):
    class Nested:
        def fit(self, view, context):
            scores = context.fit("mgcnss", view, epochs=3)
            own_context = replace(context, _sampler=model_config("mgcnss").sampler)
            expected = model_config("mgcnss", settings={"epochs": 3}).build().fit(view, own_context).scores
            np.testing.assert_array_equal(scores, expected)
            return scores

    prepared = prepared_folds(demo)[0]
    assert fit_inputs(model_config(Nested), [prepared])[0][0].scores.shape == demo.shape
    needy = replace(model_config("degree").spec, name="needy", needs=("targets",))
    monkeypatch.setattr(installed(), "specs", [*installed().specs, needy])
    with pytest.raises(mdabench.NotApplicable, match="it needs targets"):
        model_config("degree").context(prepared).fit("needy", prepared.view)
