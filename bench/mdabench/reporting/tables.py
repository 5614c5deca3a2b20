"""The report's tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from mdabench.evaluation.metrics import AT_THRESHOLD, HEADLINE
from mdabench.evaluation.statistics import Difference
from mdabench.leaderboard.comparison import compare_records, correct_comparisons
from mdabench.leaderboard.paired_tests import PairedTester
from mdabench.prediction.cases import Case, chance_cells, confirmed_cells
from mdabench.presentation.formatting import format_estimate
from mdabench.presentation.latex import render_latex
from mdabench.presentation.markdown import render_markdown
from mdabench.presentation.spreadsheets import render_csv, render_xlsx
from mdabench.presentation.table import Cell, Table
from mdabench.reporting.findings import Findings, name_of
from mdabench.results.records import Estimate, Record
from mdabench.studies.sweeps import describe

BETTER, WORSE, UNTESTED = "*", "\N{DAGGER}", "\N{DOUBLE DAGGER}"
_PMIDS_SHOWN = 3
Fields = dict[str, object]


@dataclass(frozen=True, kw_only=True)
class PaperTable(Table):
    name: str
    numbers: list[Fields] = field(default_factory=list)
    """The unrounded values, for spreadsheets."""

    def render_files(self) -> dict[str, bytes]:
        sheets = {"Table": self, **({"Numbers": Table.from_dicts(self.numbers)} if self.numbers else {})}
        comment = "% Written by mdabench. It needs \\usepackage{booktabs,graphicx}.\n"
        return {
            f"tables/{self.name}.tex": (comment + render_latex(self, self.name, full_width=True)).encode(),
            f"tables/{self.name}.md": (render_markdown(self) + "\n").encode(),
            f"tables/{self.name}.csv": render_csv(sheets.get("Numbers", self)),
            f"tables/{self.name}.xlsx": render_xlsx(sheets | {"About": Table.from_rows(["Caption"], [[self.caption]])}),
        }


def main_table(all_findings: Sequence[Findings]) -> PaperTable:
    own = name_of(all_findings[0].own)
    caption = (
        f"{own} and its rivals. {_how_to_read(all_findings)} {BETTER} marks a rival that {own} is better than, and "
        f"{WORSE} one that it is worse than: p < 0.05 in a paired test, with Holm's correction for the rivals."
    )
    return _of_metrics("main", caption, HEADLINE, all_findings, _with_rivals)


def threshold_table(all_findings: Sequence[Findings]) -> PaperTable | None:
    if not (sampled := [each for each in all_findings if each.own.config.test_negatives]):
        return None
    caption = (
        "The same results with a threshold. A fit calls as many pairs positive as it has hidden links, so precision, "
        "recall and f1 are equal."
    )
    return _of_metrics("thresholds", caption, AT_THRESHOLD, sampled, _with_rivals)


def ablation_table(all_findings: Sequence[Findings]) -> PaperTable | None:
    if not (ablated := [each for each in all_findings if each.ablations]):
        return None
    changes = "; ".join(f"{label}: {describe(each)}" for label, each in ablated[0].plan.changes.items())
    caption = (
        f"Ablations of {name_of(ablated[0].own)} ({changes}). "
        f"{_how_to_read(ablated)} {BETTER} marks a variant that the full model "
        f"is better than, and {WORSE} one that it is worse than: p < 0.05, with Holm's correction for the variants."
    )
    return _of_metrics(
        "ablations", caption, HEADLINE, ablated, lambda each: [("Full model", each.own), *each.ablations.items()]
    )


def _with_rivals(findings: Findings) -> list[tuple[str, Record]]:
    return [(name_of(record), record) for record in findings.records]


def _how_to_read(all_findings: Sequence[Findings]) -> str:
    repeated = {bool(each.own.repeats) for each in all_findings}
    parts = {
        True: "\N{PLUS-MINUS SIGN} is the SD over repeats.",
        False: "Brackets hold each value's 95% interval.",
    }
    return " ".join(["The best figure is in bold.", *(parts[kind] for kind in sorted(repeated))])


def _of_metrics(
    name: str,
    caption: str,
    metrics: Sequence[str],
    all_findings: Sequence[Findings],
    rows_of: Callable[[Findings], list[tuple[str, Record]]],
) -> PaperTable:
    """The first row of each block is tested against the others."""
    metrics = [metric for metric in metrics if any(metric in each.own.metrics for each in all_findings)]
    blocks: dict[str, list[list[Cell]]] = {}
    numbers = []
    reasons: set[str] = set()
    for findings in all_findings:
        labels, records = zip(*rows_of(findings), strict=True)
        tester = PairedTester(findings.plan.saved)
        comparisons = correct_comparisons([compare_records(records[0], other, tester) for other in records[1:]])
        tests = [{}, *(comparison.differences for comparison in comparisons)]
        reasons |= {reason for test in tests for m in metrics if m in test and (reason := test[m].untested_reason)}
        best = {m: max((r.metrics[m].mean for r in records if m in r.metrics), default=None) for m in metrics}
        rows = blocks[findings.title] = []
        for label, record, gaps in zip(labels, records, tests, strict=True):
            cells = [_cell(record.metrics.get(metric), best[metric], gaps.get(metric)) for metric in metrics]
            rows.append([Cell(label), *cells])
            where = {"dataset": record.dataset.name, "protocol": record.protocol.name, "model": label}
            numbers.append(where | _numbers(record, metrics, gaps))
    legend = f" {UNTESTED} marks a comparison without a verdict: it {' or '.join(sorted(reasons))}." if reasons else ""
    return PaperTable(["Model", *metrics], blocks, caption + legend, name=name, numbers=numbers)


def _cell(estimate: Estimate | None, best: float | None, gap: Difference | None) -> Cell:
    if estimate is None:
        return Cell("n/a")
    mark = (BETTER if gap.mean > 0 else WORSE) if gap and gap.is_significant else ""
    mark = UNTESTED if gap and not gap.is_tested else mark
    shown = estimate if estimate.repeat_sd is None else Estimate(mean=estimate.mean, repeat_sd=estimate.repeat_sd)
    return Cell(format_estimate(shown), round(estimate.mean, 4) == round(best or 0, 4), mark)


def _numbers(record: Record, metrics: Sequence[str], gaps: dict[str, Difference]) -> Fields:
    fields: Fields = {"repeats": len(record.repeats) or 1}
    for metric in metrics:
        estimate, gap = record.metrics.get(metric), gaps.get(metric)
        fields[metric] = estimate and estimate.mean
        for suffix, part in {"sd": "repeat_sd", "low": "low", "high": "high"}.items():
            fields[f"{metric}_{suffix}"] = getattr(estimate, part, None)
        if metric in HEADLINE:
            fields |= {f"{metric}_lead": gap and round(gap.mean, 8), f"{metric}_p_holm": gap and gap.p_value}
            fields |= {f"{metric}_lead_low": gap and gap.low, f"{metric}_lead_high": gap and gap.high}
    return fields


def case_tables(cases: Sequence[Case], own: str) -> list[PaperTable]:
    """`cases` has the author's model for each disease, and then the control."""
    first, counts, candidates = cases[0], {}, {}
    for disease in dict.fromkeys(case.disease for case in cases):
        mine, *controls = (case for case in cases if case.disease == disease)
        rows = [[own, *confirmed_cells(mine)], *([each.model, *confirmed_cells(each)] for each in controls)]
        counts[disease] = [*rows, ["random candidates", *chance_cells(mine)]]
        popular = {name for each in controls or [mine] for name in each.top}
        candidates[disease] = [
            [str(rank), name, ", ".join(sources), _pmids(pmids), "yes" if name in popular else "no"]
            for rank, (name, sources, pmids) in enumerate(zip(mine.top, mine.sources, mine.pmids, strict=True), 1)
        ]
    counted = (
        f"Case study: how many of the top candidates other databases confirm (data: {first.data}). Well-studied "
        "candidates are confirmed most often, so the figure to beat is that of degree."
    )
    listed = f"The top candidates of {own}. PubMed IDs are those that a confirming database cites."
    header = ["Rank", "Candidate", "Confirmed by", "PubMed IDs", "Also by degree"]
    return [
        PaperTable(["Model", *first.confirmed], counts, counted, name="case-study"),
        PaperTable(header, candidates, listed, name="candidates"),
    ]


def _pmids(pmids: Sequence[int]) -> str:
    more = len(pmids) - _PMIDS_SHOWN
    return ", ".join(map(str, pmids[:_PMIDS_SHOWN])) + (f" and {more} more" if more > 0 else "")
