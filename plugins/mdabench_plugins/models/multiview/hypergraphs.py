"""Hypergraphs in which each node and its nearest neighbors form one hyperedge."""

import numpy as np

from mdabench import Indices, Matrix
from mdabench_plugins.models.common.algebra import (
    compute_cosine_similarity,
    find_nearest_neighbors,
    remove_diagonal,
    to_float64,
)


def build_euclidean_hypergraph(features: Matrix, k: int) -> Matrix:
    """Return the convolution matrix of unweighted hyperedges of `k` nodes, by Euclidean distance."""
    products = (vectors := to_float64(features)) @ vectors.T
    distances = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
    members = _find_hyperedge_members(distances, k)
    return _build_convolution_matrix(members, np.ones(members.shape))


def build_cosine_hypergraph(features: Matrix, k: int) -> Matrix:
    """Return the convolution matrix of hyperedges of `k` nodes, by cosine distance.

    A member's weight is exp(-(distance / mean_distance)^2), with both distances measured from the center node.
    """
    distances = remove_diagonal(1 - compute_cosine_similarity(to_float64(features)))
    members = _find_hyperedge_members(distances, k)
    mean_distance = distances.mean(axis=1, keepdims=True).clip(min=1e-9)
    weights = np.exp(-np.square(np.take_along_axis(distances, members, axis=1) / mean_distance))
    return _build_convolution_matrix(members, weights)


def _find_hyperedge_members(distances: Matrix, k: int) -> Indices:
    # Round, so that equal distances tie on every platform.
    return np.column_stack([np.arange(len(distances)), find_nearest_neighbors(-distances.round(9), k - 1)])


def _build_convolution_matrix(members: Indices, weights: Matrix) -> Matrix:
    """Return Dv^-1/2 H De^-1 H' Dv^-1/2, where column e of H has `weights[e]` in the rows `members[e]`."""
    degrees = np.bincount(members.ravel(), weights.ravel())
    scaled = weights / np.sqrt(degrees[members] * weights.sum(axis=1, keepdims=True))
    graph = np.zeros((len(members), len(members)), dtype=np.float32)
    np.add.at(graph, (members[:, :, None], members[:, None]), scaled[:, :, None] * scaled[:, None])
    return graph
