"""The audit's verdict on a similarity, or on a table of features through its cosines."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mdabench.data.auditing import traces
from mdabench.data.auditing.predictability import PREDICTABILITY_THRESHOLD, measure_predictability
from mdabench.data.auditing.probe import centred, five_folds, probe
from mdabench.data.dataset import Dataset, Entities, Similarity
from mdabench.data.grid import make_grid
from mdabench.data.reference import reference_for
from mdabench.registry.specs import Axis
from mdabench.support.arrays import Indices, Mask, Matrix
from mdabench.support.errors import MdabenchError

CAVEAT = (
    "No trace found is not proof of independence: the tests miss weak blends, and inputs that were computed from "
    "another release of the links, such as MISIM on a dataset that does not store it."
)
LIMIT = 0.7
"""Of both the R² from shared links and the probe. Honest inputs on HMDD reach 0.5 and 0.63."""
_CORRELATION_THRESHOLD = 0.8
"""Honest similarities correlate up to 0.61 with the GIP or the cosines of all labels."""


@dataclass(frozen=True)
class Audit:
    """The figures of the tests. One is None where the data is too small for it."""

    gip_share: float = 0
    functional_share: float | None = None
    r_squared: float | None = None
    probe: float | None = None
    probe_counts: bool = False
    """Whether the data is HMDD's kind. Elsewhere an honest input may predict far better."""
    counts_links: bool = False
    own_links_r_squared: float | None = None
    stored_correlations: dict[str, float] = field(default_factory=dict)
    """The correlation with each similarity that the dataset marks as label-derived, by its name."""

    @property
    def traces(self) -> list[str]:
        found = []
        if self.gip_share > 0.01:
            found.append(f"{self.gip_share:.0%} of the compared cells equal the GIP kernel of all labels")
        if (self.functional_share or 0) >= 0.5:
            found.append(f"{self.functional_share:.0%} of pairs with identical links share one rare value")
        if (self.r_squared or 0) >= LIMIT:
            found.append(f"the links that two nodes have and share explain {self.r_squared:.0%} of it")
        if (self.own_links_r_squared or 0) >= PREDICTABILITY_THRESHOLD:
            found.append(f"a node's own links predict its values (R² {self.own_links_r_squared:.2f})")
        if self.probe_counts and (self.probe or 0) >= LIMIT:
            found.append(f"it alone predicts hidden links beyond any honest input (matched AUROC {self.probe:.2f})")
        if self.counts_links:
            found.append("one of its columns orders the nodes by their number of links")
        return found + [
            f"it has a correlation of {correlation:.2f} with {name}, which the dataset marks as label-derived"
            for name, correlation in self.stored_correlations.items()
            if correlation >= _CORRELATION_THRESHOLD
        ]

    @property
    def verdict(self) -> str:
        return "label-derived" if self.traces else "no trace found"


def audit_similarity(similarity: Matrix, labels: Mask) -> Audit:
    """Look for traces of labels in a similarity of their rows. `audit` adds the tests that need a dataset.

    Parameters
    ----------
    similarity : array of shape (k, k)
        The similarity.
    labels : boolean array of shape (k, n)
        All links.

    Returns
    -------
    Audit
        Its `verdict` is `label-derived` or `no trace found`.

    Examples
    --------
    >>> import mdabench, numpy as np
    >>> mdabench.audit_similarity(np.eye(3), np.eye(3, 4, dtype=bool)).verdict
    'no trace found'
    """
    return _audit_against_labels(similarity, labels, twins=np.arange(len(labels)))


def _audit_against_labels(similarity: Matrix, labels: Mask, twins: Indices, features: Matrix | None = None) -> Audit:
    """Run the tests that need only `labels`. `features` is the table whose cosines `similarity` holds, if any."""
    sample = traces.sample_nodes(len(labels))
    # Twins share their links and their side information, which would make any honest input look derived.
    return Audit(
        gip_share=traces.gip_share(similarity, labels),
        functional_share=traces.functional_share(similarity, labels, among=twins[:, None] != twins),
        r_squared=traces.explained(similarity[np.ix_(sample, sample)], labels[sample]),
        own_links_r_squared=measure_predictability(similarity, labels, twins, features),
    )


