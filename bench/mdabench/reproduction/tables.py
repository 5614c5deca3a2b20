"""The usual experiment: rows of models or settings, each run under every procedure."""

from typing import Any, Literal

from mdabench.presentation import canvas, plots
from mdabench.presentation.formatting import format_estimate
from mdabench.presentation.markdown import format_pipe_table
from mdabench.reproduction.claims import Claim, Records, Significant, WinsMostParts, t_test
from mdabench.reproduction.parts import NOT_RUN, Evaluation, Part, Section, Setup, Store, Verdict, Work
from mdabench.results.config import CONTROL, Strict, as_typed
from mdabench.results.records import Estimate, Record
from mdabench.studies.ladders import METRIC
from mdabench.studies.sweeps import applied, describe, points

_NOT_GIVEN = "\N{EN DASH}"


class Variant(Strict):
    label: str
    model: str | None = None
    """By default the paper's."""
    set: dict[str, Any] = {}


class TablePart(Part):
    kind: Literal["table"]
    protocol: str = "5fcv"
    dataset: str = "hmdd2"
    sample: int | None = None
    models: list[str] = []
    rows: list[Variant] = []
    sweep: dict[str, list[Any]] = {}
    metrics: list[str] = [METRIC]
    published: dict[str, dict[str, float]] = {}
    curves: bool = False
    claims: list[Claim] = []

    def _rows(self) -> list[Variant]:
        swept = [Variant(label=describe(point), set=point) for point in points(self.sweep)] if self.sweep else []
        named = [Variant(label=model, model=model) for model in self.models]
        return [*swept, *named, *self.rows, Variant(label=CONTROL, model=CONTROL)]

    def _evaluation(self, setup: Setup, row: Variant, procedure: str) -> Evaluation:
        fields = {
            "protocol": self.protocol,
            "dataset": self.dataset,
            "settings": {"protocol.sample": self.sample} if self.sample else {},
            "test_negatives": self.negatives,
            "ratio": 1 if row.model == CONTROL else self.negatives or 1,
        }
        model = row.model or setup.model
        return Evaluation(setup.run(model, setup.procedures[procedure], **applied(row.set, fields)))

    def work(self, setup: Setup) -> list[Work]:
        return [self._evaluation(setup, row, procedure) for row in self._rows() for procedure in self.procedures]

    def _column(self, setup: Setup, store: Store, procedure: str) -> Records:
        """Claims pair a column's results, so once some were made on a later grid, the others count as not run."""
        found = {row.label: store.record(self._evaluation(setup, row, procedure)) for row in self._rows()}
        latest = max((record.table.grid for record in found.values() if record), default=None)
        return {label: record if record and record.table.grid == latest else None for label, record in found.items()}

    def section(self, setup: Setup, store: Store) -> Section:
        found = {procedure: self._column(setup, store, procedure) for procedure in self.procedures}
        titled: dict[str, Records] = {setup.procedures[name].title: records for name, records in found.items()}
        section = Section([self._table(titled)])
        for claim in self.claims:
            section.verdicts.append(Verdict(claim.text, {name: claim.judge(found[name]) for name in found}))
            if isinstance(claim, Significant):
                section.blocks += self._t_tests(claim, titled)
            if isinstance(claim, WinsMostParts):
                section.blocks += self._by_disease(titled)
        if any(record for records in found.values() for record in records.values()):
            section.plots = self._plots(setup.model, titled)
        return section

    def _table(self, titled: dict[str, Records]) -> str:
        def published(label: str) -> str:
            if not (figures := self.published.get(label)):
                return _NOT_GIVEN
            return " / ".join(f"{figures[name]:g}" if name in figures else _NOT_GIVEN for name in self.metrics)

        def ours(record: Record | None) -> str:
            if record is None or not record.metrics:
                return record.warning if record else NOT_RUN
            cell = " / ".join(
                format_estimate(record.metrics[m], with_interval=len(self.metrics) == 1) for m in self.metrics
            )
            return cell + (f"; {record.warning}" if record.warning else "")

        rows = (
            [f"`{row.label}`", published(row.label), *(ours(records[row.label]) for records in titled.values())]
            for row in self._rows()
        )
        return format_pipe_table([" / ".join(f"`{name}`" for name in self.metrics), "Published", *titled], rows)

    def _t_tests(self, claim: Significant, titled: dict[str, Records]) -> list[str]:
        def cell(records: Records, label: str) -> str:
            own, rival = records[claim.row], records[label]
            return " / ".join(f"{t_test(own, rival, m):.1g}" for m in claim.metrics) if own and rival else NOT_RUN

        labels = [row.label for row in self._rows() if row.label != claim.row]
        return [
            f"p-values of the one-sided paired t-test over folds that `{claim.row}` is higher. Folds share most of "
            "their training links, so this test overstates the evidence. The paper's p-values were not available.",
            format_pipe_table(
                [" / ".join(f"`{name}`" for name in claim.metrics), *titled],
                ([f"`{label}`", *(cell(records, label) for records in titled.values())] for label in labels),
            ),
        ]

    def _by_disease(self, titled: dict[str, Records]) -> list[str]:
        blocks = []
        for title, records in titled.items():
            if present := {label: record for label, record in records.items() if record and record.parts}:
                rows = []
                for disease in next(iter(present.values())).parts:
                    values = [record.parts[disease][METRIC] for record in present.values()]
                    rows.append([disease, *(f"**{v:.3f}**" if v == max(values) else f"{v:.3f}" for v in values)])
                blocks.append(format_pipe_table([title, *(f"`{label}`" for label in present)], rows))
        return blocks

    def _plots(self, model: str, titled: dict[str, Records]) -> list[bytes]:
        def estimates(records: Records, labels: list[str]) -> list[Estimate | None]:
            return [record.metrics.get(METRIC) if (record := records[label]) else None for label in labels]

        labels = [row.label for row in self._rows() if any(records[row.label] for records in titled.values())]
        if self.sweep:
            ((key, values),) = self.sweep.items()
            swept = [row.label for row in self._rows()[: len(values)]]
            steps = [*map(as_typed, values)]
            panels = {}
            for title, records in titled.items():
                lines = {model: estimates(records, swept), CONTROL: estimates(records, [CONTROL] * len(swept))}
                panels[f"{key} ({title.lower()})"] = steps, lines
            return [canvas.render_svg(plots.draw_lines, panels, METRIC)]
        first, *between, last = titled  # the two that every table has keep their colours
        series = {title: estimates(titled[title], labels) for title in (first, last, *between)}
        figures = [self.published.get(label, {}).get(METRIC) for label in labels]
        if any(figures):
            series[plots.PUBLISHED] = [None if value is None else Estimate(mean=value) for value in figures]
        drawn = [canvas.render_svg(plots.draw_intervals, labels, series, METRIC)]
        if self.curves:
            rocs = {
                (f"False positive rate ({title.lower()})", "True positive rate"): {
                    label: record.curves["roc"] for label, record in records.items() if record and record.curves
                }
                for title, records in titled.items()
            }
            drawn.append(canvas.render_svg(plots.draw_curves, rocs))
        return drawn
