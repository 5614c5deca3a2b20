"""A paper's claims about a table, and the rule by which each is judged."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from mdabench.evaluation.statistics import SIGNIFICANCE, compute_difference
from mdabench.leaderboard.paired_tests import PairedTester
from mdabench.presentation.formatting import format_estimate
from mdabench.reproduction.parts import NOT_RUN, holds
from mdabench.results.config import CONTROL, Strict
from mdabench.results.records import Record
from mdabench.studies.ladders import METRIC

TOLERANCE = 0.01
_PHRASES = {
    (False, "beyond"): "behind",
    (False, "unknown"): "behind, at one seed,",
    (False, "within"): "behind, within noise,",
    (True, "within"): "ahead, within noise, of",
    (True, "unknown"): "ahead, at one seed, of",
}
"""By whether the row is ahead, and by how the difference compares with the noise."""
Records = Mapping[str, Record | None]
"""A table's records under one procedure, by the label of their row."""


class Reaches(Strict):
    """The row is at most 0.01 below a published figure, or is undecided if it is lower only by a sample's chance."""

    rule: Literal["reaches"]
    text: str
    row: str
    metric: str = METRIC
    value: float

    def judge(self, records: Records) -> str:
        if not (record := records[self.row]):
            return NOT_RUN
        found = record.metrics[self.metric]
        is_reached = found.mean >= self.value - TOLERANCE
        if not record.table.sampled or found.low is None or found.high is None:
            return holds(is_reached, f"{found.mean:.4f}")
        evidence = f"the sample gives {format_estimate(found)}"
        is_in_interval = found.low <= self.value <= found.high
        return f"**undecided**: {evidence}" if is_in_interval and not is_reached else holds(is_in_interval, evidence)


class _Contest(Strict):
    text: str
    row: str
    over: list[str] = []
    """By default all other rows but the control."""

    def judge(self, records: Records) -> str:
        wanted = self.over or [label for label in records if label not in (self.row, CONTROL)]
        rivals = {label: record for label in wanted if (record := records[label]) and record.metrics}
        if not (own := records[self.row]) or not rivals:
            return NOT_RUN
        is_true, evidence = self._verdict(own, rivals)
        if len(rivals) == len(wanted):
            return holds(is_true, evidence)
        # Some rivals can refute a claim about all of them, but not establish it.
        return holds(is_true, f"{evidence} ({len(rivals)} of {len(wanted)} were run)", so_far=True)

    def _verdict(self, own: Record, rivals: dict[str, Record]) -> tuple[bool, str]:
        raise NotImplementedError


class Beats(_Contest):
    """The row's mean is higher. A gap that the paired test does not find significant is named as noise."""

    rule: Literal["beats"]

    def _verdict(self, own: Record, rivals: dict[str, Record]) -> tuple[bool, str]:
        groups: dict[str, list[str]] = {phrase: [] for phrase in _PHRASES.values()}
        for label, rival in rivals.items():
            difference = PairedTester().compare(own, rival, METRIC)
            noise = "beyond" if difference.is_significant else "within"
            if not difference.is_tested:
                # Seeds only add variance, so a difference that the nodes alone explain is within noise.
                over_nodes = compute_difference(own.sums_of(METRIC), rival.sums_of(METRIC))
                noise = "within" if over_nodes.is_tested and not over_nodes.is_significant else "unknown"
            if phrase := _PHRASES.get((difference.mean > 0, noise)):
                groups[phrase].append(label)
        evidence = "; ".join(f"{phrase} {_listed(labels)}" for phrase, labels in groups.items() if labels)
        ahead = all(own.metrics[METRIC].mean > rival.metrics[METRIC].mean for rival in rivals.values())
        return ahead, evidence or "ahead, beyond noise"


class WinsMostParts(_Contest):
    """The row has the highest figure for more than half of the diseases."""

    rule: Literal["wins-most"]

    def _verdict(self, own: Record, rivals: dict[str, Record]) -> tuple[bool, str]:
        won = sum(
            all(means[METRIC] > rival.parts[part][METRIC] for rival in rivals.values())
            for part, means in own.parts.items()
        )
        return 2 * won > len(own.parts), f"first for {won} of {len(own.parts)}"


class Significant(_Contest):
    """Every one-sided paired t-test over the folds gives p < 0.05."""

    rule: Literal["significant"]
    metrics: list[str]

    def _verdict(self, own: Record, rivals: dict[str, Record]) -> tuple[bool, str]:
        failing = [
            label for label, rival in rivals.items() if any(t_test(own, rival, m) >= SIGNIFICANCE for m in self.metrics)
        ]
        return not failing, f"not against {_listed(failing)}" if failing else f"every p is below {SIGNIFICANCE}"


Claim = Annotated[Reaches | Beats | WinsMostParts | Significant, Field(discriminator="rule")]


def t_test(own: Record, rival: Record, metric: str) -> float:
    """The p-value of `own` being higher, with folds as the pairs."""
    from scipy.stats import ttest_1samp

    gaps = [means[metric] - rival.parts[part][metric] for part, means in own.parts.items()]
    if len(set(gaps)) == 1:  # no spread, so no t
        return 0.0 if gaps[0] > 0 else 1.0
    return float(ttest_1samp(gaps, 0, alternative="greater").pvalue)


def _listed(labels: list[str]) -> str:
    return ", ".join(f"`{label}`" for label in labels)
