"""Training examples: links are held out from a view, and their features are computed from the remaining links."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from mdabench import Mask, Matrix, Pairs, Unit, View, shuffle
from mdabench_plugins.models.stack.feature_table import FeatureTable

NEGATIVES_PER_LINK = 6
MAX_LINKS = 4000  # per inner split
RETAINED_FRACTIONS = (0.9, 0.87, 0.8, 0.8, 0.8)


@dataclass(frozen=True)
class InnerSplit:
    view: View
    hidden: Pairs
    zeros: Mask


@dataclass(frozen=True)
class Examples:
    table: Matrix
    is_link: Mask


def iter_random_splits(view: View, unit: Unit, fold_count: int, seed: object) -> Iterator[InnerSplit]:
    """Yield `fold_count` splits, each hiding one fold of the links, rows or columns, according to `unit`."""
    fold, zeros = shuffle(view, view.links, seed, unit) % fold_count, _find_observed_zeros(view)
    for fold_index in range(fold_count):
        hidden = view.links.select(fold == fold_index)
        node_mask = True if unit == "pairs" else hidden.mask(view.shape).any(axis=int(unit == "rows"), keepdims=True)
        yield InnerSplit(view.hide(hidden), hidden, zeros & node_mask)


def iter_temporal_splits(view: View) -> Iterator[InnerSplit]:
    """Yield splits at successively earlier cutoffs, each hiding all later links. Links of one date stay together."""
    assert view.dates is not None
    dates, zeros = view.dates[view.links], _find_observed_zeros(view)
    retained_dates = np.sort(dates)
    for fraction in RETAINED_FRACTIONS:
        if len(retained_dates) == 0 or retained_dates[0] == retained_dates[-1]:
            return
        first_hidden = max(retained_dates[int(fraction * len(retained_dates))], retained_dates[0] + 1)
        retained_dates, later = retained_dates[retained_dates < first_hidden], view.links.select(dates >= first_hidden)
        earlier = view.hide(later)
        is_linked_earlier = np.outer(earlier.rows.degree > 0, earlier.columns.degree > 0)
        yield InnerSplit(earlier, later.select(is_linked_earlier[later]), zeros & is_linked_earlier)


def build_examples(
    splits: Iterable[InnerSplit], build_features: Callable[[View], FeatureTable], rng: np.random.Generator
) -> Examples | None:
    tables, targets = [], []
    for split in splits:
        view, hidden = split.view, split.hidden
        if hidden.size and split.zeros.any():
            features, links = build_features(view), hidden.select(rng.permutation(hidden.size) < MAX_LINKS)
            cumulative = np.cumsum(features.prior * split.zeros, dtype=np.float64)
            cells = np.searchsorted(cumulative, rng.random(NEGATIVES_PER_LINK * links.size) * cumulative[-1], "right")
            pairs = Pairs(*np.concatenate([links, Pairs.from_flat(cells, view.shape)], axis=1))
            tables.append(features(pairs))
            targets.append(np.arange(pairs.size) < links.size)
            del features  # free these similarities before the next split allocates its own
    return Examples(np.concatenate(tables), np.concatenate(targets)) if tables else None


def _find_observed_zeros(view: View) -> Mask:
    zeros: Mask = view.labels == 0
    return zeros & view.observed
