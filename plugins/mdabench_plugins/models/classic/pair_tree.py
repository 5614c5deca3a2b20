"""A Gini classification tree over the pair vectors [rows[i], columns[j]], which are never materialized."""

from dataclasses import dataclass

import numpy as np

from mdabench import Indices, Mask, Matrix, Pairs

_FEATURE_THRESHOLD = 1e-7  # as in scikit-learn: no split separates values closer than this


@dataclass(frozen=True)
class Split:
    gain: float
    left_mask: Mask
    """One flag per node of the side that is split."""


class SideFeatures:
    """The sorted features of one side. They are constant over a node's pairs, so a split needs only per-node totals."""

    def __init__(self, table: Matrix, rng: np.random.Generator) -> None:
        # Ties in gain go to the first feature, so permute the features, as scikit-learn does.
        self.values = rng.permutation(np.unique(table.T, axis=0))
        order = np.argsort(self.values, axis=1)
        steps = np.diff(np.take_along_axis(self.values, order, axis=1), axis=1, prepend=-np.inf) > _FEATURE_THRESHOLD
        ranks = np.empty(order.shape, dtype=np.uint32)
        np.put_along_axis(ranks, order, steps.cumsum(axis=1), axis=1)
        # Pack the rank into the high 16 bits and the node into the low 16, so that one integer sort orders both.
        self.keys = (ranks << 16 | np.arange(len(table), dtype=np.uint32)).T.copy()

    def find_best_split(self, nodes: Indices, weights: Matrix, residuals: Matrix, leaf_size: int) -> Split | None:
        """Return the split of highest gain, or None if there is no valid one.

        The arrays have one entry per pair, and `residuals` is `weights * (targets - weighted mean of targets)`.
        """
        size = len(self.keys)
        counts = np.bincount(nodes, minlength=size)
        present = np.flatnonzero(counts)
        if len(present) < 2:
            return None
        keys = self.keys[present].T.copy()
        keys.sort(axis=1)
        order = (keys & 0xFFFF).astype(np.intp)
        # One complex cumulative sum computes both real ones.
        left = (np.bincount(nodes, weights, size) + 1j * np.bincount(nodes, residuals, size)).take(order)
        np.cumsum(left, axis=1, out=left)
        total = weights.sum()
        gains = np.square(left.imag[:, :-1])
        gains /= left.real[:, :-1] * ((1 + 1e-12) * total - left.real[:, :-1])
        gains[(keys[:, 1:] ^ keys[:, :-1]) <= 0xFFFF] = -1
        # Each node has at least one pair, so only splits near either end can violate `leaf_size`.
        boundary_width = min(leaf_size, len(present)) - 1
        for end_gains, end_order in ((gains, order), (gains[:, ::-1], order[:, ::-1])):
            end_gains[:, :boundary_width][counts[end_order[:, :boundary_width]].cumsum(axis=1) < leaf_size] = -1
        feature, position = divmod(int(gains.argmax()), gains.shape[1])
        if gains[feature, position] < 0:
            return None
        threshold = self.values[feature, order[feature, position : position + 2]].mean(dtype=float)
        return Split(float(gains[feature, position]), self.values[feature] <= threshold)


@dataclass(frozen=True)
class PairTree:
    sides: tuple[SideFeatures, SideFeatures]
    depth: int
    leaf_size: int

    def fit_predict(self, pairs: Pairs, targets: Indices, weights: Matrix) -> Matrix:
        """Grow the tree, and return the weighted positive rate of each cell's leaf. A leaf is a submatrix."""
        probabilities = np.empty([len(side.keys) for side in self.sides])
        pending = [(np.arange(pairs.size), [np.arange(size) for size in probabilities.shape], 0)]
        while pending:
            pair_indices, rectangle, depth = pending.pop()
            subset_targets, subset_weights = targets[pair_indices], weights[pair_indices]
            positive_rate = subset_weights @ subset_targets / subset_weights.sum()
            splits = {}
            if (
                depth < self.depth
                and len(pair_indices) >= 2 * self.leaf_size
                and subset_targets.min() < subset_targets.max()
            ):
                residuals = subset_weights * (subset_targets - positive_rate)
                for axis, side in enumerate(self.sides):
                    if split := side.find_best_split(
                        pairs[axis][pair_indices], subset_weights, residuals, self.leaf_size
                    ):
                        splits[axis] = split
            if not splits:
                probabilities[np.ix_(*rectangle)] = positive_rate
                continue
            axis, split = max(splits.items(), key=lambda item: item[1].gain)
            for branch_mask in (split.left_mask, ~split.left_mask):
                child_rectangle = [*rectangle]
                child_rectangle[axis] = child_rectangle[axis][branch_mask[child_rectangle[axis]]]
                pending.append((pair_indices[branch_mask[pairs[axis][pair_indices]]], child_rectangle, depth + 1))
        return probabilities