def audit_side(similarity: Matrix, data: Dataset, side: Axis, features: Matrix | None = None) -> Audit:
    """Run all tests on a `similarity` in the order of `side`. `features` is the table whose cosines it holds."""
    entities: Entities = getattr(data, side)
    audit = _audit_against_labels(similarity, data.labels_of(side), entities.twins, features)
    stored = replace(entities, primary=Similarity(similarity, independent=False), others={})
    grid = make_grid(replace(data, rows=stored) if side == "rows" else replace(data, columns=stored))
    nodes = traces.sample_nodes(len(getattr(grid, side)))
    labels = grid.labels[nodes] if side == "rows" else grid.labels[:, nodes]
    return replace(
        audit,
        probe=probe(getattr(grid, side).primary.values[np.ix_(nodes, nodes)], labels, side, five_folds(labels)),
        probe_counts=is_like_hmdd(data),
        stored_correlations=_correlate_with_label_derived(similarity, entities),
    )


def _correlate_with_label_derived(similarity: Matrix, entities: Entities) -> dict[str, float]:
    correlations: dict[str, float] = {}
    for key, stored in entities.similarities.items():
        if not stored.independent and (correlation := traces.measure_correlation(similarity, stored.values)):
            name = stored.source or f"the {key} similarity"
            correlations[name] = max(correlation, correlations.get(name, -1))
    return correlations


def audit_features(features: Matrix, data: Dataset, side: Axis) -> Audit:
    """Audit `features` as given and with standardized columns, and keep the higher value of each test."""
    from scipy.stats import rankdata

    degree = data.labels_of(side).sum(axis=1)
    ranks = unit_rows(rankdata(np.vstack([degree, features.T]), axis=1) - (len(degree) + 1) / 2)
    counts_links = len(set(degree)) > 3 and bool((abs(ranks[1:] @ ranks[0]) > 0.99).any())
    audits = (audit_side(cosines(table), data, side, table) for table in (features, standardize_columns(features)))
    return replace(merge_audits(*audits), counts_links=counts_links)


def standardize_columns(features: Matrix) -> Matrix:
    """Scale each column to mean 0 and variance 1. Rows of zeros, which mark nodes without the input, stay zero."""
    from sklearn.preprocessing import StandardScaler

    standardized = np.zeros(features.shape, dtype=np.float32)
    if (covered := features.any(axis=1)).any():
        standardized[covered] = StandardScaler().fit_transform(features[covered].astype(np.float64))
    return standardized


def merge_audits(first: Audit, second: Audit) -> Audit:
    """Return the higher value of each test in two audits of one input."""

    def merge_values(one: Any, other: Any) -> Any:
        if isinstance(one, dict):
            return {key: merge_values(one.get(key), other.get(key)) for key in one | other}
        return max((value for value in (one, other) if value is not None), default=None)

    return Audit(**merge_values(vars(first), vars(second)))


def is_like_hmdd(data: Dataset) -> bool:
    return (data.rows.kind, data.columns.kind) == ("miRNA", "disease") and reference_for(data) is not None


def unit_rows(table: Matrix) -> Matrix:
    result: Matrix = table / np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1e-30)
    return result


def cosines(features: Matrix) -> Matrix:
    unit = unit_rows(features)
    similarity: Matrix = unit @ unit.T
    return similarity


def refuse_non_similarity(values: Matrix, name: str) -> None:
    """Raise an error for a square matrix, in its own order, that is empty, half filled, or holds distances."""
    if not values.any():
        raise MdabenchError(f"{name} holds only zeros, so it is no similarity.")
    if len(values) > 2 and np.triu(values, 1).any() != np.tril(values, -1).any():
        raise MdabenchError(f"{name} is a triangle, so it is no similarity. Fill in its other half.")
    if not values.diagonal().any() and _looks_like_distances(values):
        raise MdabenchError(
            f"{name} looks like distances, which are low for alike nodes, so it is no similarity. Convert it, as by "
            "1 / (1 + distance). If it is a similarity after all, put its highest value on the diagonal."
        )


def _looks_like_distances(values: Matrix) -> bool:
    """Some similarities have a zero diagonal too. Once centred, their large eigenvalues are the positive ones."""
    nodes = traces.sample_nodes(len(values))[:500]
    sample = values[np.ix_(nodes, nodes)].astype(np.float64)
    np.fill_diagonal(sample, sample.sum() / max(1, sample.size - len(sample)))
    spectrum = np.linalg.eigvalsh(centred(sample + sample.T))
    mostly_zero = np.count_nonzero(values) < values.size / 2  # as in a graph, whose zeros are no distances
    return not mostly_zero and bool((spectrum**3).sum() <= 0.2 * (abs(spectrum) ** 3).sum())
