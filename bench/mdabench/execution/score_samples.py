"""A small sample of a fit's scores, and the measures by which two fits of one fold are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from mdabench.support.arrays import Indices, Matrix, Pairs
from mdabench.support.hashing import mix
from mdabench.training.validation import outranked

NOISE_FACTOR = 2
"""How many times the measured noise a difference may be."""
_SAMPLED_CELLS = 2048
_RELATIVE_TOLERANCE, _GAIN_TOLERANCE = 1e-4, 1e-3


@dataclass(frozen=True, eq=False)
class ScoreSample:
    """The scores of a fold's `tested_count` tested links, followed by those of a fixed sample of all cells."""

    values: Matrix
    tested_count: int

    @classmethod
    def from_scores(cls, scores: Matrix, tested: Pairs) -> "ScoreSample":
        return cls(np.concatenate([scores[tested], scores.take(_sample_cells(scores.size))], dtype=float), tested.size)

    @cached_property
    def percentiles(self) -> Matrix:
        """Each value's rank among the sampled cells, from 0 to 1."""
        reference = self.values[self.tested_count :]
        above, tied = outranked(self.values, reference)
        return np.asarray(1 - (above + tied / 2) / len(reference))

    @property
    def tested_percentiles(self) -> Matrix:
        """Their mean estimates the fit's AUROC."""
        return self.percentiles[: self.tested_count]

    def compute_distance(self, other: "ScoreSample") -> float:
        """The root mean square difference of the percentiles."""
        return float(np.sqrt(np.square(self.percentiles - other.percentiles).mean()))

    def is_close(self, other: "ScoreSample") -> bool:
        """Whether the values differ by rounding at most. Medians keep an offset or an outlier from hiding more."""
        deviations = abs(self.values - np.median(self.values))
        tolerance = _RELATIVE_TOLERANCE * (deviations + np.median(deviations))
        gain = self.tested_percentiles.mean() - other.tested_percentiles.mean()
        return bool((abs(self.values - other.values) <= tolerance).all() and gain <= _GAIN_TOLERANCE)

    def is_within_noise(self, repeats: Sequence["ScoreSample"]) -> bool:
        """Whether it differs from two or more `repeats` about as they differ from each other.

        Both the distance and the gain on the tested links are compared: a leak may change few scores.
        """
        distance = np.mean([self.compute_distance(repeat) for repeat in repeats])
        distance_noise = max(first.compute_distance(second) for first, second in combinations(repeats, 2))
        tested = np.array([repeat.tested_percentiles for repeat in repeats])
        gain = self.tested_percentiles.mean() - tested.mean()
        standard_error = np.sqrt(2 * tested.var(axis=0, ddof=1).mean() / self.tested_count)
        gain_noise = max(np.ptp(tested.mean(axis=1)), standard_error)
        return bool(distance <= NOISE_FACTOR * distance_noise and gain <= NOISE_FACTOR * gain_noise + _GAIN_TOLERANCE)


@lru_cache(maxsize=8)
def _sample_cells(cell_count: int) -> Indices:
    if cell_count <= _SAMPLED_CELLS:
        return np.arange(cell_count)
    return np.sort(mix(np.arange(_SAMPLED_CELLS, dtype=np.uint64), 0) % cell_count).astype(np.intp)
