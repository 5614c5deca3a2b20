"""Gives each fit of a third-party model its own order of the nodes, and on request opaque node names.

Outside data and state from other fits can be aligned with the nodes only by position or by name. The permutation
removes the first. `verification` removes the second, in one further fit.
"""

from dataclasses import dataclass, replace

import numpy as np

from mdabench.evaluation.experiment import FitInput, LeakedSplit
from mdabench.support.arrays import AnyArray, Indices, Matrix, Pairs, select_grid, to_numpy
from mdabench.support.hashing import Keys, derive_seed, mix
from mdabench.training.side_information import SideInformation


@dataclass(frozen=True, eq=False)
class Permutation:
    """For each position in the permuted view, the node's index in the original view."""

    rows: Indices
    columns: Indices

    @classmethod
    def for_fit(cls, fit_input: FitInput) -> "Permutation":
        row_count, column_count = fit_input.view.shape
        keys = _draw_keys(row_count + column_count, fit_input.seed)
        return cls(np.argsort(keys[:row_count]), np.argsort(keys[row_count:]))

    def apply(self, matrix: AnyArray) -> Matrix:
        return select_grid(to_numpy(matrix), self.rows, self.columns)

    def invert(self) -> "Permutation":
        return Permutation(np.argsort(self.rows), np.argsort(self.columns))


def isolate_input(fit_input: FitInput, permutation: Permutation, name_seed: int | None) -> FitInput:
    """A permuted copy of `fit_input` that shares no array with it. With a `name_seed`, its node names are opaque."""

    def permute_side(side: SideInformation, order: Indices, prefix: str) -> SideInformation:
        if name_seed is None and not side.is_numbered:
            return side.permute(order)
        keys = _draw_keys(len(order), derive_seed(fit_input.seed, prefix, name_seed))
        return side.permute(order, tuple(f"{prefix}-{key:016x}" for key in keys.tolist()))

    view, split = fit_input.view, fit_input.split
    rows = permute_side(view._rows, permutation.rows, "row")
    columns = permute_side(view._columns, permutation.columns, "column")
    if isinstance(split, LeakedSplit):
        positives = Pairs.where(permutation.apply(split.positives.mask(view.shape)))
        split = LeakedSplit(positives, permutation.apply(split.candidates).astype(bool))
    permuted = replace(view.select_cells(permutation.rows, permutation.columns), _rows=rows, _columns=columns)
    return FitInput(permuted, fit_input.seed, split)


def _draw_keys(count: int, seed: int) -> Keys:
    """`count` distinct pseudo-random keys, equal on every NumPy version."""
    return mix(mix(np.arange(count, dtype=np.uint64), 0), seed)
