"""Methods that propagate the training links to similar nodes in one step."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from mdabench import Context, Matrix, Side, View
from mdabench_plugins.models.common.algebra import (
    build_neighbor_mask,
    compute_group_link_rate,
    divide_or_zero,
    normalize_columns,
    normalize_rows,
    to_float64,
)


@dataclass
class Hdmp:
    k: int
    family_weight: float
    cluster_weight: float

    def fit(self, view: View, context: Context) -> Matrix:
        neighbors = view.rows.primary * build_neighbor_mask(view.rows.primary, self.k, view.rows.new)
        family, cluster = (
            compute_group_link_rate(view.rows, annotation, view.graph) for annotation in ("family", "cluster")
        )
        weighted = view.graph * (1 + self.family_weight * family) * (1 + self.cluster_weight * cluster)
        scores: Matrix = neighbors @ weighted
        return scores


@dataclass
class Rlsmda:
    penalty: float
    row_share: float

    def fit(self, view: View, context: Context) -> Matrix:
        by_rows = self._fit_kernel_ridge(view.rows, view.labels)
        by_columns = self._fit_kernel_ridge(view.columns, view.labels.T)
        return self.row_share * by_rows + (1 - self.row_share) * by_columns.T

    def _fit_kernel_ridge(self, side: Side, targets: Matrix) -> Matrix:
        """Fit kernel ridge regression on the nodes that are not new, and predict all nodes."""
        is_observed = ~side.new
        kernel = side.primary[:, is_observed]
        regularized = kernel[is_observed] + self.penalty * np.eye(is_observed.sum())
        fitted: Matrix = kernel @ np.linalg.solve(regularized, targets[is_observed])
        return fitted


@dataclass
class Bnpmda:
    height: float

    def fit(self, view: View, context: Context) -> Matrix:
        links = to_float64(view.graph)
        return (self._project(links, view.columns.integrated) + self._project(links.T, view.rows.integrated).T) / 2

    def _project(self, links: Matrix, column_similarity: Matrix) -> Matrix:
        distances = np.maximum(1 - to_float64(column_similarity)[np.triu_indices(len(column_similarity), 1)], 0)
        cluster = fcluster(linkage(distances, "ward"), self.height, "distance") if len(distances) else np.ones(1)
        degree = links.sum(axis=1, keepdims=True)
        rating = divide_or_zero(links * (links @ (cluster[:, None] == cluster)), degree)
        resource = degree * normalize_rows(rating)
        propagated: Matrix = resource @ (normalize_columns(rating).T @ normalize_rows(rating))
        return propagated
