"""Matrix completion."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mdabench import Context, Matrix, Prediction, View
from mdabench_plugins.models.classic.incremental_svd import IncrementalSvd
from mdabench_plugins.models.common.algebra import divide_or_zero, find_nearest_neighbors, to_float64

_FLOOR = 1e-25  # keeps the factors out of the subnormal range, where arithmetic is slow
_TOLERANCE = 1e-4


@dataclass
class Imcmda:
    rank: int
    penalty: float
    iterations: int

    def build_targets(self, view: View) -> Matrix:
        return view.labels

    def fit(self, view: View, context: Context) -> Matrix:
        """Fit Sm U V' Sd' to the targets with U, V >= 0, by multiplicative updates.

        New nodes are excluded from the loss.
        """
        mirnas, diseases = to_float64(view.rows.integrated), to_float64(view.columns.integrated)
        known_mirnas, known_diseases = mirnas * ~view.rows.new[:, None], diseases * ~view.columns.new[:, None]
        mirna_gram, disease_gram = (
            (similarity.T @ similarity).astype(np.float32) for similarity in (known_mirnas, known_diseases)
        )
        projected = (known_mirnas.T @ self.build_targets(view) @ known_diseases).astype(np.float32)
        u, v = (context.rng.random((size, self.rank)).astype(np.float32) for size in view.shape)
        gram_u, gram_v = mirna_gram @ u, disease_gram @ v
        for _ in range(self.iterations):
            self._update_factor(u, projected @ v, gram_u @ (v.T @ gram_v))
            gram_u = mirna_gram @ u
            self._update_factor(v, projected.T @ u, gram_v @ (u.T @ gram_u))
            gram_v = disease_gram @ v
        scores: Matrix = mirnas @ u @ (diseases @ v).T
        return scores

    def _update_factor(self, factor: Matrix, numerator: Matrix, denominator: Matrix) -> None:
        denominator += self.penalty * factor + 1e-12
        numerator /= denominator
        np.maximum(factor * numerator, _FLOOR, out=factor)


@dataclass
class Iimcmp(Imcmda):
    k: int
    decay: float

    def build_targets(self, view: View) -> Matrix:
        filled = (
            self._impute_links(view.labels, view.rows.integrated)
            + self._impute_links(view.labels.T, view.columns.integrated).T
        )
        return np.maximum(view.labels, filled / 2)

    def _impute_links(self, links: Matrix, similarity: Matrix) -> Matrix:
        linked = similarity * links.any(axis=1)
        neighbors = find_nearest_neighbors(linked, self.k)
        values, weights = np.take_along_axis(linked, neighbors, axis=1), np.zeros(similarity.shape)
        np.put_along_axis(weights, neighbors, values * self.decay ** np.arange(neighbors.shape[1]), axis=1)
        return divide_or_zero(weights @ links, values.sum(axis=1, keepdims=True))


@dataclass
class Mcmda:
    threshold: float
    step: float
    iterations: int

    def fit(self, view: View, context: Context) -> Prediction:
        """Return the matrix of minimum nuclear norm that equals 1 at the links."""
        links, threshold = csr_array(to_float64(view.labels)), self.threshold * np.sqrt(view.labels.size)
        if not links.nnz:
            return Prediction(np.zeros(view.shape), {"residual": 0.0})
        rows, columns = links.nonzero()
        svd = IncrementalSvd(view.shape, context.rng)
        spectral_norm = svd.decompose(links, np.inf, min_rank=1)[1][0]
        # Skip the initial iterations, in which thresholding yields the zero matrix.
        dual = np.ceil(threshold / (self.step * spectral_norm)) * self.step * links
        for _ in range(self.iterations):
            left, values, right = svd.decompose(dual, threshold)
            left = left * (values - threshold)
            residual = 1 - np.einsum("ij,ij->i", left[rows], right[columns])
            if (rms_residual := float(np.sqrt(np.square(residual).mean()))) < _TOLERANCE:
                break
            dual.data += self.step * residual
        # Zero the rounding noise in rows and columns without links.
        has_links = np.outer(view.labels.any(axis=1), view.labels.any(axis=0))
        return Prediction(left @ right.T * has_links, {"residual": rms_residual})
