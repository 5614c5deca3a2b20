"""Runs what a plan lacks, and holds the results."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field

from mdabench.evaluation.metrics import RANKED_BY
from mdabench.execution.config import ExecutionConfig
from mdabench.leaderboard.publishing import published_beside, warnings_about
from mdabench.leaderboard.standings import ranked
from mdabench.registry.specs import ModelSpec, SamplerSpec, Spec
from mdabench.reporting.planning import Plan, Row
from mdabench.results.config import RunConfig
from mdabench.results.records import Record, told_apart
from mdabench.running.runner import Runner, records_of
from mdabench.support.errors import MdabenchError


@dataclass(frozen=True)
class Curve:
    """A figure of one metric over the values of one setting."""

    key: str
    values: list[str]
    runs: list[list[RunConfig]]
    """For each value, the run of each model."""


@dataclass
class Findings:
    """The results on one dataset and protocol."""

    plan: Plan
    own: Record
    rivals: list[Record]
    ablations: dict[str, Record]
    notes: list[str]
    specs: list[Spec]
    """Of the models and samplers that were run here."""
    curves: list[tuple[Curve, list[list[Record]]]] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.plan.title

    @property
    def records(self) -> list[Record]:
        return [self.own, *self.rivals]


def name_of(record: Record) -> str:
    """A row's label, with what a reader must know to trust it."""
    marks = {"externally scored": record.table.external, "unverified": record.table.unverified}
    return record.label + "".join(f" ({mark})" for mark, applies in marks.items() if applies)


def gather(plan: Plan, curves: Sequence[Curve], execution: ExecutionConfig) -> Findings:
    notes = list(plan.left_out)
    with closing(Runner(plan.recorder, execution)) as runner:

        def record(row: Row) -> Record:
            made = row if isinstance(row, Record) else runner.record(row)
            if RANKED_BY not in made.metrics:
                raise NoFigure(f"{made.label} is {made.warning or 'without a figure'}.")
            notes.extend([f"{made.label} {made.warning}."] if made.warning else [])
            return made

        def if_possible(row: Row) -> Record | None:
            try:
                return record(row)
            except MdabenchError as error:
                notes.append(str(error))
                return None

        own = record(plan.own)
        own, *rivals = told_apart([own, *filter(None, map(if_possible, plan.rivals))])
        ablations = {label: made for label, run in plan.ablations.items() if (made := if_possible(run))}
        specs = [run.plugin(kind).spec for run in plan.runs for kind in (ModelSpec, SamplerSpec)]
        findings = Findings(plan, own, ranked(rivals), ablations, notes, specs)
        for curve in curves:
            # Another train fraction is another experiment.
            is_same = curve.key != "train_fraction"
            points = [[*map(runner.record, runs)] if is_same else records_of(runs, execution) for runs in curve.runs]
            findings.curves.append((curve, points))
    notes += warnings_about(own, published_beside(own))
    return findings


class NoFigure(MdabenchError):
    """A model is not applicable on one dataset and protocol."""
