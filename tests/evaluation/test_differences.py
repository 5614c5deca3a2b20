"""The paired test: its size and power in simulations, and the agreement of p-values with intervals."""

import re

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import ttest_1samp

from mdabench.evaluation.statistics import (
    Difference,
    Variance,
    adjust_p_values,
    apply_holm,
    compute_difference,
    compute_repeat_variance,
)
from mdabench.presentation.formatting import format_matched, format_test
from mdabench.results.records import Estimate

LINK_COUNT, ROW_COUNT, COLUMN_COUNT, TRIAL_COUNT = 400, 30, 60, 500
MAX_FALSE_POSITIVE_RATE = 0.07


def simulate_totals(rng, noise, repeat_count, fold_count=1, gain=0.0, *, seed_per_fold=True):
    """The per-column totals and per-fold means of one model minus another, on links with skewed degrees.

    Each seed adds `noise` for each pair, row or column. "node" noise is a column effect that no seed changes.
    """
    rows, columns = (
        rng.choice(count, LINK_COUNT, p=rng.dirichlet(np.full(count, 0.7))) for count in (ROW_COUNT, COLUMN_COUNT)
    )
    node_effects = rng.normal(0, noise.get("node", 0), COLUMN_COUNT)[columns]
    totals, fold_means = [], []
    for _ in range(repeat_count):
        folds = rng.permutation(LINK_COUNT) % fold_count
        seeds = folds if seed_per_fold else np.zeros_like(folds)
        values = gain + node_effects + rng.normal(0, noise.get("pair", 0), LINK_COUNT)
        values += rng.normal(0, noise.get("row", 0), (fold_count, ROW_COUNT))[seeds, rows]
        values += rng.normal(0, noise.get("column", 0), (fold_count, COLUMN_COUNT))[seeds, columns]
        totals.append(np.bincount(columns, values, COLUMN_COUNT))
        fold_means += [*np.bincount(folds, values) / np.bincount(folds)]
    return np.array(totals), np.tile(np.bincount(columns, minlength=COLUMN_COUNT), (repeat_count, 1)), fold_means


def measure_rejection_rate(noise, repeat_count, fold_count=1, *, with_seeds=True, **options):
    """With one repeat, three other repeats of the same experiment supply the variance over seeds."""
    rng, rejection_count = np.random.default_rng(0), 0
    for _ in range(TRIAL_COUNT):
        totals, weights, fold_means = simulate_totals(rng, noise, repeat_count + 3, fold_count, **options)
        seed_variances = [compute_repeat_variance((totals[-3:], weights[-3:]))] if with_seeds else []
        totals, weights, fold_means = totals[:-3], weights[:-3], fold_means[: -3 * fold_count]
        difference = compute_difference((totals, weights), (0 * totals, weights), seed_variances, fold_means)
        rejection_count += difference.is_significant
    return rejection_count / TRIAL_COUNT


NOISES = [{"pair": 1}, {"row": 1}, {"column": 1}, {"node": 1}, {"pair": 1, "row": 1, "column": 0.5, "node": 0.3}]


@pytest.mark.parametrize("noise", NOISES, ids="+".join)
@pytest.mark.parametrize(("repeat_count", "fold_count"), [(1, 1), (2, 1), (3, 1), (1, 5), (3, 5)])
def test_equal_models_rarely_differ(noise, repeat_count, fold_count):
    assert measure_rejection_rate(noise, repeat_count, fold_count) <= MAX_FALSE_POSITIVE_RATE


@pytest.mark.parametrize("repeat_count", [1, 3])
def test_equal_models_rarely_differ_if_the_folds_of_a_repeat_share_a_seed(repeat_count):
    assert measure_rejection_rate({"row": 1}, repeat_count, 5, seed_per_fold=False) <= MAX_FALSE_POSITIVE_RATE


def test_nodes_alone_miss_noise_for_each_row():
    assert measure_rejection_rate({"row": 1}, 1, with_seeds=False) > 0.4


@pytest.mark.parametrize(("fold_count", "gain"), [(1, 1.2), (5, 0.45)])
def test_a_real_gain_is_found(fold_count, gain):
    """With one fit a repeat, this power needs a gain of 1.2. A gain of 0.9 is found 71% of the time."""
    assert measure_rejection_rate(NOISES[-1], 3, fold_count, gain=gain) > 0.8


@pytest.mark.parametrize("node_count", [5, 8, 15])
def test_few_nodes_with_unequal_weights_keep_the_significance_level(node_count):
    rng, rejection_count = np.random.default_rng(0), 0
    for _ in range(1000):
        weights = rng.lognormal(size=node_count)
        totals = weights * rng.normal(size=node_count)
        rejection_count += compute_difference((totals, weights), (0 * totals, weights)).is_significant
    assert rejection_count / 1000 <= MAX_FALSE_POSITIVE_RATE


@pytest.mark.parametrize("node_count", [5, 12, 300])
def test_without_seeds_or_weights_it_is_the_paired_t_test(node_count):
    values, weights = np.random.default_rng(node_count).normal(0.5, 1, node_count), np.ones(node_count)
    actual, expected = compute_difference((values, weights), (0 * values, weights)), ttest_1samp(values, 0)
    assert actual.p_value == pytest.approx(expected.pvalue, rel=1e-6, abs=0)
    assert (actual.low, actual.high) == pytest.approx(tuple(expected.confidence_interval()))


def test_identical_totals_give_p_1_and_too_few_nodes_give_no_test():
    sums = np.arange(6.0), np.ones(6)
    assert compute_difference(sums, sums).p_value == 1
    difference = compute_difference(([1, 1], [1, 1]), ([0, 0], [1, 1]))
    assert difference == Difference(1, untested_reason="needs 5 tested nodes, not 2")
    assert apply_holm({"only": difference}) == {"only": difference}


def test_holm_adjustment():
    assert adjust_p_values([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@given(seed=st.integers(0, 2**32), count=st.integers(1, 30), scale=st.sampled_from([1e-5, 1e-3, 0.05]))
def test_intervals_agree_with_p_values_before_and_after_correction_and_rounding(seed, count, scale):
    rng, weights, differences = np.random.default_rng(seed), np.ones(20), {}
    for index in range(count):
        totals = scale * rng.normal(rng.normal(0, 1.5), 1, 20)
        seed_variance = Variance(scale**2 * rng.uniform(0, 0.01), 2)
        differences[index] = compute_difference((totals, weights), (0 * totals, weights), [seed_variance])
    for difference in [*differences.values(), *apply_holm(differences).values()]:
        assert difference.is_significant == (not difference.low <= 0 <= difference.high)
        matched = format_matched(Estimate(mean=0.5 + difference.mean), difference)
        for text, null in ((format_test(difference), 0), (matched, 0.5)):
            low, high, p_value = map(float, re.search(r"\[(.+), (.+)\], p [<=] (.+)", text).groups())
            assert difference.is_significant == (not low <= null <= high) == (p_value < 0.05)
