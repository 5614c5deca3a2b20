"""The controls: popularity, recent popularity and chance."""

import numpy as np

from mdabench import Context, Indices, Matrix, NotApplicable, View, is_pmid


class Degree:
    def fit(self, view: View, context: Context) -> Matrix:
        return np.outer(view.rows.degree + 1, view.columns.degree + 1)


class Recent:
    """Popularity with each link down-weighted by its age and by the number of links in its paper."""

    def fit(self, view: View, context: Context) -> Matrix:
        if view.dates is None:
            raise NotApplicable("it needs to know when each link was reported")
        dates, date_indices, date_counts = np.unique(view.dates[view.links], return_inverse=True, return_counts=True)
        newer_fraction = 1 - np.cumsum(date_counts) / view.links.size
        weights = (0.5 ** (2 * newer_fraction) / np.where(is_pmid(dates), np.sqrt(date_counts), 1))[date_indices]
        rows, columns = (np.bincount(nodes, weights, size) for nodes, size in zip(view.links, view.shape, strict=True))
        return np.outer(rows + 0.3, columns + 0.3)


class Random:
    def fit(self, view: View, context: Context) -> Indices:
        # Raw bits cost a third as much as floats, and leave-one-out draws thousands of matrices.
        bits = context.rng.bit_generator.random_raw((view.shape[0], (view.shape[1] + 1) // 2))
        return bits.view(np.uint32)[:, : view.shape[1]].copy()
