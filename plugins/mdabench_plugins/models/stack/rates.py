"""The rate at which each node gains links.

Time is measured as a fraction of all links, so it is comparable across PMIDs, years and lengths of history.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import exprel

from mdabench import Indices, Matrix, Pairs, View, is_pmid
from mdabench_plugins.models.stack.feature_table import build_link_matrix

_PRIOR_LINKS, _LOWEST_RATE, _ITERATIONS = 0.3, 0.01, 6


@dataclass(frozen=True)
class LinkHistory:
    """The report times of a view's links. Every array has one value per link."""

    links: Pairs
    shape: tuple[int, int]
    date: Indices
    """The dense rank of the link's date, from 0."""
    newer_fraction: Matrix
    """The fraction of links with a later date."""
    tied_fraction: Matrix
    """The fraction of links with the same date."""
    paper_size: Matrix
    """The number of links first reported by the same paper, or 1 if the date is not a PMID."""

    @classmethod
    def from_view(cls, view: View) -> "LinkHistory":
        assert view.dates is not None
        dates, date, date_counts = np.unique(view.dates[view.links], return_inverse=True, return_counts=True)
        newer_fraction, sizes = 1 - np.cumsum(date_counts) / view.links.size, np.where(is_pmid(dates), date_counts, 1.0)
        return cls(view.links, view.shape, date, newer_fraction[date], date_counts[date] / view.links.size, sizes[date])

    @property
    def age(self) -> Matrix:
        return self.newer_fraction + self.tied_fraction / 2

    def sum_by_node(self, axis: int, values: Matrix | None = None) -> Matrix:
        """Return the sum of `values` over each node's links, or the node's link count if `values` is None."""
        return np.bincount(self.links[axis], values, self.shape[axis]).astype(float)


class Rates:
    """A survival model in which an unreported pair's hazard is its row's rate times its column's rate.

    A pair leaves the risk set once it is reported. So unlike a count of recent links, a rate does not fall when a node
    has few likely partners left. A link's weight halves `halvings` times over the history, and is divided by
    `paper_size ** paper_size_exponent`.
    """

    def __init__(self, history: LinkHistory, halvings: float, paper_size_exponent: float) -> None:
        links, shape, decay = history.links, history.shape, halvings * np.log(2)
        # Average the decay over the date's interval, which is long for a year or an undated release.
        recency = np.exp(-decay * history.newer_fraction) * exprel(-decay * history.tied_fraction)
        weights = recency / history.paper_size**paper_size_exponent
        # The weighted fraction of the history for which each link has been outside the risk set.
        closed_fraction = history.age * exprel(-decay * history.age) / exprel(-decay)
        closed_pairs = build_link_matrix(links, closed_fraction, shape)

        self.counts = [history.sum_by_node(axis, weights) + _PRIOR_LINKS for axis in (0, 1)]
        linked = [history.sum_by_node(axis) > 0 for axis in (0, 1)]
        columns = self.counts[1] * linked[1]
        for _ in range(_ITERATIONS):
            rows = self.counts[0] / (columns.sum() - closed_pairs @ columns) * linked[0]
            columns = self.counts[1] / (rows.sum() - closed_pairs.T @ rows) * linked[1]
        self.rates = rows.astype(np.float32), columns.astype(np.float32)
        """Row and column rates, 0 for unlinked nodes.

        Their product is a pair's expected weighted reports without censoring.
        """
        self.relative = [
            np.maximum(rate / rate[is_linked].mean(), _LOWEST_RATE)
            for rate, is_linked in zip(self.rates, linked, strict=True)
        ]
        """The rates divided by their side's mean, and at least `_LOWEST_RATE`."""
        self.reported: csr_array = build_link_matrix(links, weights, shape)
        self.censored: csr_array = build_link_matrix(
            links, closed_fraction * rows[links.rows] * columns[links.columns], shape
        )
        """The part of each link's rate product that falls after its report."""
