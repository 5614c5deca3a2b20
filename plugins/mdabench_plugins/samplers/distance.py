"""MGCNSS's sampler: split the zeros into likely positives and likely negatives, and draw from the latter."""

import numpy as np

from mdabench import Indices, Mask, Matrix, Pairs, View
from mdabench_plugins.samplers.pair_space import PairSpace
from mdabench_plugins.samplers.uniform import sample_cells

MAX_ITERATIONS = 300


class Distance:
    def sample(self, view: View, count: int, rng: np.random.Generator) -> Pairs:
        likely = find_likely_negatives(view)
        shortfall = count - int(likely.sum())
        if shortfall <= 0:
            return sample_cells(likely, count, rng)
        likely[sample_cells((view.labels == 0) & ~likely, shortfall, rng)] = True
        return Pairs.where(likely)

    def preferred(self, view: View) -> Mask:
        """Return the mask of the zeros that this sampler prefers, for the `sampler-maps` plots."""
        return find_likely_negatives(view)


def find_likely_negatives(view: View) -> Mask:
    """Split the zeros in two by 2-means, and return the mask of the cluster that starts farther from the links.

    A cluster is represented by its per-node pair counts, which determine its centroid.
    """
    space, links = PairSpace(view), view.links
    link_counts = _count_pairs(links, view.shape)
    zero_counts = np.repeat(view.shape[::-1], view.shape) - link_counts
    zeros_sum = space.sum_pairs(zero_counts)
    # A pair's norm cancels when its two cosines are compared, so the decision boundary is a hyperplane.
    direction = _normalize_vector(zeros_sum) - _normalize_vector(space.sum_pairs(link_counts))
    offset = 0.0
    previous = None
    for _ in range(MAX_ITERATIONS + 1):
        row_terms, column_terms = space.project(direction)
        thresholds = offset - column_terms
        counts = _count_zeros_above(row_terms, thresholds, links)
        negative_count, positive_count = counts.sum() / 2, (zero_counts - counts).sum() / 2
        if not (negative_count and positive_count) or (previous is not None and np.array_equal(previous, counts)):
            break
        total, previous = space.sum_pairs(counts), counts
        negative_centroid, positive_centroid = total / negative_count, (zeros_sum - total) / positive_count
        direction = negative_centroid - positive_centroid
        offset = float(negative_centroid @ negative_centroid - positive_centroid @ positive_centroid) / 2
    likely: Mask = (row_terms[:, None] > thresholds) & (view.labels == 0)
    return likely


def _count_pairs(pairs: Pairs, shape: tuple[int, int]) -> Indices:
    """Return the number of `pairs` in each row, followed by that in each column."""
    return np.concatenate([np.bincount(nodes, minlength=size) for nodes, size in zip(pairs, shape, strict=True)])


def _count_zeros_above(row_terms: Matrix, thresholds: Matrix, links: Pairs) -> Indices:
    """Count per node the zeros (i, j) with `row_terms[i] > thresholds[j]`. Sorting avoids a pass over all pairs."""
    row_counts = np.searchsorted(np.sort(thresholds), row_terms)
    column_counts = len(row_terms) - np.searchsorted(np.sort(row_terms), thresholds, "right")
    linked = links.select(row_terms[links.rows] > thresholds[links.columns])
    link_counts = _count_pairs(linked, (len(row_terms), len(thresholds)))
    counts: Indices = np.concatenate([row_counts, column_counts]) - link_counts
    return counts


def _normalize_vector(vector: Matrix) -> Matrix:
    return vector / (float(np.linalg.norm(vector)) or 1.0)
