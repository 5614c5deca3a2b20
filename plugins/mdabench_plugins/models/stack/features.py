"""Time-independent pair features, computed from one view's links and the static features."""

import numpy as np
from scipy.sparse import csr_array

from mdabench import Matrix, Pairs, View
from mdabench_plugins.models.common.algebra import divide_or_zero, normalize_columns
from mdabench_plugins.models.common.ridge import compute_ridge_residuals
from mdabench_plugins.models.stack.feature_table import FeatureTable, NamedColumns, PairBlock, build_link_matrix
from mdabench_plugins.models.stack.linear_algebra import (
    compute_singular_vectors,
    compute_squared_cosines,
    factorize_expected_links,
)
from mdabench_plugins.models.stack.static_features import StaticFeatures

_RIDGE_PENALTIES = (15.0, 150.0)
_RANKS = (2, 6)


class PairFeatureTable(FeatureTable):
    """Per-node features, similarity-weighted votes, and low-rank and ridge scores.

    A residual vote is a vote minus its expectation under the degree-only model.
    """

    def __init__(self, view: View, static_features: tuple[StaticFeatures, StaticFeatures]) -> None:
        self.shape, self._graph = view.shape, view.graph
        cells = Pairs.where(view.graph > 0)
        self._links = links = build_link_matrix(cells, np.ones(cells.size), view.shape)
        self._degrees = view.graph.sum(axis=1), view.graph.sum(axis=0)
        self._expected = factorize_expected_links(*self._degrees)
        expected = np.maximum(self._expected[0] @ self._expected[1].T, 0)
        residuals = (view.graph - expected) / np.sqrt(expected + 0.05)
        self.sides = [
            NeighborFeatures(view, axis, static_features[axis], links, residuals, self._expected[axis])
            for axis in (0, 1)
        ]

        # Compare a disease's hierarchy coordinates with the mean coordinates of a miRNA's diseases.
        self._coordinates = static_features[1].coordinates
        self._mean_coordinates = links @ self._coordinates / (self._degrees[0][:, None] + 2)
        basis = compute_singular_vectors(links, max(_RANKS))
        self._low_ranks = {rank: (links @ basis[:, :rank], basis[:, :rank]) for rank in _RANKS}
        self._ridges = {penalty: compute_ridge_residuals(links, penalty) for penalty in _RIDGE_PENALTIES}
        rows, columns = (side.mean_weights for side in self.sides)
        self._joint_vote_factors = rows.T, (links @ columns).T
        self._joint_expected_factors = rows.T @ self._expected[0], columns.T @ self._expected[1]

    @property
    def prior(self) -> Matrix:
        return np.outer(np.sqrt(self._degrees[0] + 1), np.sqrt(self._degrees[1] + 1))

    def iter_columns(self, block: PairBlock) -> NamedColumns:
        for axis, side in enumerate(self.sides):
            for name, column in side.iter_columns(block, self._links, self._expected[1 - axis]):
                yield f"{axis}: {name}", column
        for dimension in range(self._coordinates.shape[1]):
            mean_coordinate = block.gather_nodes(0, self._mean_coordinates[:, dimension])
            coordinate = block.gather_nodes(1, self._coordinates[:, dimension])
            yield f"mean coordinate {dimension}", mean_coordinate
            yield f"coordinate {dimension}", coordinate
            yield f"coordinate product {dimension}", mean_coordinate * coordinate
        rows, columns = (block.gather_nodes(axis, degree + 1) for axis, degree in enumerate(self._degrees))
        yield "popularity", rows * columns / max(1, self._links.nnz)
        vote = block.multiply_factors(*self._joint_vote_factors)
        yield "joint vote", vote
        yield "joint residual vote", vote - block.multiply_factors(*self._joint_expected_factors)
        for rank, factors in self._low_ranks.items():
            yield f"rank {rank}", block.multiply_factors(*factors)
        is_link = self._graph[block.pairs]
        for penalty, (residuals, divisors) in self._ridges.items():
            residual = residuals[block.pairs]
            for axis, divisor in enumerate(divisors):
                yield f"{axis}: ridge {penalty}", is_link - residual / block.gather_nodes(axis, divisor)


