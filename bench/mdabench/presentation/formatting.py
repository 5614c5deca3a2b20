"""Estimates, differences and p-values as plain text."""

from mdabench.evaluation.statistics import SIGNIFICANCE, Difference
from mdabench.results.records import Estimate

_MAX_DECIMALS = 12


def format_estimate(estimate: Estimate | None, *, with_interval: bool = True) -> str:
    """Format the mean and, if `with_interval`, the SD over repeats and the confidence interval where defined."""
    if estimate is None:
        return "n/a"
    text = f"{estimate.mean:.4f}"
    if with_interval and estimate.repeat_sd is not None:
        text += f" \N{PLUS-MINUS SIGN} {estimate.repeat_sd:.4f}"
    if with_interval and estimate.low is not None:
        text += f" [{estimate.low:.3f}, {estimate.high:.3f}]"
    return text


def apply_test_interval(estimate: Estimate, difference: Difference | None) -> Estimate:
    """Return `estimate` of `auroc_matched` with the interval of `difference`, its test against 0.5, if defined."""
    if difference is None or difference.low is None or difference.high is None:
        return estimate
    return estimate.model_copy(update={"low": max(0.5 + difference.low, 0), "high": min(0.5 + difference.high, 1)})


def format_matched(estimate: Estimate | None, difference: Difference | None, *, with_p_value: bool = True) -> str:
    """Format `auroc_matched` with the interval and p-value of `difference`, its test against 0.5, if defined."""
    if estimate is None or difference is None or difference.p_value is None:
        return format_estimate(estimate)
    tested = apply_test_interval(estimate, difference)
    mean = format_estimate(Estimate(mean=estimate.mean, repeat_sd=estimate.repeat_sd))
    low, high = (_format_bound(bound or 0, 0.5, 3) for bound in (tested.low, tested.high))
    return f"{mean} [{low}, {high}]" + (f", {format_p_value(difference.p_value)}" if with_p_value else "")


def format_difference(difference: Difference) -> str:
    """Format the signed mean, and the confidence interval if defined."""
    if difference.low is None or difference.high is None:
        return f"{difference.mean:+.4f}"
    low, high = (_format_bound(bound, 0, 3, sign="+") for bound in (difference.low, difference.high))
    return f"{difference.mean:+.4f} [{low}, {high}]"


def format_test(difference: Difference) -> str:
    """Format the mean, interval and p-value, or the mean and `untested_reason`."""
    p_value = difference.p_value
    outcome = f"no verdict: {difference.untested_reason}" if p_value is None else format_p_value(p_value)
    return f"{format_difference(difference)}, {outcome}"


def format_p_value(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {_format_bound(p_value, SIGNIFICANCE, 3)}"


def _format_bound(value: float, threshold: float, decimals: int, sign: str = "") -> str:
    """Format `value`, increasing `decimals` until it no longer rounds to `threshold`."""
    while value != threshold and round(value, decimals) == threshold and decimals < _MAX_DECIMALS:
        decimals += 1
    return f"{value:{sign}.{decimals}f}"
