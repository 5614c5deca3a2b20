"""ABMDA's sampler: cluster the zeros, and draw equally from every cluster."""

from dataclasses import dataclass

import numpy as np

from mdabench import Indices, Mask, Matrix, Pairs, View
from mdabench_plugins.samplers.pair_space import PairSpace

MAX_ITERATIONS, TOLERANCE = 300, 1e-4


@dataclass
class KMeans:
    clusters: int

    def sample(self, view: View, count: int, rng: np.random.Generator) -> Pairs:
        space, zeros = PairSpace(view), view.labels == 0
        cluster = run_lloyd(space, zeros, initialize_centers(space, zeros, self.clusters, rng))
        members = [np.flatnonzero(zeros & (cluster == index)) for index in range(self.clusters)]
        drawn = []
        # Smallest cluster first, so that its shortfall is redistributed among the larger ones.
        for index_by_size, cells in enumerate(sorted(members, key=len)):
            quota = min(len(cells), count // (self.clusters - index_by_size))
            drawn.append(rng.choice(cells, quota, replace=False))
            count -= quota
        return Pairs.from_flat(np.concatenate(drawn), view.shape)


def initialize_centers(space: PairSpace, zeros: Mask, clusters: int, rng: np.random.Generator) -> Matrix:
    """Choose centers by k-means++: with probability proportional to the squared distance from the nearest center."""
    squared_norms = np.add.outer(np.square(space.rows).sum(axis=1), np.square(space.columns).sum(axis=1))
    centers: list[Matrix] = []
    min_distances = np.full(zeros.shape, np.inf)
    for _ in range(clusters):
        weights = np.cumsum((np.maximum(min_distances, 1e-12) if centers else 1) * zeros)
        cell = int(np.searchsorted(weights, rng.random() * weights[-1], side="right"))
        centers.append(center := space.build_vector(*divmod(cell, zeros.shape[1])))
        min_distances = np.minimum(
            min_distances, squared_norms - 2 * np.add.outer(*space.project(center)) + center @ center
        )
    return np.array(centers)


def run_lloyd(space: PairSpace, zeros: Mask, centers: Matrix) -> Indices:
    """Run Lloyd's algorithm to scikit-learn's tolerance, and return every pair's cluster."""
    (m, n), k = zeros.shape, len(centers)
    variance = np.concatenate([space.rows.var(axis=0), space.columns.var(axis=0)]).mean()
    rows, columns = Pairs.where(zeros)
    for _ in range(MAX_ITERATIONS):
        cluster = _assign_clusters(space, centers)[zeros].astype(np.intp)
        row_counts = np.bincount(cluster * m + rows, minlength=k * m).reshape(k, m).astype(float)
        column_counts = np.bincount(cluster * n + columns, minlength=k * n).reshape(k, n).astype(float)
        occupied = row_counts.any(axis=1, keepdims=True)
        previous, centers = centers, np.where(occupied, space.compute_centroids(row_counts, column_counts), centers)
        if np.square(centers - previous).sum() <= TOLERANCE * variance:
            break
    return _assign_clusters(space, centers)


def _assign_clusters(space: PairSpace, centers: Matrix) -> Indices:
    u, v = space.project(centers)
    u = (u - np.square(centers).sum(axis=1, keepdims=True) / 2).astype(np.float32)
    best = np.full((u.shape[1], v.shape[1]), -np.inf, dtype=np.float32)
    cluster = np.zeros(best.shape, dtype=np.int16)
    for index, parts in enumerate(zip(u, v.astype(np.float32), strict=True)):
        affinity = np.add.outer(*parts)
        np.maximum(cluster, (affinity > best) * np.int16(index), out=cluster)
        np.maximum(best, affinity, out=best)
    return cluster
