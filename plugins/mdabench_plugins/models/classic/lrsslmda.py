"""LRSSLMDA (Chen and Huang, 2017), on the solver of its parent method LRSSL."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mdabench import Context, Mask, Matrix, View, best_matches
from mdabench_plugins.models.common.algebra import (
    build_neighbor_mask,
    compute_cosine_similarity,
    divide_or_zero,
    invert_positive_definite,
    to_float64,
)
from mdabench_plugins.models.common.node_features import compute_graph_features, compute_histograms

_TOLERANCE, _FLOOR = 1e-6, 1e-100
_FEATURE_NEIGHBORS = 20
_REINVERSION_TOLERANCE = 3e-3


@dataclass
class Lrsslmda:
    mu: float
    penalty: float
    k: int
    iterations: int

    def fit(self, view: View, context: Context) -> Matrix:
        links = to_float64(view.labels)
        mirnas = to_float64(view.rows.integrated)
        diseases = to_float64(view.columns.integrated)
        by_rows = self.solve(links, *self.build_inputs(links, mirnas, diseases), context.rng, view.rows.new)
        by_columns = self.solve(links.T, *self.build_inputs(links.T, diseases, mirnas), context.rng, view.columns.new)
        # Each side predicts column by column, so it has no targets for a new node of the other side.
        return (by_rows * ~view.columns.new + (by_columns * ~view.rows.new).T) / 2

    def build_inputs(
        self, links: Matrix, similarity: Matrix, partner_similarity: Matrix
    ) -> tuple[list[Matrix], list[Matrix]]:
        """Return two feature matrices and the Laplacians of three nearest-neighbor graphs."""
        quantiles = np.quantile(similarity, [0, 0.25, 0.5, 0.75, 1], axis=1).T
        moments = [links.sum(axis=1), similarity.mean(axis=1), similarity.std(axis=1)]
        statistics = np.column_stack([*moments, quantiles, compute_histograms(similarity, 10)])
        features = [statistics, compute_graph_features(similarity, statistics, _FEATURE_NEIGHBORS)]
        partner_matches = best_matches(links > 0, best_matches(links > 0, partner_similarity).T)
        masks = (
            build_neighbor_mask(graph_similarity, self.k)
            for graph_similarity in (*map(compute_cosine_similarity, features), partner_matches)
        )
        graphs = (to_float64(mask | mask.T) for mask in masks)
        return features, [np.diag(graph.sum(axis=1)) - graph for graph in graphs]

    def solve(
        self, links: Matrix, features: list[Matrix], laplacians: list[Matrix], rng: np.random.Generator, new: Mask
    ) -> Matrix:
        """Return one side's scores.

        The consensus matrix is fitted to `links` except in the rows where `new` is true.
        """
        mu, table = self.mu, np.hstack(features)
        first, second = slice(features[0].shape[1]), slice(features[0].shape[1], None)
        projection, graph_weights = rng.random((table.shape[1], links.shape[1])), np.full(3, 1 / 3)
        gram, smoother = mu * table.T @ table + self.penalty, Smoother(links, mu * table, laplacians, ~new + 2 * mu)
        for _ in range(self.iterations):
            coupling, link_term = smoother.compute_products(graph_weights**2)
            smoothness, previous = smoother.compute_roughness(projection), projection.copy()
            for block, other_block in ((first, second), (second, first)):
                c = gram[block, block] - coupling[block, block]
                b = link_term[block] + coupling[block, other_block] @ projection[other_block]
                numerator = np.maximum(b, 0) + np.maximum(-c, 0) @ projection[block]
                denominator = np.maximum(-b, 0) + np.maximum(c, 0) @ projection[block]
                projection[block] = np.maximum(
                    projection[block] * np.sqrt(divide_or_zero(numerator, denominator)), _FLOOR
                )
            smoothness = 1 / np.maximum(smoothness, 1e-12)
            graph_weights = smoothness / smoothness.sum()
            if abs(projection - previous).sum() < _TOLERANCE * previous.sum():
                break
        scores: Matrix = graph_weights[0] * features[0] @ projection[first]
        scores += graph_weights[1] * features[1] @ projection[second]
        return scores


class Smoother:
    """Products with P = (sum_v w_v L_v + diagonal)^-1, stored as matrices with one row per feature.

    P is recomputed only when a weight changes by more than `_REINVERSION_TOLERANCE`, relatively. In between, the
    products are extrapolated with the derivatives -P L_v P.
    """

    def __init__(self, links: Matrix, table: Matrix, laplacians: list[Matrix], diagonal: Matrix) -> None:
        self.links, self.table, self.diagonal = csr_array(links), table, diagonal
        self.laplacians = [csr_array(laplacian) for laplacian in laplacians]
        self.weights = np.full(len(laplacians), np.inf)

    def compute_products(self, weights: Matrix) -> tuple[Matrix, Matrix]:
        """Return Z' P Z and Z' P Y at `weights`."""
        if (abs(weights - self.weights) > _REINVERSION_TOLERANCE * weights).any():
            self._invert(weights)
        weight_change = weights - self.weights
        products = self.products - np.tensordot(weight_change, self.derivatives, 1)
        return products[:, : len(products)], products[:, len(products) :]

    def compute_roughness(self, projection: Matrix) -> Matrix:
        """Return tr(R' L_v R) for each graph, where R = P (Y + Z G) is the consensus matrix."""
        factors = np.hstack([projection @ projection.T, 2 * projection])
        traces: Matrix = self.link_traces + np.tensordot(self.derivatives, factors, 2)
        return traces

    def _invert(self, weights: Matrix) -> None:
        combined = np.diag(self.diagonal) + sum(
            w * laplacian for w, laplacian in zip(weights, self.laplacians, strict=True)
        )
        inverse = invert_positive_definite(combined)
        smooth_table, smooth_links = inverse @ self.table, inverse @ self.links
        smooth = np.hstack([smooth_table, smooth_links])
        self.weights, self.products = weights, self.table.T @ smooth
        self.derivatives = np.array([(laplacian @ smooth_table).T @ smooth for laplacian in self.laplacians])
        covariance = smooth_links @ smooth_links.T
        self.link_traces = np.array([laplacian.multiply(covariance).sum() for laplacian in self.laplacians])
