import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, silu

import mdabench
from helpers import model_config, prepared_folds, run
from mdabench import Pairs
from mdabench_plugins.models.stack.features import PairFeatureTable
from mdabench_plugins.models.stack.network import Network
from mdabench_plugins.models.stack.rates import LinkHistory, Rates
from mdabench_plugins.models.stack.static_features import build_static_features
from mdabench_plugins.models.stack.training_examples import RETAINED_FRACTIONS, iter_random_splits, iter_temporal_splits


@pytest.mark.parametrize("unit", ["pairs", "rows", "columns"])
def test_random_splits_hide_each_link_exactly_once(demo, unit):
    view = prepared_folds(demo)[0].view
    splits = list(iter_random_splits(view, unit, 4, seed=0))
    assert np.array_equal(sum(split.hidden.mask(view.shape) for split in splits), view.labels)
    for split in splits:
        assert not split.view.labels[split.hidden].any()
        assert not view.labels[split.zeros].any()


def test_temporal_splits_hide_only_later_links(demo):
    prepared = prepared_folds(demo, "temporal")[0]
    dates, context = demo.dates[np.ix_(*prepared.fold.grid)], model_config("stack").context(prepared)
    assert context.chronological
    assert not model_config("stack").context(prepared_folds(demo)[0]).chronological
    splits = list(iter_temporal_splits(prepared.view))
    for split, fraction in zip(splits, np.cumprod(RETAINED_FRACTIONS), strict=True):
        assert split.view.links.size <= fraction * prepared.view.links.size  # links of one year stay together
        assert dates[split.hidden].min() > dates[split.view.links].max()
        assert not split.view.dates[split.hidden].any()


def test_rates_solve_their_survival_model(demo):
    """Without weights, a node's degree equals its expected link count over the time that its pairs were at risk."""
    view = prepared_folds(demo, "temporal")[0].view
    history, is_open = LinkHistory.from_view(view), np.ones(view.shape)
    dates = view.dates[view.links]
    is_open[view.links] = [(dates < date).mean() + (dates == date).mean() / 2 for date in dates]
    expected = np.outer(*Rates(history, halvings=0, paper_size_exponent=0).rates) * is_open
    for axis, side in enumerate((view.columns, view.rows)):
        linked = side.degree > 0
        ratios = expected.sum(axis=axis)[linked] / (side.degree[linked] + 0.3)
        np.testing.assert_allclose(ratios, 1, rtol=0.02)


def test_the_networks_gradient_equals_autograds():
    rng = np.random.default_rng(0)
    network, inputs, targets = Network.initialize(7, rng), rng.normal(size=(30, 7)), rng.random(30) < 0.3
    dropout_mask = rng.integers(2, size=(30, len(network.second))) * 2.0
    parts = network.first, network.first_bias, network.second, network.second_bias
    first, first_bias, second, second_bias = weights = [
        torch.tensor(array).double().requires_grad_() for array in parts
    ]
    log_odds = (silu(torch.tensor(inputs) @ first + first_bias) * torch.tensor(dropout_mask)) @ second + second_bias
    gradients = torch.autograd.grad(binary_cross_entropy_with_logits(log_odds, torch.tensor(targets).double()), weights)
    expected = torch.cat([array.flatten() for array in gradients])
    np.testing.assert_allclose(network.compute_gradient(inputs, targets, dropout_mask), expected, atol=1e-8)


def test_features_equal_a_naive_calculation_in_blocks_of_any_size(demo):
    view = prepared_folds(demo)[0].view
    features = PairFeatureTable(view, (build_static_features(view.rows), build_static_features(view.columns)))
    pairs = Pairs(np.array([40, 7]), np.array([3, 9]))
    table = features(pairs)
    actual, a, family = dict(zip(features.names, table[1], strict=True)), view.labels, view.rows.annotations["family"]

    relatives = [k for k in range(len(a)) if k != 7 and family[k] == family[7] and a[k].any()]
    assert relatives
    assert actual["0: family vote"] == pytest.approx(a[relatives, 9].sum() / (len(relatives) + 0.3), abs=1e-6)
    others = np.delete(a, 9, axis=1)
    ridge = np.linalg.solve(others.T @ others + 15 * np.eye(40), others.T @ a[:, 9])
    assert actual["1: ridge 15.0"] == pytest.approx(others[7] @ ridge, abs=1e-5)
    assert actual["popularity"] == pytest.approx((a[7].sum() + 1) * (a[:, 9].sum() + 1) / a.sum())

    others = np.delete(a, 7, axis=0)
    ridge = np.linalg.solve(others @ others.T + 15 * np.eye(len(others)), others @ a[7])
    assert actual["0: ridge 15.0"] == pytest.approx(ridge @ others[:, 9], abs=1e-5)
    np.testing.assert_allclose(features(pairs.select([1]))[0], table[1], atol=1e-5)


@pytest.mark.parametrize("protocol", ["5fcv", "new-disease", "new-mirna", "temporal"])
def test_stack_beats_degree_on_planted_structure(protocol):
    data = mdabench.load_dataset("demo", links=2500)
    # A stochastic model needs several repeats for a confidence interval.
    options = {"repeats": 3} | ({} if protocol == "temporal" else {"folds": 3})
    stack = run("stack", protocol, data, settings={"rounds": 1}, **options)
    assert mdabench.compare(stack, run("degree", protocol, data, **options)).differences["auroc_warm"].low > 0
