"""Repeats one fit of a run in a fresh process with opaque node names, and decides whether its scores are the same."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from mdabench.execution.fitting import FitProbe, FitVariant
from mdabench.execution.score_samples import NOISE_FACTOR, ScoreSample
from mdabench.support.errors import TRACEBACK_ADVICE, MdabenchError

VerificationStatus = Literal["passed", "depends-on-names", "depends-on-state"]
Refit = Callable[[FitVariant], FitProbe]
"""Makes the fit again in a fresh process. Raises `MdabenchError` if the fit fails."""

_MAX_REPEATS = 6
_TIE_BREAKING_DISTANCE = 0.02
"""The distance that is allowed for ties which a model breaks in the alphabetical order of the names."""


@dataclass(frozen=True)
class Verdict:
    status: VerificationStatus = "passed"
    note: str = ""
    """What was observed, for the record's notes."""


def verify_fit(original: FitProbe, refit: Refit) -> Verdict:
    """One refit decides for a reproducible model that passes. Further ones measure the noise or find the cause."""

    @cache
    def try_refit(name_seed: int | None, seed_offset: int, repeat: int) -> FitProbe | str:
        """`repeat` only distinguishes calls with equal settings. A failed fit gives its error message."""
        try:
            return refit(FitVariant(name_seed, seed_offset))
        except MdabenchError as error:
            return str(error).removesuffix(TRACEBACK_ADVICE).strip()  # that option shows only the original fits

    def get_sample(name_seed: int | None = None, seed_offset: int = 0, repeat: int = 0) -> ScoreSample:
        if isinstance(probe := try_refit(name_seed, seed_offset, repeat), str):
            raise MdabenchError(probe)
        return probe.sample

    opaque = try_refit(0, 0, 0)
    if isinstance(opaque, FitProbe) and original.sample.is_close(opaque.sample):
        return Verdict()

    # Another processor or batch size rounds differently, which long training amplifies as much as another seed.
    named = try_refit(None, 0, 0)
    varies_seed = isinstance(named, FitProbe) and named.arithmetic != original.arithmetic
    try:
        if not _is_explained(original.sample, lambda repeat: get_sample(None, repeat * varies_seed, repeat)):
            return Verdict("depends-on-state")
    except MdabenchError as error:
        return Verdict("depends-on-state", f"In a fresh process: {error}")

    reference = get_sample()
    try:
        if not _is_explained(reference, lambda repeat: get_sample(name_seed=repeat)):
            return Verdict("depends-on-names")
        # Outside data in alphabetical order also varies with the names. Unlike random weights, it ignores the seed.
        distance = reference.compute_distance(get_sample(name_seed=0))
        if distance > NOISE_FACTOR * _TIE_BREAKING_DISTANCE and not any(
            distance <= NOISE_FACTOR * reference.compute_distance(get_sample(None, repeat, repeat))
            for repeat in range(1, _MAX_REPEATS)
        ):
            return Verdict("depends-on-names")
    except MdabenchError as error:
        return Verdict("depends-on-names", f"With opaque node names: {error}")
    return Verdict(note="The verification fit gave other scores, but within the noise between repeated fits.")


def _is_explained(sample: ScoreSample, get_repeat: Callable[[int], ScoreSample]) -> bool:
    """Whether `sample` could be one more of the repeats. Repeats are added until that is so, or cannot become so."""
    repeats = [get_repeat(0)]
    if sample.is_close(repeats[0]):
        return True
    for index in range(1, _MAX_REPEATS):
        repeats.append(get_repeat(index))
        if sample.is_within_noise(repeats):
            return True
        if repeats[0].compute_distance(repeats[1]) == 0:
            break
    return False


def describe_failure(label: str, status: VerificationStatus) -> str:
    """The cause of a failed verification, and the change that the author must make."""
    if status == "depends-on-names":
        return (
            f"{label} is unverified (depends-on-names), so it gets no published rank: its scores change when the node "
            "names are opaque. Data that is looked up by name, or computed from names, may hold test labels. Declare "
            "it with --row-input NAME=FILE or --column-input, read view.rows.inputs[NAME], and keep the view's order."
        )
    return (
        f"{label} is unverified (depends-on-state), so it gets no published rank: a fresh process does not reproduce "
        "its scores. One fold's training links are another's test links, so nothing may be kept between fits. Build "
        "networks and similarities inside `fit`, and remove caches, memoized functions and other global state."
    )
