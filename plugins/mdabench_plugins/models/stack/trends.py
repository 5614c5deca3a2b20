"""Pair features derived from the dates of the links."""

import numpy as np
from scipy.sparse import csr_array

from mdabench import Matrix, View
from mdabench_plugins.models.stack.feature_table import FeatureTable, NamedColumns, PairBlock
from mdabench_plugins.models.stack.features import PairFeatureTable
from mdabench_plugins.models.stack.linear_algebra import compute_squared_cosines
from mdabench_plugins.models.stack.rates import LinkHistory, Rates
from mdabench_plugins.models.stack.static_features import StaticFeatures

# Each weighting is the (halvings, paper_size_exponent) of `Rates`.
_MAIN_WEIGHTING = (2, 0.5)
_OTHER_WEIGHTINGS = ((0, 0), (0, 1), (2, 1), (5, 0), (5, 0.7), (12, 0.5))


class TrendFeatureTable(FeatureTable):
    """The base features, each node's rate and momentum, and its neighbors' recent links relative to their rates."""

    def __init__(self, view: View, static_features: tuple[StaticFeatures, StaticFeatures]) -> None:
        self.shape, self.base_features = view.shape, PairFeatureTable(view, static_features)
        history = LinkHistory.from_view(view)
        self._main = main = Rates(history, *_MAIN_WEIGHTING)
        other_rates = {weighting: Rates(history, *weighting) for weighting in _OTHER_WEIGHTINGS}
        self._node_features: list[dict[str, Matrix]] = []
        self._votes: list[dict[str, tuple[Matrix, Matrix]]] = []
        for axis, side in enumerate(self.base_features.sides):
            rate, linked = main.relative[axis], (history.sum_by_node(axis) > 0).astype(np.float32)
            node_features = {
                "rate": np.log(rate),
                "recent links": np.log(main.counts[axis]),
                **_compute_timing_features(history, axis),
            }
            node_features |= {
                f"momentum {name}": np.log(rates.relative[axis] / rate) for name, rates in other_rates.items()
            }
            similarities = side.similarities | {
                "sqrt primary": np.sqrt(side.similarities["primary"]),
                "same papers": _compute_paper_similarity(history, axis),
            }
            for name, similarity in similarities.items():
                mean_rate = (similarity @ (rate * linked) + 0.1) / (similarity @ linked + 0.3)
                node_features[f"{name} rate"] = np.log(mean_rate)
            self._node_features.append(node_features)
            self._votes.append(
                {name: (similarity, similarity @ main.rates[axis]) for name, similarity in similarities.items()}
            )

    @property
    def prior(self) -> Matrix:
        return np.outer(self._main.relative[0], self._main.relative[1])

    def iter_columns(self, block: PairBlock) -> NamedColumns:
        yield from self.base_features.iter_columns(block)
        main = self._main
        for axis in (0, 1):
            for name, values in self._node_features[axis].items():
                yield f"{axis}: {name}", block.gather_nodes(axis, values)
            partner_rate = block.gather_nodes(1 - axis, main.rates[1 - axis])
            for name, (similarity, neighbor_rate) in self._votes[axis].items():
                observed = block.sum_neighbors(axis, similarity, main.reported)
                censored = block.sum_neighbors(axis, similarity, main.censored)
                expected = block.gather_nodes(axis, neighbor_rate) * partner_rate - censored
                yield f"{axis}: {name} recent excess", np.log((observed + 0.5) / (np.maximum(expected, 0) + 0.5))
        yield "rate", np.log(block.gather_nodes(0, main.relative[0]) * block.gather_nodes(1, main.relative[1]))


def _compute_timing_features(history: LinkHistory, axis: int) -> dict[str, Matrix]:
    first, latest = np.zeros(history.shape[axis]), np.ones(history.shape[axis])
    np.maximum.at(first, history.links[axis], history.age)
    np.minimum.at(latest, history.links[axis], history.newer_fraction)
    degree = np.maximum(history.sum_by_node(axis), 1)
    return {
        "first report": first,
        "latest report": latest,
        "mean age": history.sum_by_node(axis, history.age) / degree,
        "mean paper size": history.sum_by_node(axis, np.log(history.paper_size)) / degree,
    }


def _compute_paper_similarity(history: LinkHistory, axis: int) -> Matrix:
    """Return the cosine similarity of nodes by their papers, down-weighting papers that report many nodes."""
    shared = history.paper_size > 1
    cells = history.links[axis][shared], history.date[shared]
    counts = csr_array((np.ones(shared.sum()), cells), shape=(history.shape[axis], history.date.max() + 1))
    papers = (counts > 0).astype(np.float32)
    gram = (papers * (1 / np.sqrt(np.maximum(papers.sum(axis=0), 1))) @ papers.T).toarray()
    gram[np.diag_indices_from(gram)] += history.sum_by_node(axis, 1.0 * ~shared)
    cosines: Matrix = np.sqrt(compute_squared_cosines(gram))
    np.fill_diagonal(cosines, 0)
    return cosines
