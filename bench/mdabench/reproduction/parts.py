"""What all kinds of experiment have in common: their procedures, their jobs and their sections."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from pydantic import ValidationError

from mdabench.data.grid import GRID_VERSION
from mdabench.evaluation.leaks import Leak
from mdabench.evaluation.metrics import MATCHED
from mdabench.execution.config import ExecutionConfig
from mdabench.registry.discovery import installed
from mdabench.registry.specs import ProtocolSpec
from mdabench.results.config import RunConfig, Strict
from mdabench.results.records import Record, read_record, save_record
from mdabench.running.parsing import parse_runs
from mdabench.running.runner import records_of
from mdabench.studies.ladders import METRIC
from mdabench.support.errors import MdabenchError
from mdabench.support.files import slug, write_atomically
from mdabench.support.hashing import digest

NOT_RUN = "not run"


class Procedure(Strict):
    title: str
    leaks: list[str] = []
    settings: dict[str, Any] = {}
    """Of the paper's model, where its defaults depart from the authors' program."""

    def with_leaks(self, leaks: Iterable[str]) -> "Procedure":
        return self.model_copy(update={"leaks": list(leaks)})


class Shortening(Strict):
    """How `--quick` cuts a paper's runs."""

    baselines: list[str]
    epochs: int
    protocol: dict[str, Any]


@dataclass(frozen=True)
class Work(ABC):
    """One job of a reproduction. Its result is one file."""

    run: RunConfig
    kind: ClassVar[str]
    result: ClassVar[type[Strict]]

    @property
    def model(self) -> str:
        return self.run.model

    @property
    def dataset(self) -> str:
        return self.run.dataset

    @property
    def command(self) -> str:
        return self.run.command

    @property
    def identity(self) -> str:
        """From its kind, its run's configuration and its other fields."""
        others = {name: value for name, value in vars(self).items() if name != "run"}
        return digest(self.kind, self.run.identity, others)

    @abstractmethod
    def compute(self, execution: ExecutionConfig) -> Strict: ...


class Evaluation(Work):
    kind, result = "run", Record

    def compute(self, execution: ExecutionConfig) -> Record:
        (record,) = records_of([self.run], execution)
        # Only what the report reads is kept: there are hundreds of these.
        sums = {
            axis: {name: own[name] for name in (METRIC, MATCHED) if name in own} for axis, own in record.sums.items()
        }
        return record.model_copy(update={"sums": sums, "strata": {}, "diagnostics": record.diagnostics[:10]})


class Store:
    """The results of a paper's jobs, each under its identity."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.refused: dict[Path, str] = {}

    def path(self, work: Work) -> Path:
        return self.folder / f"{slug(work.model)}-{work.identity[:10]}.json"

    def save(self, work: Work, result: Strict) -> None:
        if isinstance(result, Record):
            save_record(result, self.path(work))
        else:
            write_atomically(self.path(work), f"{result.model_dump_json()}\n".encode())
        self.refused.pop(self.path(work), None)

    def has(self, work: Work) -> bool:
        return self.load(work, work.result) is not None

    def record(self, work: Work) -> Record | None:
        return self.load(work, Record)

    def load[R: Strict](self, work: Work, kind: type[R]) -> R | None:
        if not (path := self.path(work)).exists():
            return None
        try:
            result = read_record(path) if kind is Record else kind.model_validate_json(path.read_bytes())
        except (MdabenchError, ValidationError) as error:
            self.refused[path] = str(error) if isinstance(error, MdabenchError) else f"{path} is damaged. Remove it."
            return None
        if isinstance(result, Record) and result.table.grid < GRID_VERSION and Leak.TWINS not in result.table.leaks:
            return None  # the earlier grid is that of the papers, but it is not leak-free
        assert isinstance(result, kind)
        return result


@dataclass(frozen=True)
class Setup:
    """The paper's model and procedures, and any shortening."""

    model: str
    procedures: dict[str, Procedure]
    quick: Shortening | None

    def run(self, model: str, procedure: Procedure, protocol: str = "5fcv", **options: Any) -> RunConfig:
        settings = (procedure.settings if model == self.model else {}) | options.pop("settings", {})
        if self.quick:
            known = installed().find(ProtocolSpec, protocol).defaults
            settings |= {f"protocol.{key}": value for key, value in self.quick.protocol.items() if key in known}
            if "sample" in known:
                settings.pop("protocol.disease", None)
            settings |= {"epochs": self.quick.epochs} if model == self.model else {}
        return parse_runs(model, protocol, settings=settings, leaks=procedure.leaks, **options)[0]


@dataclass(frozen=True)
class Verdict:
    claim: str
    by_procedure: dict[str, str]


@dataclass
class Section:
    blocks: list[str] = field(default_factory=list)
    plots: list[bytes] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)


class Part(Strict, ABC):
    """One experiment of a paper."""

    name: str
    title: str
    text: str = ""
    procedures: list[str] = ["published", "leak-free"]
    needs_gpu: bool = False
    """Without a GPU it runs only if it is asked for by name."""
    negatives: int | None = None
    """For each link, in training and in the test. By default the test has all unknown pairs."""

    def own_runs(self, setup: Setup) -> list[RunConfig]:
        """The paper's model as it is, under each procedure."""
        procedures = (setup.procedures[name] for name in self.procedures)
        return [setup.run(setup.model, each, test_negatives=self.negatives) for each in procedures]

    @abstractmethod
    def work(self, setup: Setup) -> list[Work]: ...

    @abstractmethod
    def section(self, setup: Setup, store: Store) -> Section: ...


def holds(is_true: bool, evidence: str, *, so_far: bool = False) -> str:
    verdict = "does not hold" if not is_true else "holds so far" if so_far else "holds"
    return f"**{verdict}**: {evidence}"