class NeighborFeatures:
    """One side's per-node features and similarities, and the votes of each node's neighbors."""

    def __init__(
        self,
        view: View,
        axis: int,
        static_features: StaticFeatures,
        sparse_links: csr_array,
        residuals: Matrix,
        expected: Matrix,
    ) -> None:
        side, links = (view.columns, view.graph.T) if axis else (view.rows, view.graph)
        sparse_links, residuals = (sparse_links.T, residuals.T) if axis else (sparse_links, residuals)
        self._axis, degree, partner_degree = axis, links.sum(axis=1), links.sum(axis=0)
        inverse_degree_links = divide_or_zero(links, partner_degree)
        self._node_features = static_features.node_features | {
            "degree": degree * np.count_nonzero(degree) / max(1, degree.sum()),
            "mean partner log-degree": divide_or_zero(sparse_links @ np.log1p(partner_degree), degree),
            "inverse min partner degree": inverse_degree_links.max(axis=1),
            "max partner degree": (links * partner_degree).max(axis=1) / max(1, partner_degree.max()),
        }
        cooccurrence, self._weighted_cooccurrence = sparse_links @ links.T, sparse_links @ inverse_degree_links.T
        link_similarities = {
            "shared partners": compute_squared_cosines(cooccurrence),
            "shared rare partners": compute_squared_cosines(self._weighted_cooccurrence),
            "shared residuals": compute_squared_cosines(np.maximum(residuals @ residuals.T, 0)),
            "primary": np.square(np.square(side.primary)),
        }
        self._conditional_probability = cooccurrence / (degree[:, None] + 2)
        self._inverse_degree, self._inverse_partner_degree = (
            divide_or_zero(np.float32(1), degrees) for degrees in (degree, partner_degree)
        )
        for weights in (*link_similarities.values(), self._conditional_probability):
            np.fill_diagonal(weights, 0)
        self.similarities = static_features.similarities | link_similarities

        self._votes: dict[str, tuple[Matrix, Matrix]] = {}
        total, linked = np.zeros_like(cooccurrence), degree > 0
        summands = np.column_stack([linked, np.log1p(degree), expected])
        for name, similarity in self.similarities.items():
            sums = similarity @ summands
            # Normalize over the linked neighbors only. The constant shrinks votes with a low total similarity.
            scale = 1 / (sums[:, 0] + 0.3)
            self._node_features[f"{name} degree"] = sums[:, 1] * scale
            self._votes[name] = scale, sums[:, 2:] * scale[:, None]
            total += similarity * scale
        total[~linked] = 0
        self.mean_weights = normalize_columns(total)
        """The (neighbors, nodes) weights, averaged over all similarities."""

    def iter_columns(self, block: PairBlock, links: csr_array, partner_expected: Matrix) -> NamedColumns:
        axis = self._axis
        for name, values in self._node_features.items():
            yield name, block.gather_nodes(axis, values)
        for name, (scale, expected) in self._votes.items():
            vote = block.sum_neighbors(axis, self.similarities[name], links) * block.gather_nodes(axis, scale)
            factors = (partner_expected, expected) if axis else (expected, partner_expected)
            yield f"{name} vote", vote
            yield f"{name} residual vote", vote - block.multiply_factors(*factors)
        walks = block.sum_neighbors(axis, self._weighted_cooccurrence, links)
        yield "two-step walk", walks * block.gather_nodes(axis, self._inverse_degree)
        conditional_vote = block.sum_neighbors(axis, self._conditional_probability, links)
        yield "conditional vote", conditional_vote * block.gather_nodes(1 - axis, self._inverse_partner_degree)
