"""Geometry of the pair vectors [Sm[i], Sd[j]], without materializing their (m n, m + n) matrix."""

import numpy as np

from mdabench import Indices, Matrix, View


class PairSpace:
    """The space of pair vectors, of dimension m + n. A dot product decomposes into a miRNA term and a disease term."""

    def __init__(self, view: View) -> None:
        self.rows = view.rows.integrated.astype(np.float64)
        self.columns = view.columns.integrated.astype(np.float64)

    def build_vector(self, row: int, column: int) -> Matrix:
        return np.concatenate([self.rows[row], self.columns[column]])

    def sum_pairs(self, counts: Indices | Matrix) -> Matrix:
        """Return the vector sum of each group of pairs, given its per-row counts followed by its per-column counts."""
        m = len(self.rows)
        return np.concatenate([counts[..., :m] @ self.rows, counts[..., m:] @ self.columns], axis=-1)

    def compute_centroids(self, row_counts: Matrix, column_counts: Matrix) -> Matrix:
        sums = self.sum_pairs(np.concatenate([row_counts, column_counts], axis=-1))
        means: Matrix = sums / np.maximum(row_counts.sum(axis=-1, keepdims=True), 1)
        return means

    def project(self, points: Matrix) -> tuple[Matrix, Matrix]:
        """Return u and v such that the dot product of pair (i, j) with a point is u[..., i] + v[..., j]."""
        m = len(self.rows)
        return points[..., :m] @ self.rows.T, points[..., m:] @ self.columns.T
