"""Scores all pairs with a scikit-learn forest, without materializing their features."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mdabench import Mask, Matrix, PairFeatures, Pairs


def predict_forest(forest: Any, features: PairFeatures, shape: tuple[int, int]) -> Matrix:
    """Return each pair's link probability. Each feature must depend on one side only, as with `pair_features`.

    A leaf is then a submatrix, so each tree routes m + n nodes instead of m n pairs.
    """
    by_row = features(Pairs(np.arange(shape[0]), np.zeros(shape[0], dtype=int)))
    by_column = features(Pairs(np.zeros(shape[1], dtype=int), np.arange(shape[1])))
    is_row_feature = np.ptp(by_row, axis=0) > 0
    # NaN marks the other side's features, and sends a node down both branches.
    values = np.vstack([np.where(is_row_feature, by_row, np.nan), np.where(is_row_feature, np.nan, by_column)]).T.copy()
    scores = np.zeros(shape)
    for estimator in forest.estimators_:
        tree = estimator.tree_
        probabilities = tree.value[:, 0, -1]
        leaves = np.flatnonzero((tree.children_left < 0) & (probabilities > 0))
        reached = _route_nodes(tree, values)[leaves]
        leaf, node = np.divmod(np.flatnonzero(reached), reached.shape[1])
        members = csr_array((np.where(node < shape[0], probabilities[leaves][leaf], 1), (leaf, node)), reached.shape)
        scores += (members[:, : shape[0]].T @ members[:, shape[0] :]).toarray()
    return scores / len(forest.estimators_)


def _route_nodes(tree: Any, values: Matrix) -> Mask:
    """Return the mask of the rows and columns that reach each tree node."""
    left, right, feature, threshold = tree.children_left, tree.children_right, tree.feature, tree.threshold
    reached, level = np.ones((tree.node_count, values.shape[1]), dtype=bool), np.zeros(1, dtype=int)
    while (level := level[left[level] >= 0]).size:
        at_parent, margins = reached[level], values[feature[level]] - threshold[level, None]
        reached[left[level]], reached[right[level]] = at_parent & ~(margins > 0), at_parent & ~(margins <= 0)
        level = np.concatenate([left[level], right[level]])
    return reached
