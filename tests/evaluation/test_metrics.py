import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st
from sklearn.metrics import (
    accuracy_score,
    average_precision_score,
    f1_score,
    matthews_corrcoef,
    precision_score,
    recall_score,
    roc_auc_score,
    roc_curve,
)

from helpers import prepared_folds, run
from mdabench import Pairs, Rules
from mdabench.evaluation.metrics import CURVE_POINTS, curves, measure
from mdabench.evaluation.ranking import rank
from mdabench.evaluation.statistics import interval

pytestmark = pytest.mark.usefixtures("skip_verification")

seeds = st.integers(0, 10_000)


def case(seed, levels=6):
    """Scores with many ties, and few or many tested pairs, so that both ways of counting run."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, size=(30, 6), p=[0.7, 0.1, 0.2])
    kind[0], kind[1, 0] = 0, 2
    tested = Pairs.where(kind == 2).select(slice(rng.choice([1, 3, 100])))
    warm = rng.random(kind.shape) < 0.8
    warm[0] = warm[1, 0] = True
    return rng.integers(levels, size=kind.shape).astype(float), tested, kind == 0, warm


def ranked(scores, tested, unknown, warm):
    return rank(scores, tested, unknown, unknown, warm, np.ones(len(scores), dtype=int))


def means(scores, tested, unknown, warm, **rules):
    ranks = ranked(scores, tested, unknown, warm)
    metrics = measure(ranks, Rules(**rules), sampled_pool=True)
    return {name: metric.mean() for name, metric in metrics.items()}


def labelled(scores, tested, unknown, among=True):
    positive = tested.mask(scores.shape)
    used = (positive | unknown) & among
    return positive[used], scores[used]


@given(seeds)
def test_global_metrics_equal_scikit_learn(seed):
    scores, tested, unknown, warm = case(seed)
    ours = means(scores, tested, unknown, warm)
    assert ours["auroc"] == pytest.approx(roc_auc_score(*labelled(scores, tested, unknown)))
    assert ours["aupr"] == pytest.approx(average_precision_score(*labelled(scores, tested, unknown)))
    assert ours["auroc_warm"] == pytest.approx(roc_auc_score(*labelled(scores, tested, unknown, warm)))
    assert means(torch.tensor(scores), tested, unknown, warm) == ours


@given(seeds)
def test_local_metrics_equal_scikit_learn_within_each_disease(seed):
    scores, tested, unknown, warm = case(seed)
    columns = [labelled(scores, tested, unknown, np.arange(6) == j) for j in set(tested.columns)]
    ours = means(scores, tested, unknown, warm, within="columns", average="nodes")
    assert ours["auroc"] == pytest.approx(np.mean([roc_auc_score(*column) for column in columns]))
    assert ours["aupr"] == pytest.approx(np.mean([average_precision_score(*column) for column in columns]))
    assert ours["disease_auroc"] == ours["auroc"]
    flipped = means(scores.T, Pairs(tested.columns, tested.rows), unknown.T, warm.T, within="rows", average="nodes")
    assert flipped["aupr"] == pytest.approx(ours["aupr"])


@given(seeds)
def test_accuracy_and_f1_call_the_top_pairs_positive(seed):
    scores, tested, unknown, warm = case(seed, levels=1 << 40)
    truth, values = labelled(scores, tested, unknown)
    called = values >= np.sort(values)[-tested.size]
    ours = means(scores, tested, unknown, warm)
    assert (ours["accuracy"], ours["f1"]) == pytest.approx((accuracy_score(truth, called), f1_score(truth, called)))
    assert (ours["precision"], ours["recall"]) == pytest.approx(
        (precision_score(truth, called), recall_score(truth, called))
    )
    assert ours["specificity"] == pytest.approx(recall_score(~truth, ~called))
    assert ours["mcc"] == pytest.approx(matthews_corrcoef(truth, called))


@given(seeds)
def test_the_roc_curve_equals_scikit_learn(seed):
    scores, tested, unknown, warm = case(seed)
    ranks = ranked(scores, tested, unknown, warm)
    drawn = curves(ranks, Rules(), measure(ranks, Rules(), sampled_pool=False))
    false_rate, true_rate, _ = roc_curve(*labelled(scores, tested, unknown))
    assert drawn["roc"] == pytest.approx(np.interp(CURVE_POINTS, false_rate, true_rate), abs=1e-6)
    assert drawn["precision"][-1] == pytest.approx(
        tested.size / (labelled(scores, tested, unknown)[1] >= scores[tested].min()).sum()
    )


@given(seeds)
def test_hits_are_the_share_of_each_top_twenty_that_was_tested(seed):
    scores, tested, unknown, warm = case(seed, levels=1 << 40)
    columns = (labelled(scores, tested, unknown, np.arange(6) == j) for j in set(tested.columns))
    expected = np.mean([truth[np.argsort(-values)[:20]].mean() for truth, values in columns])
    assert means(scores, tested, unknown, warm, chronological=True)["hits@20_all"] == pytest.approx(expected)


def test_ties_share_their_places_in_mrr_and_recall():
    scores = np.array([9.0] * 8 + [5.0] * 4 + [1.0] * 8)[:, None]
    unknown = np.arange(20)[:, None] != 8
    ours = means(scores, Pairs(np.array([8]), np.array([0])), unknown, np.ones_like(unknown))
    assert ours["mrr"] == pytest.approx(np.mean([1 / 9, 1 / 10, 1 / 11, 1 / 12]))
    assert (ours["recall@10"], ours["recall@50"]) == (0.5, 1)


def test_a_constant_scorer_gets_chance_and_is_reported_as_collapsed(demo):
    class Constant:
        def fit(self, view, context):
            return np.ones(view.shape)

    record = run(Constant, "5fcv", demo, test_negatives=1)
    assert [record.metrics[name].mean for name in ("auroc", "auroc_warm", "aupr", "accuracy", "f1")] == [0.5] * 5
    assert record.warning == "collapsed to a constant score in 5 of 5 fits"


def test_the_test_pool_has_the_right_size_and_only_unknown_pairs(demo):
    for prepared in prepared_folds(demo, test_negatives=5):
        assert prepared.candidates.sum() == 5 * prepared.tested.size
        assert demo.unknown[prepared.candidates].all()


def test_intervals_cover_the_truth_when_a_diseases_links_move_together():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        links = rng.integers(1, 30, size=80)
        low, high = interval((links * rng.normal(0.8, 0.1, size=80), links))
        covered += low <= 0.8 <= high
    assert 0.9 <= covered / 200 <= 0.98


def test_too_few_units_give_no_interval():
    assert interval(([0.5, 0.7], [1, 1])) == (None, None)


def test_strata_add_up_to_the_whole(demo):
    record = run("degree", "5fcv", demo)
    for strata in record.strata.values():
        total = sum(stratum.auroc * stratum.positives for stratum in strata)
        assert total / demo.links.size == pytest.approx(record.metrics["auroc"].mean)
        assert strata[0].auroc < strata[-1].auroc
