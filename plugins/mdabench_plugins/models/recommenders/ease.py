"""EASE (Steck, 2019), with diseases as the users and miRNAs as the items."""

from dataclasses import dataclass

from scipy.sparse import csr_array

from mdabench import Context, Matrix, View
from mdabench_plugins.models.common.ridge import compute_ridge_residuals


@dataclass
class Ease:
    penalty: float

    def fit(self, view: View, context: Context) -> Matrix:
        residuals, (row_divisors, _) = compute_ridge_residuals(csr_array(view.labels), self.penalty)
        scores: Matrix = view.labels - residuals / row_divisors[:, None]
        return scores
