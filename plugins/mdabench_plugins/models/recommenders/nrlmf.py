"""NRLMF (Liu et al., 2016): logistic matrix factorization, regularized by each node's nearest neighbors."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mdabench import Context, Matrix, Prediction, Side, View
from mdabench_plugins.models.common.algebra import build_neighbor_mask, normalize_rows

_TOLERANCE = 1e-5
PENALTIES = (0.125, 0.5, 2.0, 4.0, 8.0, 16.0, 32.0)


@dataclass
class Nrlmf:
    rank: int
    importance: float
    k: int
    penalty: float | None
    row_smoothing: float
    column_smoothing: float
    lr: float
    iterations: int

    def fit(self, view: View, context: Context) -> Prediction:
        penalty = self.penalty
        if penalty is None:
            validation = context.validation
            penalty = max(
                PENALTIES,
                key=lambda candidate: validation.auroc(self.fit_logits(validation.view, candidate, context.seed)),
            )
        return Prediction(self.fit_logits(view, penalty, context.seed), {"penalty": penalty})

    def fit_logits(self, view: View, penalty: float, seed: int) -> Matrix:
        """Fit the factors and return logits, since probabilities near 0 and 1 would round to ties."""
        observed_view, rng = view.without_new, np.random.default_rng(seed)
        u, v = (rng.normal(0, self.rank**-0.5, (size, self.rank)).astype(np.float32) for size in observed_view.shape)
        rows = self._build_regularizer(view.rows, penalty, self.row_smoothing)
        columns = self._build_regularizer(view.columns, penalty, self.column_smoothing)
        self._maximize_posterior(u, v, _Likelihood(observed_view.labels, self.importance), rows, columns)
        scores: Matrix = self._impute_factors(u, view.rows) @ self._impute_factors(v, view.columns).T
        return scores

    def _maximize_posterior(
        self, u: Matrix, v: Matrix, likelihood: "_Likelihood", rows: csr_array, columns: csr_array
    ) -> None:
        """Run AdaGrad on the log-posterior, updating `u` and `v` alternately and in place."""
        u_squares, v_squares, previous_value = np.zeros_like(u), np.zeros_like(v), np.inf
        for _ in range(self.iterations):
            u_penalty, v_penalty = rows @ u, columns @ v
            value, gradient = likelihood.compute_value_and_gradient(u @ v.T)
            value -= float(np.vdot(u, u_penalty) + np.vdot(v, v_penalty)) / 2
            if abs(value - previous_value) < _TOLERANCE * abs(previous_value):
                break
            previous_value = value
            self._step(u, gradient @ v - u_penalty, u_squares)
            self._step(v, likelihood.compute_gradient(u @ v.T).T @ u - v_penalty, v_squares)

    def _step(self, factor: Matrix, gradient: Matrix, squares: Matrix) -> None:
        squares += gradient * gradient
        factor += self.lr * gradient / np.sqrt(squares + 1e-30)

    def _build_regularizer(self, side: Side, penalty: float, smoothing: float) -> csr_array:
        """Return `penalty` * I plus the nearest-neighbor graph's Laplacian, over the nodes that are not new."""
        similarity = side.integrated[np.ix_(~side.new, ~side.new)]
        neighbor_weights = similarity * build_neighbor_mask(similarity, self.k)
        graph = smoothing * (neighbor_weights + neighbor_weights.T) / 2
        return csr_array(np.diag(graph.sum(axis=1) + penalty) - graph)

    def _impute_factors(self, fitted: Matrix, side: Side) -> Matrix:
        """Extend `fitted` to all nodes. A node without links gets the weighted mean of its `k` nearest linked nodes."""
        factor, unlinked = np.zeros((len(side), self.rank), dtype=np.float32), side.degree == 0
        factor[~side.new] = fitted
        weights = (side.integrated * build_neighbor_mask(side.integrated, self.k, unlinked))[unlinked]
        factor[unlinked] = normalize_rows(weights) @ factor
        return factor


class _Likelihood:
    """The log-likelihood in which a zero has weight 1 and a link has weight `importance`.

    Methods overwrite `logits`.
    """

    def __init__(self, labels: Matrix, importance: float) -> None:
        self.links, self.importance = np.flatnonzero(labels), importance

    def compute_gradient(self, logits: Matrix) -> Matrix:
        return self._convert_to_gradient(self._compute_partition(logits))

    def compute_value_and_gradient(self, logits: Matrix) -> tuple[float, Matrix]:
        link_terms = logits.take(self.links).sum(dtype=float)
        partition = self._compute_partition(logits)
        losses = np.log(partition)
        extra_link_loss = (self.importance - 1) * losses.take(self.links).sum(dtype=float)
        return self.importance * link_terms - float(losses.sum()) - extra_link_loss, self._convert_to_gradient(
            partition
        )

    def _compute_partition(self, logits: Matrix) -> Matrix:
        np.exp(logits.clip(-80, 80, out=logits), out=logits)  # avoids float32 overflow
        logits += 1
        return logits

    def _convert_to_gradient(self, partition: Matrix) -> Matrix:
        gradient = np.divide(1, partition, out=partition)
        link_terms = self.importance * gradient.take(self.links)
        gradient -= 1
        gradient.put(self.links, link_terms)
        return gradient
