"""A bootstrap interval for one result, and a paired t-test over nodes and seeds for the difference between two.

The links of one node are correlated, so the sampling units are whole nodes, not links or folds.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mdabench.support.arrays import Matrix

RESAMPLES = 4000
MIN_UNITS = 5
SIGNIFICANCE = 0.05
_MIN_P_VALUE = 1e-30
_BISECTION_STEPS = 45
Sums = tuple[ArrayLike, ArrayLike]
"""A metric's weighted sum and its weight in each unit: arrays of shape (units,), or (repeats, units)."""


class Variance(NamedTuple):
    """The estimated variance that one source of error adds to a mean."""

    value: float
    degrees_of_freedom: float


@dataclass(frozen=True)
class Difference:
    """A paired difference. The interval from `low` to `high` excludes 0 exactly when `p_value` is below 0.05.

    If no test is possible, the interval, its `confidence` and `p_value` are None, and `untested_reason` says why.
    """

    mean: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    confidence: float | None = None
    """0.95, or more after a correction for multiple testing."""
    untested_reason: str | None = None
    variances: tuple[Variance, ...] = field(default=(), repr=False)

    @property
    def is_tested(self) -> bool:
        return self.p_value is not None

    @property
    def is_significant(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANCE

    def to_dict(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "variances"}


def interval(sums: Sums) -> tuple[float, float] | tuple[None, None]:
    """The 95% percentile interval, if there are enough units to resample. With several repeats it covers those too."""
    totals, weights = (np.atleast_2d(part).astype(float) for part in sums)
    if np.count_nonzero(weights.sum(axis=0)) < MIN_UNITS:
        return None, None
    means = _resampled_means(totals.sum(axis=0), weights.sum(axis=0))
    if (repeats := len(totals)) > 1:
        # Too few to resample, so their error is drawn from Student's t.
        error = np.std(totals.sum(axis=1) / weights.sum(axis=1), ddof=1) / np.sqrt(repeats)
        means = means + error * np.random.RandomState(1).standard_t(repeats - 1, RESAMPLES)
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)


def compute_repeat_variance(sums: Sums) -> Variance:
    """The variance of one repeat's mean, from `sums` of two or more repeats."""
    totals, weights = (np.asarray(part) for part in sums)
    return Variance(float(np.var(totals.sum(axis=1) / weights.sum(axis=1), ddof=1)), len(totals) - 1)


def compute_difference(
    first: Sums, second: Sums, seed_variances: Sequence[Variance] = (), fold_differences: Sequence[float] = ()
) -> Difference:
    """Test `first` minus `second`, which have the same folds and therefore the same weights.

    With several repeats, the variance over seeds is estimated from the per-repeat differences. With one repeat, the
    caller must pass the `seed_variances` of the stochastic models: noise that all nodes share is invisible in `first`.
    `fold_differences` has the difference in each fit, if the fits have independent seeds.
    """
    totals, weights = np.atleast_2d(first[0]) - np.atleast_2d(second[0]), np.atleast_2d(first[1])
    mean = float(totals.sum() / weights.sum())
    if (node_count := np.count_nonzero(weights.sum(axis=0))) < MIN_UNITS:
        return Difference(mean, untested_reason=f"needs {MIN_UNITS} tested nodes, not {node_count}")
    if (repeat_count := len(totals)) > 1:
        variance, degrees_of_freedom = compute_repeat_variance((totals, weights))
        seed_variances = [Variance(variance / repeat_count, degrees_of_freedom)]
    node_variance = _compute_node_variance(totals.sum(axis=0), weights.sum(axis=0))
    variances = (node_variance, *_split_by_folds(seed_variances, fold_differences))
    difference = Difference(mean, p_value=_compute_p_value(mean, variances), variances=variances)
    return _set_interval(difference, SIGNIFICANCE)


