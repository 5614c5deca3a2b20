"""Ensembles of decision trees over pairs."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.decomposition import NMF, PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.tree import DecisionTreeRegressor

from mdabench import Context, Matrix, Pairs, View, labelled_pairs, row_blocks
from mdabench_plugins.models.classic.pair_tree import PairTree, SideFeatures
from mdabench_plugins.models.common.algebra import build_bipartite_adjacency, to_float64
from mdabench_plugins.models.common.node_features import (
    compute_centralities,
    compute_graph_features,
    compute_histograms,
    threshold_at_mean,
)

_BLOCK_SIZE_DIVISOR = 32  # makes the row blocks small enough for the CPU cache


@dataclass
class Abmda:
    trees: int
    depth: int
    update: str

    def fit(self, view: View, context: Context) -> Matrix:
        sides = SideFeatures(view.rows.integrated, context.rng), SideFeatures(view.columns.integrated, context.rng)
        tree, (pairs, targets) = PairTree(sides, self.depth, leaf_size=5), labelled_pairs(view, context.negatives())
        weights, scores = np.full(len(targets), 1 / len(targets)), np.zeros(view.shape)
        for iteration in range(self.trees):
            probabilities = tree.fit_predict(pairs, targets, weights)
            predicted = probabilities[pairs] > 0.5
            error = np.clip(weights[predicted != targets].sum(), 1e-10, 1 - 1e-10)
            tree_weight = np.log((1 - error) / error) / 2
            if error < 0.5 or iteration == 0:
                scores += tree_weight * probabilities
            if not 1e-10 < error < 0.5:  # outside this range the weights no longer sum to 1, and overflow
                break
            # The authors encode the classes as 0 and 1, so only true positives are down-weighted.
            agreement = targets * predicted if self.update == "authors" else np.where(predicted == targets, 1, -1)
            weights = weights * np.exp(-tree_weight * agreement) / (2 * np.sqrt(error * (1 - error)))
        return scores


@dataclass
class Edtmda:
    trees: int
    share: float
    components: int

    def fit(self, view: View, context: Context) -> Matrix:
        sides, scores = build_edtmda_features(view, context.seed), np.zeros(view.shape)
        for draw in range(self.trees):
            pairs, targets = labelled_pairs(view, context.negatives(draw))
            rows, columns = (self._reduce_features(side, pairs, context.rng) for side in sides)
            tree = DecisionTreeRegressor(
                splitter="random", min_samples_split=3, min_samples_leaf=2, random_state=(context.seed + draw) % 2**32
            )
            tree.fit(np.hstack([rows.gather_pairs(pairs), columns.gather_pairs(pairs)]), targets)
            for block in row_blocks(view.shape, _BLOCK_SIZE_DIVISOR * 2 * self.components):
                table = np.concatenate([rows.gather_rows(block), columns.gather_rows(block)])
                scores[block] += tree.predict(table.T, check_input=False).reshape(-1, view.shape[1])
        return scores / self.trees

    def _reduce_features(self, side: "SideBlock", pairs: Pairs, rng: np.random.Generator) -> "SideBlock":
        """Project a random feature subset onto its principal components.

        Trees are shift-invariant, so centering is skipped.
        """
        table = side.gather_pairs(pairs)
        feature_indices = rng.choice(table.shape[1], max(1, int(self.share * table.shape[1])), replace=False)
        pca = PCA(min(self.components, len(feature_indices), len(table)), svd_solver="covariance_eigh")
        components = pca.fit(table[:, feature_indices]).components_.T
        return replace(
            side,
            node_features=side.node_features[:, feature_indices] @ components,
            slopes=side.slopes[feature_indices] @ components,
        )


@dataclass(frozen=True)
class SideBlock:
    """One side's features of a pair: `node_features[node] + slopes * paths[pair]`."""

    axis: int
    node_features: Matrix
    paths: Matrix
    slopes: Matrix

    def gather_pairs(self, pairs: Pairs) -> Matrix:
        table: Matrix = self.node_features[pairs[self.axis]]
        path_dependent = np.flatnonzero(self.slopes)
        table[:, path_dependent] += self.paths[pairs][:, None] * self.slopes[path_dependent]
        return table

    def gather_rows(self, rows: slice) -> Matrix:
        """Return the float32 features of all pairs in `rows`, with shape (features, pairs)."""
        nodes = self.node_features.T.astype(np.float32)
        table: Matrix = self.slopes.astype(np.float32)[:, None, None] * self.paths[rows].astype(np.float32)
        table += nodes[:, None, :] if self.axis else nodes[:, rows, None]
        return table.reshape(len(table), -1)


def build_edtmda_features(view: View, seed: int) -> list[SideBlock]:
    """Build EDTMDA's 61 features for each side."""
    links = to_float64(view.graph)
    mirnas = to_float64(view.rows.integrated)
    diseases = to_float64(view.columns.integrated)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        factorization = NMF(min(20, *view.shape), init="nndsvda", random_state=seed)
        factors = factorization.fit_transform(links), factorization.components_.T
    centralities_by_side = np.split(compute_centralities(build_bipartite_adjacency(links)), [len(links)])

    def build_side_block(axis: int, similarity: Matrix, paths: Matrix) -> SideBlock:
        statistics = np.column_stack(
            [links.sum(axis=1 - axis), similarity.mean(axis=1), compute_histograms(similarity, 5)]
        )
        table = np.hstack(
            [statistics, compute_graph_features(similarity, statistics, 10), factors[axis], centralities_by_side[axis]]
        )
        return SideBlock(axis, np.pad(table, ((0, 0), (0, 1))), paths, np.append(np.zeros(table.shape[1]), 1))

    return [
        build_side_block(0, mirnas, links @ threshold_at_mean(diseases)),
        build_side_block(1, diseases, threshold_at_mean(mirnas) @ links),
    ]
