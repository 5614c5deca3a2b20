"""The inner validation split, on which a model chooses its epoch or its settings."""

from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from mdabench.data.folds import draw, shuffle
from mdabench.registry.specs import Axis, Unit
from mdabench.support.arrays import AnyArray, Mask, Pairs, to_numpy
from mdabench.support.errors import MdabenchError
from mdabench.training.view import View

HIDDEN_SHARE = 0.1
NEGATIVES_PER_POSITIVE = 10


@dataclass(frozen=True, eq=False)
class Validation:
    """The inner split: fit on `view`, then see with `auroc` how well `positives` rank above `negatives`.

    Attributes
    ----------
    view : View
        The training view without a tenth of its links.
    positives, negatives : Pairs
        Those links, and ten times as many zeros. As in `auroc_warm`, pairs are left out if an end has no link in
        `view`, unless the protocol makes that end new.
    within : "rows", "columns" or None
        If given, `auroc` ranks a positive only against the negatives of its own row or column.
    """

    view: View
    positives: Pairs
    negatives: Pairs
    within: Axis | None = None

    def duels(self, side: Axis) -> tuple[Pairs, Pairs]:
        """Every positive and negative that share a node of `side`, as two lists of one length."""
        ours, theirs = getattr(self.positives, side), getattr(self.negatives, side)
        rivals = [np.flatnonzero(theirs == node) for node in ours]
        repeated = np.repeat(np.arange(len(ours)), [len(each) for each in rivals])
        return self.positives.select(repeated), self.negatives.select(np.concatenate(rivals))

    def auroc(self, scores: AnyArray) -> float:
        matrix = to_numpy(scores)
        if self.within:
            positives, negatives = (matrix[pairs] for pairs in self.duels(self.within))
            return float(np.mean((positives > negatives) + (positives == negatives) / 2))
        above, tied = outranked(matrix[self.positives], matrix[self.negatives])
        return float(1 - (above + tied / 2).mean() / self.negatives.size)


@dataclass(frozen=True, eq=False)
class InnerSplit:
    """Hides a tenth of a view's links in the way that the protocol hides test links."""

    unit: Unit = "pairs"
    chronological: bool = False
    """Whether the latest links are hidden."""
    within: Axis | None = None
    """The side within whose nodes the hidden links are ranked."""

    def __call__(self, view: View, seed: int) -> Validation:
        place = shuffle(view, view.links, (seed, "positives"), self.unit)
        groups = int(place.max(initial=-1)) + 1
        if groups < 2:
            raise MdabenchError("A fold has too few training links for an inner validation split. Use more data.")
        if self.chronological and view.dates is not None:
            place = np.argsort(np.lexsort((place, -view.dates[view.links])))
        positives = view.links.select(place < max(1, round(HIDDEN_SHARE * groups)))

        zeros = view.labels == 0
        if self.unit in ("rows", "families"):
            zeros &= _nodes_of(view, positives, "rows")
        elif self.unit == "columns":
            zeros &= _nodes_of(view, positives, "columns")
        inner = view.hide(positives)
        # An empty row shows where a link was hidden, and no setting should be chosen for exploiting that.
        warm = np.outer(*((side.degree > 0) | side.new for side in (inner.rows, inner.columns)))
        if warm[positives].any() and (zeros & warm).any():
            positives, zeros = positives.select(warm[positives]), zeros & warm
        if self.within:
            zeros &= _nodes_of(view, positives, self.within)
        return Validation(inner, positives, validation_negatives(view, zeros, positives, seed), self.within)


def _nodes_of(view: View, pairs: Pairs, side: Axis) -> Mask:
    """The rows or columns that have one of `pairs`, as a mask that broadcasts over the matrix."""
    return np.asarray(pairs.mask(view.shape).any(axis=1 if side == "rows" else 0, keepdims=True))


def outranked(values: AnyArray, competitors: AnyArray) -> tuple[AnyArray, AnyArray]:
    """For each value, how many competitors are higher, and how many are equal."""
    xp = array_namespace(values)
    ordered = xp.sort(competitors, stable=False)
    not_above = xp.searchsorted(ordered, values, side="right")
    return len(ordered) - not_above, not_above - xp.searchsorted(ordered, values, side="left")


def validation_negatives(view: View, eligible: Mask, positives: Pairs, seed: int) -> Pairs:
    if not eligible.any():
        raise MdabenchError("The inner validation split has no unknown pair to rank against. Use sparser data.")
    return draw(view, Pairs.where(eligible), NEGATIVES_PER_POSITIVE * positives.size, (seed, "negatives"))
