"""The tests for a similarity being a function of the labels. Each takes a k x k similarity and k x n labels."""

import numpy as np
from threadpoolctl import threadpool_limits

from mdabench.data.similarity import gip
from mdabench.support.arrays import Indices, Mask, Matrix

_FEWEST_IDENTICAL, _FEWEST_PAIRS, _MOST_PAIRS = 10, 200, 40_000
_MAX_NODE_COUNT = 2500
_MIN_GIP_MATCH_COUNT = 20


def sample_nodes(node_count: int) -> Indices:
    """Return all node indices, or a fixed sample of `_MAX_NODE_COUNT` that bounds the cost of a test."""
    return np.sort(np.random.RandomState(0).permutation(node_count)[:_MAX_NODE_COUNT])


def identical_rows(labels: Mask) -> Mask:
    """k x k: whether two rows have the same links."""
    _, profile = np.unique(np.packbits(labels, axis=1), axis=0, return_inverse=True)
    identical: Mask = profile[:, None] == profile
    return identical


def find_covered_nodes(similarity: Matrix) -> Mask:
    """Return the mask of the nodes for which `similarity` is defined: those with a non-zero value off the diagonal."""
    covered: Mask = np.count_nonzero(similarity, axis=1) > (similarity.diagonal() != 0)
    return covered


def gip_share(similarity: Matrix, labels: Mask) -> float:
    """Of pairs with different links and a GIP above 0.01, the share whose value is within 1e-4 of GIP."""
    kernel = gip(labels.astype(np.float32))
    compared = ~identical_rows(labels) & (kernel > 0.01)
    match_count = np.count_nonzero(compared & (abs(similarity - kernel) <= 1e-4))
    share = float(match_count / max(1, int(compared.sum())))
    # Among few nodes, the chance matches of two pairs already exceed 1%.
    return share if match_count >= _MIN_GIP_MATCH_COUNT or share > 0.5 else 0.0


def functional_share(similarity: Matrix, labels: Mask, among: Mask | bool = True) -> float | None:
    """Of pairs with identical links, the share with one value that is rare elsewhere. None if they are too few."""
    same = identical_rows(labels)
    identical, values = np.triu(same, 1) & labels.any(axis=1) & among, np.round(similarity, 6)
    if np.count_nonzero(identical) < _FEWEST_IDENTICAL:
        return None
    shared, counts = np.unique(values[identical & (values != 0)], return_counts=True)
    if not len(shared) or np.count_nonzero(~same & (values == shared[counts.argmax()])) > 0.005 * (~same).sum():
        return 0.0
    return float(counts.max() / np.count_nonzero(identical))


def explained(similarity: Matrix, labels: Mask) -> float | None:
    """The held-out R² of boosted trees that predict a similarity from two nodes' link counts and shared links."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    # Which nodes a similarity covers at all goes with how well studied they are, and is no trace.
    covered = np.flatnonzero(find_covered_nodes(similarity))
    first, second = (covered[index] for index in np.triu_indices(len(covered), 1))
    if len(first) < _FEWEST_PAIRS:
        return None
    chosen = np.random.RandomState(0).permutation(len(first))[:_MOST_PAIRS]
    first, second, profiles = first[chosen], second[chosen], labels.astype(np.float32)

    links, shared = profiles.sum(axis=1), (profiles @ profiles.T)[first, second]
    fewer, more = np.sort([links[first], links[second]], axis=0)
    cosine, distance = shared / np.sqrt(np.maximum(fewer * more, 1)), fewer + more - 2 * shared
    features = np.column_stack([fewer, more, shared, cosine, distance])
    values = (similarity[first, second] + similarity[second, first]) / 2
    held_out = np.arange(len(values)) % 3 == 0
    if np.ptp(values[held_out]) == 0:
        return 0.0
    with threadpool_limits(1):  # for so little data, threads cost more than they save
        trees = HistGradientBoostingRegressor(max_iter=60, early_stopping=False, random_state=0)
        return max(
            0.0, float(trees.fit(features[~held_out], values[~held_out]).score(features[held_out], values[held_out]))
        )


def measure_correlation(similarity: Matrix, stored: Matrix) -> float | None:
    """Return the larger of the Pearson and Spearman correlations of two similarities, on the nodes that both cover.

    The diagonal is excluded. The result is None if they have too few pairs in common.
    """
    from scipy.stats import rankdata

    nodes = np.flatnonzero(find_covered_nodes(similarity) & find_covered_nodes(stored))
    nodes = nodes[sample_nodes(len(nodes))]
    first, second = (nodes[index] for index in np.triu_indices(len(nodes), 1))
    if len(first) < _FEWEST_PAIRS:
        return None
    values = np.array([matrix[first, second] + matrix[second, first] for matrix in (similarity, stored)])
    if not np.ptp(values, axis=1).all():
        return 0.0
    return float(max(np.corrcoef(values)[0, 1], np.corrcoef(rankdata(values, axis=1))[0, 1]))
