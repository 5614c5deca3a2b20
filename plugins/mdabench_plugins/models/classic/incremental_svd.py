"""A warm-started truncated singular value decomposition."""

import numpy as np
from scipy.sparse import csr_array

from mdabench import Matrix


class IncrementalSvd:
    """Truncated SVD of a slowly changing matrix. Subspace iteration starts from the vectors of the previous call."""

    OVERSAMPLING, POWER_ITERATIONS, TOLERANCE, MAX_ITERATIONS = 8, 2, 1e-7, 500

    def __init__(self, shape: tuple[int, int], rng: np.random.Generator) -> None:
        self.max_rank, self.rng, self.right = min(shape), rng, np.empty((shape[1], 0))

    def decompose(self, matrix: csr_array, threshold: float, min_rank: int = 0) -> tuple[Matrix, Matrix, Matrix]:
        """Return U, the singular values and V for all values above `threshold`, and at least `min_rank` of them."""
        transposed, rank = matrix.T, 1
        image = matrix @ self.right
        for _ in range(self.MAX_ITERATIONS):
            if (missing_count := min(rank + self.OVERSAMPLING, self.max_rank) - image.shape[1]) > 0:
                image = np.hstack([image, matrix @ self.rng.normal(size=(len(self.right), missing_count))])
            for _ in range(self.POWER_ITERATIONS):  # much cheaper than the QR and SVD below
                image = matrix @ (transposed @ image)
            basis = np.linalg.qr(image)[0]
            self.right, values, rotation = np.linalg.svd(transposed @ basis, full_matrices=False)
            left, image = basis @ rotation.T, matrix @ self.right
            rank = max(int((values > threshold).sum()), min_rank)
            errors = np.linalg.norm(image - left * values, axis=0)
            # The next singular value plus its error bound must not exceed `threshold`.
            may_exceed_threshold = (values + errors)[rank : rank + 1] > threshold + self.TOLERANCE * values[0]
            has_extra_vector = len(values) > rank or len(values) == self.max_rank
            if (
                has_extra_vector
                and not may_exceed_threshold.any()
                and (errors[:rank] <= self.TOLERANCE * values[0]).all()
            ):
                break
        return left[:, :rank], values[:rank], self.right[:, :rank]
