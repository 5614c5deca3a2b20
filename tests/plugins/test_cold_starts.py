"""Tests that the zeros of a new node are not treated as negatives."""

import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge

from helpers import installed_names, model_config, prepared_folds, run, scores
from mdabench.neural import Batch
from mdabench_plugins.models.learned import gatmda

COLD_START_PROTOCOLS = ["new-disease", "new-mirna"]


@pytest.mark.parametrize("protocol", [*COLD_START_PROTOCOLS, "5fcv", "temporal"])
def test_the_view_marks_the_hidden_nodes_and_no_others(demo, protocol):
    for prepared in prepared_folds(demo, protocol):
        view = prepared.view
        assert set(np.flatnonzero(view.rows.new)) == (set(prepared.tested.rows) if protocol == "new-mirna" else set())
        hidden_columns = set(prepared.tested.columns) if protocol == "new-disease" else set()
        assert set(np.flatnonzero(view.columns.new)) == hidden_columns
        assert view.observed[prepared.tested].any() == (protocol not in COLD_START_PROTOCOLS)


@pytest.mark.parametrize("protocol", COLD_START_PROTOCOLS)
@pytest.mark.parametrize("sampler", installed_names("samplers"))
def test_no_sampler_draws_a_pair_of_a_new_node(demo, sampler, protocol):
    prepared = prepared_folds(demo, protocol)[0]
    context = model_config("rf", sampler=sampler).context(prepared)
    inner = context.validation.view
    assert inner.observed.sum() < prepared.view.observed.sum()
    for view, negatives in ((prepared.view, context.negatives()), (inner, context.on(inner).negatives())):
        assert negatives.size == view.links.size
        assert view.observed[negatives].all()
        assert not view.labels[negatives].any()


@pytest.mark.parametrize("protocol", COLD_START_PROTOCOLS)
@pytest.mark.parametrize("fit_new_nodes", [False, True])
def test_nimcgcn_learns_from_new_nodes_only_on_request(demo, protocol, fit_new_nodes):
    prepared = prepared_folds(demo, protocol)[0]
    config = model_config("nimcgcn", settings={"fit_new_nodes": fit_new_nodes})
    predicted = torch.full((1, *demo.shape), 0.5, requires_grad=True)
    config.build().network(Batch([prepared.view], [config.context(prepared)])).loss(predicted).sum().backward()
    assert np.array_equal(predicted.grad[0] != 0, prepared.view.observed | fit_new_nodes)


def test_ridge_models_are_fitted_on_the_linked_diseases_and_extended_by_the_kernel(demo):
    prepared = prepared_folds(demo, "new-disease")[0]
    view, new = prepared.view, prepared.view.columns.new
    labels, to_new = view.labels[:, ~new].astype(float), view.columns.primary[np.ix_(new, ~new)].astype(float)

    ridge = KernelRidge(kernel="precomputed").fit(view.columns.primary[np.ix_(~new, ~new)], labels.T)
    np.testing.assert_allclose(scores("rlsmda", prepared)[:, new], 0.1 * ridge.predict(to_new).T, atol=1e-6)

    rows, columns = ((side.gip + side.primary).astype(float) / 2 for side in (view.rows, view.columns))
    values, vectors = np.linalg.eigh(rows)
    rows = vectors * values.clip(0) @ vectors.T
    ridge = KernelRidge(kernel="precomputed").fit(np.kron(rows, columns[np.ix_(~new, ~new)]), labels.ravel())
    expected = ridge.predict(np.kron(rows, to_new)).reshape(len(rows), -1)
    np.testing.assert_allclose(scores("kronrls", prepared)[:, new], expected, atol=1e-5)


def test_new_diseases_do_not_vote(demo):
    prepared = prepared_folds(demo, "new-disease")[0]
    view, new = prepared.view, prepared.view.columns.new
    weights = view.columns.integrated[np.ix_(new, ~new)]
    expected = view.labels[:, ~new] @ (weights / weights.sum(axis=1, keepdims=True)).T
    actual = scores("neighbours", prepared, settings={"k": 100, "row_share": 0})
    np.testing.assert_allclose(actual[:, new], expected, atol=1e-6)


def test_gatmda_imputes_a_new_disease_with_the_mean_embedding(demo, monkeypatch):
    prepared, tables = prepared_folds(demo, "new-disease")[0], []
    new, pair_features = prepared.view.columns.new, gatmda.pair_features
    monkeypatch.setattr(
        gatmda, "pair_features", lambda rows, columns: tables.append(columns) or pair_features(rows, columns)
    )
    scores("gatmda", prepared, settings={"trees": 1})
    embedded = tables[0][:, -gatmda.OUTPUT_WIDTH :]
    np.testing.assert_allclose(embedded[new] - embedded[~new].mean(axis=0), 0, atol=1e-9)


def test_in_dtigat_a_new_mirna_attends_to_the_linked_ones_and_none_to_it(demo):
    prepared, config = prepared_folds(demo, "new-mirna")[0], model_config("dtigat")
    new = prepared.view.rows.new
    graph = config.build().network(Batch([prepared.view], [config.context(prepared)])).graph.numpy()
    among_mirnas = graph[: len(new), : len(new)]
    assert among_mirnas[np.ix_(new, ~new)].all()
    assert not among_mirnas[np.ix_(~new, new)].any()


def test_metrics_within_a_disease_are_left_out_for_new_mirnas(demo):
    assert "disease_auroc" in run("degree", "new-disease", demo).metrics
    assert set(run("degree", "new-mirna", demo).metrics) == {
        "auroc_warm",
        "auroc_matched",
        "auroc",
        "aupr",
        "aupr_chance",
    }


@pytest.mark.parametrize(
    ("model", "protocol", "expected"),
    [("kronrls", "new-disease", 0.82), ("rwrmda", "5fcv", 0.89), ("midp", "5fcv", 0.91)],
)
def test_independently_computed_aurocs(hmdd2, model, protocol, expected):
    assert run(model, protocol, hmdd2).metrics["auroc_warm"].mean == pytest.approx(expected, abs=0.02)
