"""Per-node statistics and graph measures for EDTMDA and LRSSLMDA."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from mdabench import Matrix
from mdabench_plugins.models.common.algebra import (
    divide_or_zero,
    find_nearest_neighbors,
    normalize_rows,
    remove_diagonal,
    to_float64,
)

DAMPING = 0.85
_MAX_SPARSE_DENSITY = 0.04  # sparse products are faster below this edge density


def compute_histograms(similarity: Matrix, bins: int) -> Matrix:
    """Return the fraction of each row's values in each of `bins` equal bins on [0, 1]."""
    bin_indices = np.minimum((similarity * bins).astype(int), bins - 1)
    return np.column_stack([(bin_indices == index).mean(axis=1) for index in range(bins)])


def threshold_at_mean(similarity: Matrix) -> Matrix:
    return to_float64(similarity >= similarity.mean())


def compute_graph_features(similarity: Matrix, statistics: Matrix, k: int) -> Matrix:
    """Stack the degree, the top `k` similarities, their nodes' plain and weighted mean statistics, and centralities.

    The graph has an edge wherever `similarity` is at least its mean.
    """
    graph = remove_diagonal(threshold_at_mean(similarity))
    neighbors = find_nearest_neighbors(similarity, k)
    values = np.take_along_axis(similarity, neighbors, axis=1)
    neighbor_statistics = statistics[neighbors]
    weighted = (values[:, :, None] * neighbor_statistics).mean(axis=1)
    return np.column_stack(
        [graph.sum(axis=1), values, neighbor_statistics.mean(axis=1), weighted, compute_centralities(graph)]
    )


def compute_centralities(graph: Matrix) -> Matrix:
    """Return betweenness, closeness, PageRank and eigenvector centrality of an undirected 0/1 graph.

    They are scaled as in NetworkX. Brandes' algorithm runs from all sources at once as matrix products, since these
    graphs have a small diameter.
    """
    graph, size = to_float64(np.maximum(graph, graph.T)), len(graph)
    adjacency = csr_array(graph) if graph.mean() < _MAX_SPARSE_DENSITY else graph
    levels: list[Matrix] = [np.eye(size)]  # shortest-path counts per length, indexed by [target, source]
    reached = np.eye(size, dtype=bool)
    paths = graph * ~reached
    while paths.any():
        levels.append(paths)
        reached |= paths > 0
        paths = adjacency @ paths * ~reached
    dependency = np.zeros((size, size))
    for depth in range(len(levels) - 1, 1, -1):
        dependency += adjacency @ divide_or_zero(1 + dependency, levels[depth]) * levels[depth - 1]
    betweenness = dependency.sum(axis=1) / max(1, (size - 1) * (size - 2))

    reachable_counts = reached.sum(axis=1) - 1
    distance = np.sum([depth * (paths > 0).sum(axis=1) for depth, paths in enumerate(levels)], axis=0)
    closeness = divide_or_zero(reachable_counts**2, distance * (size - 1))
    pagerank = np.linalg.solve(np.eye(size) - DAMPING * normalize_rows(graph).T, np.ones(size))
    eigenvector = abs(eigh(graph, subset_by_index=(size - 1, size - 1), driver="evx")[1][:, 0])
    return np.column_stack([betweenness, closeness, pagerank / pagerank.sum(), eigenvector])
