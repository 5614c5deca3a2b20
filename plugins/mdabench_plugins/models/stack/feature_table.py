"""Feature tables. Matrices over all pairs are stored as factors, and evaluated only at the requested pairs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from mdabench import Indices, Matrix, Pairs

NamedColumns = Iterator[tuple[str, Matrix]]


@dataclass(frozen=True)
class PairBlock:
    """Pairs that are evaluated together. The cost grows with the range of their row indices."""

    pairs: Pairs
    shape: tuple[int, int]

    @cached_property
    def _rows(self) -> slice:
        return slice(int(self.pairs.rows.min()), int(self.pairs.rows.max()) + 1)

    @cached_property
    def _row_major(self) -> Indices:
        return Pairs(self.pairs.rows - self._rows.start, self.pairs.columns).flat(self.shape)

    @cached_property
    def _column_major(self) -> Indices:
        transposed_shape = self.shape[1], self._rows.stop - self._rows.start
        return Pairs(self.pairs.columns, self.pairs.rows - self._rows.start).flat(transposed_shape)

    def sum_neighbors(self, axis: int, weights: Matrix, values: csr_array) -> Matrix:
        """Return each pair's weighted sum of `values` along `axis`. `weights` has shape (neighbors, nodes)."""
        if axis == 0:
            sums: Matrix = np.take(values.T @ weights[:, self._rows], self._column_major)
        else:
            sums = np.take(values[self._rows] @ weights, self._row_major)
        return sums

    def multiply_factors(self, row_factors: Matrix, column_factors: Matrix) -> Matrix:
        """Return the dot product of each pair's row factor and column factor."""
        return np.take(row_factors[self._rows] @ column_factors.T, self._row_major)

    def gather_nodes(self, axis: int, node_values: Matrix) -> Matrix:
        return np.take(node_values, self.pairs[axis])


class FeatureTable(ABC):
    """Computes the features of arbitrary pairs of one view."""

    shape: tuple[int, int]

    @property
    @abstractmethod
    def prior(self) -> Matrix:
        """The prior odds of every pair, which the learners correct.

        Zeros are sampled in proportion to it, which yields hard negatives. That lowers the learned log-odds by
        log(prior), which the model adds back.
        """

    @abstractmethod
    def iter_columns(self, block: PairBlock) -> NamedColumns: ...

    @property
    def names(self) -> list[str]:
        first = Pairs(np.zeros(1, dtype=int), np.zeros(1, dtype=int))
        return [name for name, _ in self.iter_columns(PairBlock(first, self.shape))]

    def __call__(self, pairs: Pairs) -> Matrix:
        """Return the features, with shape (pairs, features)."""
        return np.array([column for _, column in self.iter_columns(PairBlock(pairs, self.shape))], dtype=np.float32).T


def build_link_matrix(links: Pairs, values: Matrix, shape: tuple[int, int]) -> csr_array:
    return csr_array((values.astype(np.float32), (links.rows, links.columns)), shape=shape)
