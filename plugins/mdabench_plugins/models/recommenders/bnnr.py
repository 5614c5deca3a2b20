"""BNNR (Yang et al., 2019): bounded nuclear norm regularization, solved by ADMM."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from mdabench import Context, Matrix, Prediction, View

_CHANGE_TOLERANCE, _PLATEAU_TOLERANCE = 2e-3, 1e-5


@dataclass
class Bnnr:
    alpha: float
    beta: float
    iterations: int

    def fit(self, view: View, context: Context) -> Prediction:
        joint = np.block([[view.rows.integrated, view.graph], [view.graph.T, view.columns.integrated]])
        joint = (joint + joint.T) / 2
        # Duplicate rows stay equal, so keep one of each. Scaling by sqrt(multiplicity) preserves the singular values.
        _, unique_indices, inverse, multiplicity = np.unique(
            joint, axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        scale = np.sqrt(np.outer(multiplicity, multiplicity)).astype(np.float32)
        completed, iterations = self.solve_admm(joint[np.ix_(unique_indices, unique_indices)] * scale, scale)
        rows, columns = np.split(inverse.ravel(), [view.shape[0]])
        return Prediction((completed / scale)[np.ix_(rows, columns)], {"iterations": iterations})

    def solve_admm(self, target: Matrix, upper_bound: Matrix) -> tuple[Matrix, int]:
        """Complete `target`, whose non-zero entries are the observed ones.

        The dual variable is stored divided by `beta`.
        """
        data_term = self.alpha / self.beta * target
        damping = np.where(target != 0, self.beta / (self.alpha + self.beta), 1).astype(target.dtype)
        low_rank, dual, changes = target, target / self.beta, [1.0]
        for _ in range(self.iterations):
            bounded = np.minimum(np.maximum((low_rank + dual + data_term) * damping, 0), upper_bound)
            previous, low_rank = low_rank, shrink_symmetric(bounded - dual, 1 / self.beta)
            dual += low_rank - bounded
            changes.append(_compute_frobenius_norm(low_rank - previous) / _compute_frobenius_norm(previous))
            if changes[-1] <= _CHANGE_TOLERANCE and abs(changes[-1] - changes[-2]) <= _PLATEAU_TOLERANCE:
                break
        return bounded, len(changes) - 1


def _compute_frobenius_norm(matrix: Matrix) -> float:
    """Accumulate in float64, since the stopping rule depends on the third digit of a small change."""
    return float(np.linalg.norm(matrix.astype(float)))


def shrink_symmetric(matrix: Matrix, threshold: float) -> Matrix:
    """Soft-threshold the singular values of a symmetric matrix by `eigh`, which is cheaper than an SVD."""
    values, vectors = eigh(matrix.T, driver="evd", overwrite_a=True, check_finite=False)
    vectors *= np.sqrt(np.maximum(abs(values) - threshold, 0))
    # A product X X' costs half as much as a general one.
    negative, positive = vectors[:, : (values < -threshold).sum()], vectors[:, (values <= threshold).sum() :]
    shrunk: Matrix = positive @ positive.T - negative @ negative.T
    return shrunk
