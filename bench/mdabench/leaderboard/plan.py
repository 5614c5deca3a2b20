"""A folder's `plan.toml`: which rows its boards should have, and what the missing ones would cost."""

import math
import statistics
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field, ValidationError

from mdabench.data.grid import GRID_VERSION
from mdabench.leaderboard.standings import Board, Standings, page_of
from mdabench.registry.discovery import installed
from mdabench.registry.specs import ModelSpec, ProtocolSpec
from mdabench.results.config import CONTROL, CONTROLS, RunConfig, Settings, Strict
from mdabench.results.records import Record
from mdabench.support.errors import MdabenchError
from mdabench.support.text import duration

_TELLING_SECONDS = 0.1
"""Shorter fits say more about the harness than about how a model's cost grows."""


class PlannedTable(Strict):
    dataset: str
    protocol: str
    sample: int | None = None
    repeats: int = 1
    samplers: dict[str, list[str]] = {}
    """Further rows of a model, one for each of these samplers."""
    tune: int = 0
    seconds_tuned: float = 300
    """A model with a search space gets a further row with `tune` trials, if that is estimated to stay in this limit."""
    always: list[str] = []
    seconds: float = math.inf
    seconds_a_fit: float = math.inf
    """A model that is estimated to pass either limit runs only if it is among `always`."""

    @property
    def title(self) -> str:
        sample = f", {self.sample} fits" if self.sample else ""
        return f"{self.dataset}: {self.protocol}{sample}" + (f", {self.repeats} repeats" if self.repeats > 1 else "")

    @property
    def page(self) -> Path:
        return page_of(Path(self.dataset).name, self.protocol)

    @property
    def is_limited(self) -> bool:
        return min(self.seconds, self.seconds_a_fit) < math.inf

    def run(self, model: str, sampler: str | None = None) -> RunConfig:
        settings = Settings(protocol=self.model_dump(include={"sample", "repeats"}, exclude_defaults=True))
        return RunConfig(model=model, protocol=self.protocol, dataset=self.dataset, sampler=sampler, settings=settings)

    def runs(self) -> list[RunConfig]:
        built_in = [spec for spec in installed().all(ModelSpec) if spec.distribution == "mdabench"]
        plain = [self.run(model) for model in dict.fromkeys([*CONTROLS, *(spec.name for spec in built_in)])]
        sampled = [self.run(model, each) for model, samplers in self.samplers.items() for each in samplers]
        searched = [spec.name for spec in built_in if self.tune and any(each.search for each in spec.parameters)]
        return plain + sampled + [self.run(model).but(tune=self.tune) for model in searched]


class Plan(Strict):
    headline_models: list[str] = []
    headline_tables: int = 1
    tables: list[PlannedTable] = Field(min_length=1)
    """In the order of filling. Costs are estimated from the first."""


def read_plan(out: Path) -> Plan | None:
    if not (path := out / "plan.toml").exists():
        return None
    try:
        return Plan.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        problem = error.errors()[0]
        raise MdabenchError(f"{path}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from None
    except (OSError, ValueError) as error:
        raise MdabenchError(f"Cannot read {path}: {error}.") from None


@dataclass(frozen=True)
class Cost:
    seconds_a_fit: float
    fits: int
    device: str

    @property
    def seconds(self) -> float:
        return self.seconds_a_fit * self.fits

    def __str__(self) -> str:
        return duration(self.seconds) + (" on a GPU" if self.device == "cuda" else "")


class PlanProgress:
    """How far the records fill a plan."""

    def __init__(self, plan: Plan, records: Iterable[Record]) -> None:
        self.plan = plan
        self._records: dict[str, Record] = {}
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        if record.table.grid == GRID_VERSION and not (record.table.external or record.table.unverified):
            self._records[record.config.identity] = record

    def record(self, run: RunConfig) -> Record | None:
        return self._records.get(run.identity)

    def headline_tables(self, boards: Sequence[Board]) -> list[tuple[Board, Standings]]:
        """Those that have records. A table is known by its control, which every run brings."""
        controls = (self.record(table.run(CONTROL)) for table in self.plan.tables[: self.plan.headline_tables])
        return [
            (board, table)
            for control in controls
            for board in boards
            for table in board.tables
            if control and (table.best.where, table.best.table) == (control.where, control.table)
        ]

    def missing(self, table: PlannedTable) -> list[tuple[RunConfig, Cost | None]]:
        """The cheapest first, after the controls. A model that cannot do the task is not tuned."""
        growth, control = self._growth(table), self.record(table.run(CONTROL))

        def cost(run: RunConfig) -> Cost | None:
            base = self.record(self.plan.tables[0].run(run.model, run.sampler))
            if not (base and control):
                return None
            return Cost((1 + run.tune) * growth * base.seconds / base.fits, control.fits, base.device)

        def is_wanted(run: RunConfig) -> bool:
            untuned = self.record(run.but(tune=0))
            return not (self.record(run) or (untuned and untuned.not_applicable))

        costs = [(run, cost(run)) for run in table.runs() if is_wanted(run)]
        return sorted(costs, key=lambda pair: (pair[0].model not in CONTROLS, pair[1].seconds if pair[1] else math.inf))

    def _growth(self, table: PlannedTable) -> float:
        """How much longer a fit takes than in the first table, going by the models that are in both."""
        first = self.plan.tables[0]
        untuned = (run for run in table.runs() if not run.tune)
        pairs = ((self.record(run), self.record(first.run(run.model, run.sampler))) for run in untuned)
        ratios = [
            (own.seconds / own.fits) / (base.seconds / base.fits)
            for own, base in pairs
            if own and base and own.metrics and own.device == base.device == "cpu"
            if base.seconds / base.fits > _TELLING_SECONDS
        ]
        return statistics.median(ratios) if ratios and table.dataset != first.dataset else 1.0

    def with_not_run(self, boards: Iterable[Board]) -> list[Board]:
        """Each board with the rows that it lacks, and an empty one wherever a planned board has no record."""
        by_page = {board.page: board for board in boards}
        definitions = {spec.name: spec.summary for spec in installed().all(ProtocolSpec)}
        for table in self.plan.tables:
            if missing := [run.label + (f" ({cost})" if cost else "") for run, cost in self.missing(table)]:
                empty = Board(f"{table.dataset}: {table.protocol}", definitions.get(table.protocol, ""), table.page, [])
                board = by_page.get(table.page, empty)
                by_page[table.page] = replace(board, not_run=board.not_run | {table.title: missing})
        return list(by_page.values())
