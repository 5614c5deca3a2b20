"""Tests the tree-based baselines against scikit-learn on the explicit features of all pairs."""

import networkx as nx
import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import mdabench
from helpers import assert_scores, bare, model_config, prepared_folds, scores
from mdabench import Pairs
from mdabench.training import pairs as pair_tools
from mdabench_plugins.models.classic.pair_tree import PairTree, SideFeatures
from mdabench_plugins.models.classic.trees import build_edtmda_features
from mdabench_plugins.models.common.node_features import compute_centralities


def build_pair_table(view, pairs):
    return np.array([[*view.rows.integrated[i], *view.columns.integrated[j]] for i, j in zip(*pairs, strict=True)])


def test_abmdas_textbook_form_equals_scikit_learns_adaboost(demo):
    prepared = prepared_folds(demo)[0]
    view, context = prepared.view, model_config("abmda").context(prepared)
    pairs, targets = pair_tools.labelled_pairs(view, context.negatives())

    class SeededTree(DecisionTreeClassifier):
        def fit(self, table, targets, sample_weight):
            self.random_state = context.seed
            return super().fit(table, targets, sample_weight)

    boosted = AdaBoostClassifier(SeededTree(max_depth=2, min_samples_leaf=5), n_estimators=4).fit(
        build_pair_table(view, pairs), targets
    )
    table = build_pair_table(view, Pairs.where(np.ones(view.shape)))
    expected = sum(
        w / 2 * t.predict_proba(table)[:, 1] for w, t in zip(boosted.estimator_weights_, boosted, strict=True)
    )
    assert_scores("abmda", prepared, expected.reshape(view.shape), update="textbook", depth=2, trees=4)
    assert not np.allclose(scores("abmda", prepared, settings={"depth": 2, "trees": 4}), expected.reshape(view.shape))


@pytest.mark.parametrize("density", [0.03, 0.08, 0.2, 0.6])
def test_centralities_equal_networkx(density):
    graph = nx.gnp_random_graph(25, density, seed=1)
    measures = (
        nx.betweenness_centrality(graph),
        nx.closeness_centrality(graph),
        nx.pagerank(graph, tol=1e-9, max_iter=999),
    )
    expected = [list(measure.values()) for measure in (*measures, nx.eigenvector_centrality(graph, 9999, tol=1e-9))]
    np.testing.assert_allclose(compute_centralities(nx.to_numpy_array(graph)).T, expected, atol=1e-5)


def test_edtmdas_features(demo):
    view = prepared_folds(demo)[0].view
    sides = [side.gather_pairs(Pairs(np.array([5]), np.array([9])))[0] for side in build_edtmda_features(view, 0)]
    assert [len(side) for side in sides] == [61, 61]
    row, sm, sd = np.concatenate(sides), view.rows.integrated, view.columns.integrated
    assert row[:2] == pytest.approx([view.labels[5].sum(), sm[5].mean()])
    assert row[2:7] == pytest.approx(np.histogram(sm[5].astype(float), 5, (0, 1))[0] / len(sm))
    assert row[7:18] == pytest.approx([(sm[5] >= sm.mean()).sum() - 1, *np.sort(sm[5])[::-1][1:11]])
    assert [row[60], row[121]] == [view.labels[5] @ (sd[9] >= sd.mean()), view.labels[:, 9] @ (sm[5] >= sm.mean())]


def test_edtmda_equals_trees_on_the_table_of_all_pairs(demo, monkeypatch):
    monkeypatch.setattr(pair_tools, "_VALUES_AT_ONCE", 32 * 20 * 7 * demo.shape[1])
    prepared, expected = prepared_folds(demo)[0], 0
    view, context = prepared.view, model_config("edtmda").context(prepared)
    tables = [side.gather_pairs(Pairs.where(np.ones(view.shape))) for side in build_edtmda_features(view, context.seed)]
    for draw in range(3):
        pairs, targets = pair_tools.labelled_pairs(view, context.negatives(draw))
        cells = np.ravel_multi_index(pairs, view.shape)
        subsets = [table[:, context.rng.choice(61, 30, replace=False)] for table in tables]
        reduced = np.hstack(
            [subset @ PCA(10, svd_solver="full").fit(subset[cells]).components_.T for subset in subsets]
        )
        tree = DecisionTreeRegressor(
            splitter="random", min_samples_split=3, min_samples_leaf=2, random_state=context.seed + draw
        )
        expected += tree.fit(reduced[cells], targets).predict(reduced) / 3
    # In float32, a few pairs fall on the other side of a threshold.
    assert np.isclose(scores("edtmda", prepared, settings={"trees": 3}).ravel(), expected).mean() > 0.999


@pytest.mark.parametrize("seed", range(3))
def test_the_pair_tree_equals_scikit_learns_tree(seed):
    rng = np.random.default_rng(seed)
    rows, columns = (rng.integers(12, size=shape).astype(np.float32) for shape in ((40, 9), (30, 7)))
    pairs = Pairs.from_flat(rng.choice(1200, 700, replace=False), (40, 30))
    targets, weights = (rng.random(700) < rows[pairs.rows, 0] / 12).astype(int), rng.random(700) ** 4
    table = pair_tools.pair_features(rows, columns)(pairs)
    reference = DecisionTreeClassifier(max_depth=7, min_samples_leaf=5, random_state=0).fit(table, targets, weights)
    actual = PairTree((SideFeatures(rows, rng), SideFeatures(columns, rng)), 7, 5).fit_predict(pairs, targets, weights)
    assert reference.get_n_leaves() > 25
    np.testing.assert_allclose(actual[pairs], reference.predict_proba(table)[:, 1], atol=1e-9)


def test_forests_and_boosters_equal_their_library_where_features_repeat(demo):
    prepared = prepared_folds(bare(np.hstack([demo.labels, np.zeros((len(demo.labels), 3), dtype=bool)])))[0]
    view, context = prepared.view, model_config("rf").context(prepared)
    assert len(np.unique(view.columns.integrated, axis=0)) < view.shape[1]
    forest = RandomForestClassifier(5, min_samples_leaf=3, random_state=context.seed)
    assert_scores("rf", prepared, mdabench.classify_pairs(forest, view, context), trees=5, leaf_size=3)
    booster = pytest.importorskip("xgboost").XGBClassifier(n_estimators=10)
    assert_scores("xgboost", prepared, mdabench.classify_pairs(booster, view, context), trees=10)


def test_pairs_are_scored_in_blocks(monkeypatch):
    monkeypatch.setattr(pair_tools, "_VALUES_AT_ONCE", 20)
    row_counts = []

    def predict(table):
        row_counts.append(len(table))
        return table[:, 0] * 10 + table[:, 1]

    features = pair_tools.pair_features(np.arange(7)[:, None], np.arange(5)[:, None])
    assert np.array_equal(
        pair_tools.score_pairs((7, 5), features, predict), np.add.outer(10 * np.arange(7), np.arange(5))
    )
    assert max(row_counts) == 10
