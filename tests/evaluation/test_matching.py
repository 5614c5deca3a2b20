"""`auroc_matched`: what a model knows beyond link counts."""

import json

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import mdabench
from helpers import SMALL, design, generated, installed_names, prepared_folds, run
from mdabench.evaluation.metrics import measure
from mdabench.leaderboard.paired_tests import PairedTester

pytestmark = pytest.mark.usefixtures("skip_verification")

seeds = st.integers(0, 10_000)


def naive(scores, training, unknown, row, column):
    """The definition, one peer at a time."""
    own, groups = training[row].sum(), {-1: [], 0: [], 1: []}
    for peer in range(len(training)):
        links = training[peer].sum()
        if unknown[peer, column] and 2 * links <= 3 * own and 2 * own <= 3 * links:
            score, rival = scores[row, column], scores[peer, column]
            groups[int(np.sign(links - own))].append(1 if score > rival else 0.5 if score == rival else 0)
    n = min(len(groups[-1]), len(groups[1]))
    total = sum(groups[0]) + (n * np.mean(groups[-1]) + n * np.mean(groups[1]) if n else 0)
    return total / (len(groups[0]) + 2 * n) if groups[0] or n else np.nan


@pytest.mark.parametrize("protocol", installed_names("protocols"))
@settings(max_examples=5)
@given(seed=seeds)
def test_it_agrees_with_a_naive_version(protocol, seed):
    data = generated(seed)
    prepared = prepared_folds(data, protocol, **design(protocol, data, seed))[0]
    scores, labels = np.random.default_rng(seed).integers(5, size=prepared.view.shape), prepared.view.labels
    if protocol in ("new-mirna", "new-family"):
        expected = [naive(scores.T, labels.T, prepared.unknown.T, j, i) for i, j in zip(*prepared.tested, strict=True)]
    else:
        expected = [naive(scores, labels, prepared.unknown, i, j) for i, j in zip(*prepared.tested, strict=True)]
    metric = measure(prepared.rank(scores), mdabench.Rules(), sampled_pool=False)["auroc_matched"]
    expected = np.where(prepared.warm[prepared.tested], expected, np.nan)
    np.testing.assert_allclose(np.where(metric.weights > 0, metric.values, np.nan), expected)


@pytest.mark.parametrize("fraction", [1, 0.6])
@pytest.mark.parametrize("protocol", installed_names("protocols"))
@settings(max_examples=3)
@given(seed=seeds)
def test_any_rising_function_of_link_counts_gets_exactly_one_half(protocol, fraction, seed):
    steps = np.random.default_rng(seed).lognormal(size=(2, 99)).cumsum(axis=1)

    class Rising:
        def fit(self, view, context):
            return np.hypot(steps[0][view.rows.degree.astype(int), None], steps[1][view.columns.degree.astype(int)])

    data = generated(seed)
    record = run(Rising, protocol, data, train_fraction=fraction, **design(protocol, data, seed))
    assert record.metrics["auroc_matched"].mean == 0.5
    assert PairedTester().compare_with_popularity(record).p_value == 1


def test_reference_values(hmdd2):
    """They were computed by short programs that share no code with mdabench."""

    class Paths:
        def fit(self, view, context):
            return view.labels @ (view.labels.T @ view.labels)

    record = run(Paths, "loocv", hmdd2)
    assert record.metrics["auroc_matched"].mean == pytest.approx(0.574952, abs=1e-6)
    assert record.sums_of("auroc_matched")[1].sum() == 4795


def test_it_stands_with_its_test_in_runs_boards_comparisons_sweeps_and_ladders(cli):
    demo = ["--dataset", "demo", "--jobs", "1"]
    summary = json.loads(cli("run", "--model", "kronrls", *demo, "--json"))
    matched, gap = summary["metrics"]["auroc_matched"], summary["beyond_popularity"]
    assert 0.5 < matched["low"] < matched["mean"] < matched["high"]
    compared = mdabench.compare("kronrls", "degree", dataset="demo").differences["auroc_matched"]
    assert compared.to_dict() == pytest.approx(gap)
    shown = f"{matched['mean']:.4f} [{0.5 + gap['low']:.3f}, {0.5 + gap['high']:.3f}], p < 0.001"
    assert shown in cli("leaderboard", "show", "--dataset", "demo")
    assert shown in cli("run", "--model", "kronrls", *demo, "--sweep", "penalty=1,2")
    assert shown in cli("ladder", "--model", "kronrls", *demo, "--leak", "full-gip")
    assert "minus popularity's 0.5 is +" in cli("run", "--model", "kronrls", *SMALL)
