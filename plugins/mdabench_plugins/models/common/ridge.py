"""Ridge regression of each node on all other nodes of its side, from a single matrix inverse."""

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from mdabench import Matrix


def compute_ridge_residuals(links: csr_array, penalty: float) -> tuple[Matrix, tuple[Matrix, Matrix]]:
    """Regress each node's links on those of the other nodes of its side (Steck's EASE).

    Return `(residuals, (row_divisors, column_divisors))`. A side's residuals are `residuals` divided by its divisors.
    """
    if links.shape[0] < links.shape[1]:
        residuals, (column_divisors, row_divisors) = compute_ridge_residuals(links.T.tocsr(), penalty)
        return residuals.T, (row_divisors, column_divisors)
    # (A A' + p I)^-1 A = A (A' A + p I)^-1, so only the smaller Gram matrix is inverted.
    gram = links.T @ links.toarray()
    gram[np.diag_indices_from(gram)] += penalty
    inverse_cholesky = lapack.strtri(lapack.spotrf(gram.T, overwrite_a=True)[0], overwrite_c=True)[0]
    precision = inverse_cholesky @ inverse_cholesky.T
    residuals = links @ precision
    return residuals, ((1 - links.multiply(residuals).sum(axis=1)) / np.float32(penalty), precision.diagonal().copy())
