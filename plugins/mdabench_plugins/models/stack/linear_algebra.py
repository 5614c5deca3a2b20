"""Decompositions that are cheap enough to recompute for every inner split."""

import numpy as np
from scipy.sparse import csr_array

from mdabench import Matrix
from mdabench_plugins.models.common.algebra import divide_or_zero

_EXPECTED_RANK, _OVERSAMPLING, _ITERATIONS = 5, 6, 6


def compute_squared_cosines(gram: Matrix) -> Matrix:
    """Return the squared cosine similarities from a Gram matrix."""
    inverse = divide_or_zero(np.float32(1), gram.diagonal())
    squares: Matrix = np.square(gram)
    squares *= inverse
    squares *= inverse[:, None]
    return squares


def compute_singular_vectors(matrix: Matrix | csr_array, count: int) -> Matrix:
    """Return the top `count` right singular vectors by subspace iteration, which is much cheaper than a full SVD."""
    # The fixed seed makes the result a function of `matrix` alone.
    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], count + _OVERSAMPLING), dtype=np.float32)
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    image = matrix @ basis
    vectors: Matrix = basis @ np.linalg.eigh(image.T @ image)[1][:, ::-1][:, :count]
    return vectors


def factorize_expected_links(row_degree: Matrix, column_degree: Matrix) -> tuple[Matrix, Matrix]:
    """Return two low-rank factors of 1 - exp(-d d' / links), the link probability under the degree-only model."""
    rows, row_indices = np.unique(row_degree, return_inverse=True)
    columns, column_indices = np.unique(column_degree, return_inverse=True)
    probabilities = -np.expm1(-np.outer(rows, columns) / max(1, row_degree.sum()))
    left, values, right = np.linalg.svd(probabilities, full_matrices=False)
    return (left * values)[row_indices, :_EXPECTED_RANK], right.T[column_indices, :_EXPECTED_RANK]
