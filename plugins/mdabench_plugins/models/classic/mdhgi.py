"""MDHGI (Chen et al., 2018): low-rank denoising of the links, then propagation over both similarities."""

from dataclasses import dataclass

import numpy as np

from mdabench import Context, Matrix, Side, View
from mdabench_plugins.models.common.algebra import (
    divide_or_zero,
    normalize_symmetrically,
    remove_diagonal,
    shrink_singular_values,
    to_float64,
)

_TOLERANCE, _MAX_ITERATIONS = 1e-6, 1000


@dataclass
class Mdhgi:
    sparsity: float
    decay: float

    def fit(self, view: View, context: Context) -> Matrix:
        """Solve F = decay Sm F Sd + (1 - decay) P in the eigenbases of the two similarities."""
        links = to_float64(view.graph)
        denoised = links @ solve_low_rank_representation(links, self.sparsity)
        (s, u) = np.linalg.eigh(blend_similarities(view.rows, denoised))
        (t, v) = np.linalg.eigh(blend_similarities(view.columns, denoised.T))
        scores: Matrix = u @ ((1 - self.decay) * (u.T @ denoised @ v) / (1 - self.decay * np.outer(s, t))) @ v.T
        return scores


def blend_similarities(side: Side, profiles: Matrix) -> Matrix:
    """Average the Gaussian kernel of `profiles` with the primary similarity where that is defined, and normalize."""
    squared_norms = np.square(profiles).sum(axis=1)
    squared_distances = squared_norms[:, None] + squared_norms - 2 * profiles @ profiles.T
    kernel = np.exp(-divide_or_zero(squared_distances, squared_norms.mean()))
    covered = remove_diagonal(side.primary).any(axis=1) & side.has_primary
    primary = (side.primary + side.primary.T) / 2
    return normalize_symmetrically(np.where(np.outer(covered, covered), (primary + kernel) / 2, kernel))


def solve_low_rank_representation(links: Matrix, sparsity: float) -> Matrix:
    """Return the X that minimizes |X|_* + sparsity |E|_2,1 subject to A = A X + E, by inexact ALM.

    X lies in the row space of A. With A = U S V' the iteration runs on V' X, where the inverse is diagonal.
    """
    u, values, vt = np.linalg.svd(links, full_matrices=False)
    is_nonzero = values > 1e-9
    scale, basis = values[is_nonzero, None], vt[is_nonzero]
    data = scale * basis
    x, noise, fit_dual, rank_dual = (np.zeros_like(data) for _ in range(4))
    mu = 1e-4
    for _ in range(_MAX_ITERATIONS):
        low_rank = shrink_singular_values(x + rank_dual / mu, 1 / mu)
        x = (scale * (data - noise + fit_dual / mu) + low_rank - rank_dual / mu) / (scale**2 + 1)
        unshrunk_noise = data - scale * x + fit_dual / mu
        noise = unshrunk_noise * np.maximum(
            0, 1 - divide_or_zero(sparsity / mu, np.linalg.norm(unshrunk_noise, axis=0))
        )
        fit_residual, rank_residual = data - scale * x - noise, x - low_rank
        fit_dual, rank_dual, mu = fit_dual + mu * fit_residual, rank_dual + mu * rank_residual, min(1.1 * mu, 1e10)
        if _is_within_tolerance(basis.T, rank_residual) and _is_within_tolerance(u[:, is_nonzero], fit_residual):
            break
    representation: Matrix = basis.T @ x
    return representation


def _is_within_tolerance(basis: Matrix, residual: Matrix) -> bool:
    """Return whether every row of `basis @ residual` has an L1 norm below `_TOLERANCE`.

    The Frobenius norm is tested first, which usually avoids the product.
    """
    return bool(
        np.linalg.norm(residual) < _TOLERANCE * len(basis) ** 0.5
        and abs(basis @ residual).sum(axis=1).max() < _TOLERANCE
    )
