"""Predictability from own links: how well a node's row of the label matrix predicts the node's input."""

import numpy as np

from mdabench.data.auditing.probe import centred
from mdabench.data.auditing.traces import find_covered_nodes, sample_nodes
from mdabench.support.arrays import Indices, Mask, Matrix

PREDICTABILITY_THRESHOLD = 0.65
"""The R² that counts as a trace. Honest similarities reach 0.56."""
_MIN_NODE_COUNT = 10
_PERMUTATION_TEST_NODE_LIMIT = 60
"""Below this node count, random features can reach the threshold by chance."""
_PERMUTATION_COUNT = 999
_COORDINATE_COUNT = 16
_RELATIVE_PENALTIES = np.array([0.003, 0.03, 0.3, 3])


def measure_predictability(
    similarity: Matrix, labels: Mask, twins: Indices, features: Matrix | None = None
) -> float | None:
    """Return the leave-one-node-out R² of a ridge regression from k x n `labels` to an input of the k nodes.

    The targets are `features`, if given, and otherwise the leading principal coordinates of `similarity`.
    Nodes without links or without the input are excluded. The result is None if too few nodes remain to
    distinguish the R² from chance.
    """
    covered = find_covered_nodes(similarity) if features is None else features.any(axis=1)
    nodes = _select_nodes(labels, covered, twins)
    if len(nodes) < _MIN_NODE_COUNT:
        return None
    targets = _compute_principal_coordinates(similarity[np.ix_(nodes, nodes)]) if features is None else features[nodes]
    labels = labels[nodes]
    if not np.ptp(targets, axis=0).any() or (labels == labels[0]).all():
        return 0.0
    targets = targets - targets.mean(axis=0, dtype=np.float64)
    if targets.shape[1] > len(nodes):  # A rotation preserves R², and bounds the cost of a wide table.
        targets = np.linalg.qr(targets.T, mode="r").T
    (r_squared,) = _compute_ridge_r_squared(targets[:, None], labels)
    if r_squared >= PREDICTABILITY_THRESHOLD and len(nodes) < _PERMUTATION_TEST_NODE_LIMIT:
        permutations = np.random.RandomState(0).random((len(nodes), _PERMUTATION_COUNT)).argsort(axis=0)
        if _compute_ridge_r_squared(targets[permutations], labels).max() >= r_squared - 1e-9:
            return None
    return max(0.0, float(r_squared))


def _select_nodes(labels: Mask, covered: Mask, twins: Indices) -> Indices:
    """Keep the node with most links of each group of `twins`, because a node's twin would predict any input."""
    degree = labels.sum(axis=1)
    candidates = np.flatnonzero(covered & (degree > 0))
    candidates = candidates[np.argsort(-degree[candidates], kind="stable")]
    nodes: Indices = candidates[np.unique(twins[candidates], return_index=True)[1]]
    return nodes[sample_nodes(len(nodes))]


def _compute_principal_coordinates(similarity: Matrix) -> Matrix:
    eigenvalues, eigenvectors = np.linalg.eigh(centred(similarity.astype(np.float64) + similarity.T))
    coordinates: Matrix = eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))
    return coordinates[:, -_COORDINATE_COUNT:]


def _compute_ridge_r_squared(targets: Matrix, labels: Mask) -> Matrix:
    """Return the leave-one-node-out R² of each table in `targets`, of shape (nodes, tables, columns).

    Each value is the best over raw and unit-length rows of `labels`, and over `_RELATIVE_PENALTIES`.
    """
    from sklearn.linear_model import RidgeCV
    from sklearn.preprocessing import normalize

    raw, errors = labels[:, labels.any(axis=0)].astype(np.float64), []
    for predictors in (raw, normalize(raw)):
        mean_eigenvalue = predictors.var(axis=0).sum()  # of the centred Gram matrix of the nodes
        ridge = RidgeCV(_RELATIVE_PENALTIES * mean_eigenvalue, store_cv_results=True)
        squared_errors = ridge.fit(predictors, targets.reshape(len(targets), -1)).cv_results_
        errors.append(squared_errors.reshape(*targets.shape, -1).mean(axis=(0, 2)))
    r_squared: Matrix = 1 - np.hstack(errors).min(axis=1) / targets.var(axis=0).mean(axis=1)
    return r_squared
