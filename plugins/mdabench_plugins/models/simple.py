"""Two simple models that a new method should beat."""

from dataclasses import dataclass

import numpy as np

from mdabench import Context, Matrix, Side, View
from mdabench_plugins.models.common.algebra import build_neighbor_mask, divide_or_zero, normalize_rows, to_float64

_MIN_EIGENVALUE = 1e-9


@dataclass
class KronRls:
    penalty: float
    gip_share: float

    def fit(self, view: View, context: Context) -> Matrix:
        left, right = self.compute_factors(view)
        scores: Matrix = left @ right
        return scores

    def compute_factors(self, view: View) -> tuple[Matrix, Matrix]:
        """Return two factors of F, where vec(F) = K (K + penalty I)^-1 vec(A) and K = kron(Km, Kd)."""
        (row_values, rows) = self._decompose_kernel(view.rows)
        (column_values, columns) = self._decompose_kernel(view.columns)
        values = np.outer(row_values, column_values)
        # A new node's labels are all zero, so its row of the basis contributes nothing to this product.
        return rows @ (rows.T @ view.labels @ columns * (values / (values + self.penalty))), columns.T

    def _decompose_kernel(self, side: Side) -> tuple[Matrix, Matrix]:
        """Eigendecompose the kernel without the new nodes, and extend the vectors to them (Nystrom's method)."""
        kernel, is_observed = to_float64(self.gip_share * side.gip + (1 - self.gip_share) * side.primary), ~side.new
        kernel = (kernel + kernel.T) / 2
        values, observed_vectors = np.linalg.eigh(kernel[np.ix_(is_observed, is_observed)])
        values[values < _MIN_EIGENVALUE] = 0  # the similarities are not exactly positive definite
        vectors = np.zeros((len(side), len(values)))
        vectors[is_observed] = observed_vectors
        # Use only the primary similarity: GIP of an all-zero profile is highest for the lowest-degree nodes.
        if side.has_primary:
            vectors[side.new] = divide_or_zero(side.primary[np.ix_(side.new, is_observed)] @ observed_vectors, values)
        return values, vectors


@dataclass
class Neighbours:
    k: int
    row_share: float

    def fit(self, view: View, context: Context) -> Matrix:
        by_rows = self._compute_neighbor_weights(view.rows) @ view.graph
        by_columns = view.graph @ self._compute_neighbor_weights(view.columns).T
        scores: Matrix = self.row_share * by_rows + (1 - self.row_share) * by_columns
        return scores

    def _compute_neighbor_weights(self, side: Side) -> Matrix:
        return normalize_rows(side.integrated * build_neighbor_mask(side.integrated, self.k, side.new))