def apply_holm[Key](differences: Mapping[Key, Difference]) -> dict[Key, Difference]:
    """Correct the p-values for multiple testing, and widen the intervals to agree with them.

    All intervals get the significance level at which Holm's procedure stopped. Every rejected p-value is below that
    level and no other is, so an interval excludes 0 exactly when its corrected p-value is below `SIGNIFICANCE`.
    """
    p_values = {key: difference.p_value for key, difference in differences.items() if difference.p_value is not None}
    adjusted = dict(zip(p_values, adjust_p_values([*p_values.values()]), strict=True))
    alpha = SIGNIFICANCE / max(1, sum(p_value >= SIGNIFICANCE for p_value in adjusted.values()))
    return {
        key: _set_interval(replace(difference, p_value=adjusted[key]), alpha) if key in adjusted else difference
        for key, difference in differences.items()
    }


def adjust_p_values(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [float(p) for p in np.minimum(stepped, 1)[np.argsort(order)]]


def _compute_node_variance(totals: Matrix, weights: Matrix) -> Variance:
    """The jackknife variance of a weighted mean. Kish's effective sample size sets the degrees of freedom."""
    totals, weights = totals[weights > 0], weights[weights > 0]
    leave_one_out_means = (totals.sum() - totals) / (weights.sum() - weights)
    effective_size = weights.sum() ** 2 / (weights**2).sum()
    return Variance(float((len(totals) - 1) * np.var(leave_one_out_means)), max(1.0, float(effective_size) - 1))


def _split_by_folds(seed_variances: Sequence[Variance], fold_differences: Sequence[float]) -> Sequence[Variance]:
    """The variance between folds, and any excess of `seed_variances` over it.

    Three repeats have 2 degrees of freedom, which leave little power after Holm's correction. Their 15 folds have 14.
    """
    total, fold_count = sum(variance.value for variance in seed_variances), len(fold_differences)
    if not seed_variances or fold_count < MIN_UNITS:
        return seed_variances
    between_folds = Variance(float(np.var(fold_differences, ddof=1)) / fold_count, fold_count - 1)
    excess_share = 1 - between_folds.value / total if total > between_folds.value else 0
    return [between_folds, *(Variance(value * excess_share, degrees) for value, degrees in seed_variances)]


def _compute_half_width(variances: Sequence[Variance], alpha: float) -> float:
    """Banerjee's interval: each variance is multiplied by the square of its own t quantile.

    Welch's pooled degrees of freedom would reject up to 8% of true null hypotheses with 3 repeats, and 12% with 2.
    """
    from scipy.special import stdtrit

    return math.hypot(*(stdtrit(degrees, alpha / 2) * math.sqrt(value) for value, degrees in variances))


def _compute_p_value(mean: float, variances: Sequence[Variance]) -> float:
    """The significance level at which the interval reaches 0, by bisection: scipy.optimize is slow to import."""
    low, high = math.log(_MIN_P_VALUE), 0.0
    for _ in range(_BISECTION_STEPS):
        middle = (low + high) / 2
        low, high = (low, middle) if _compute_half_width(variances, math.exp(middle)) < abs(mean) else (middle, high)
    return math.exp(high)


def _set_interval(difference: Difference, alpha: float) -> Difference:
    mean, half_width = difference.mean, _compute_half_width(difference.variances, alpha)
    return replace(difference, low=mean - half_width, high=mean + half_width, confidence=1 - alpha)


def _resampled_means(totals: Matrix, weights: Matrix) -> Matrix:
    present = weights > 0
    sums = _times_drawn(int(present.sum())) @ np.column_stack([totals[present], weights[present]])
    means: Matrix = sums[:, 0] / sums[:, 1]
    return means


@lru_cache(maxsize=3)
def _times_drawn(units: int) -> Matrix:
    """RESAMPLES x units. RandomState's stream is frozen, so intervals survive NumPy upgrades."""
    rng = np.random.RandomState(0)
    return np.array(
        [np.bincount(row, minlength=units) for row in rng.randint(units, size=(RESAMPLES, units), dtype=np.int32)],
        dtype=float,
    )
