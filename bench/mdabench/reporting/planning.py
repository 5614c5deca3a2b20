"""What a report needs on each dataset and protocol: which rows exist already, and which must be run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mdabench.data.dataset import Dataset
from mdabench.leaderboard.admission import check_record, read_records
from mdabench.leaderboard.folders import published_folder
from mdabench.registry.choices import Choice, resolve, resolve_models
from mdabench.registry.specs import ModelSpec, ProtocolSpec
from mdabench.results.config import CONTROL, CONTROLS, RunConfig, controls_of
from mdabench.results.recording import Recorder
from mdabench.results.records import Record, read_record, told_apart
from mdabench.results.repeats import cut_to
from mdabench.running.parsing import parse_runs
from mdabench.studies.sweeps import applied
from mdabench.support.errors import MdabenchError
from mdabench.support.files import slug
from mdabench.support.text import duration

_OWN_OPTIONS = ("name", "sampler", "ratio", "precision", "row_inputs", "column_inputs")
_OF_THE_EXPERIMENT = ("protocol.", "dataset.")
Row = Record | RunConfig
"""A result that exists, or the run that makes it."""


@dataclass(frozen=True)
class Request:
    model: ModelSpec
    against: Sequence[Choice | Path]
    ablations: Mapping[str, Mapping[str, object]]
    options: Mapping[str, Any]
    own_folder: Path


@dataclass
class Plan:
    """One dataset and protocol."""

    config: RunConfig
    recorder: Recorder
    arguments: dict[str, Any]
    """Those of `parse_runs`, for the author's model."""
    own: Row
    rivals: list[Row] = field(default_factory=list)
    changes: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """The settings of each ablation."""
    left_out: list[str] = field(default_factory=list)
    saved: list[Record] = field(default_factory=list)
    """The user's saved records, with all their repeats, from which tests take the variance over seeds."""

    @property
    def ablations(self) -> dict[str, RunConfig]:
        return {label: self.variant(changes).but(name=label) for label, changes in self.changes.items()}

    @property
    def title(self) -> str:
        return f"{self.recorder.experiment.dataset.name}, {self.config.protocol}"

    @property
    def runs(self) -> list[RunConfig]:
        return [row for row in (self.own, *self.rivals, *self.ablations.values()) if isinstance(row, RunConfig)]

    def variant(self, point: Mapping[str, object]) -> RunConfig:
        """The author's run with some settings changed, as at a point of a sweep."""
        (config,) = parse_runs(**applied(point, self.arguments))
        return config


def arguments_for(request: Request, dataset: str | Path | Dataset, protocol: Choice) -> dict[str, Any]:
    """One report spans protocols, so an option is dropped where the protocol has no use for it."""
    spec, options = resolve(ProtocolSpec, protocol), dict(request.options)
    for key in ("folds", "repeats", "sample"):
        if key not in spec.defaults:
            options.pop(key, None)
    if spec.rules.within or spec.rules.leave_one_out:
        options.pop("test_negatives", None)
    return {"model": request.model, "protocol": spec, "dataset": dataset, **options}


def make_plan(request: Request, arguments: dict[str, Any]) -> Plan:
    (config,) = parse_runs(**arguments)
    recorder = Recorder(config.experiment())
    published = _on_these_folds(_saved(published_folder(), recorder), recorder)

    def row(run: RunConfig) -> Row:
        is_built_in = run.plugin(ModelSpec).spec.distribution
        return next((each for each in published if is_built_in and each.config.row_identity == run.row_identity), run)

    plan = Plan(config, recorder, arguments, row(config), changes=request.ablations)
    plan.saved = _saved(request.own_folder, recorder)
    plan.rivals = [] if request.against else [each for each in published if each.label == each.model.name]
    for choice in request.against:
        try:
            plan.rivals += [row(each) for each in _rival_runs(choice, arguments)]
        except MdabenchError as not_a_model:
            try:
                plan.rivals.append(_saved_rival(choice, plan, not_a_model))
            except MdabenchError as error:
                plan.left_out.append(str(error))
    plan.rivals += [row(config.with_model(name)) for name in controls_of(recorder.experiment)]
    distinct = {_identity(each): each for each in reversed(plan.rivals) if _identity(each) != _identity(config)}
    plan.rivals = [*reversed(distinct.values())]
    return plan


def _identity(row: Row) -> tuple[str, object]:
    if isinstance(row, Record):
        return row.config.row_identity, row.model.origin or None
    spec = row.plugin(ModelSpec).spec
    return row.row_identity, None if spec.distribution else spec.file.path if spec.file else spec.target


def _rival_runs(choice: Choice | Path, arguments: Mapping[str, Any]) -> list[RunConfig]:
    """Rivals have their default settings, and the same budget for tuning."""
    if isinstance(choice, Path) or (isinstance(choice, str) and choice.endswith(".json")):
        raise MdabenchError(f"{choice} is no model.")
    shared = {key: value for key, value in arguments.items() if key not in (*_OWN_OPTIONS, "model", "settings")}
    settings = {key: each for key, each in arguments.get("settings", {}).items() if key.startswith(_OF_THE_EXPERIMENT)}
    return parse_runs(resolve_models(choice), settings=settings, **shared)  # type: ignore[arg-type]


def _saved_rival(choice: Choice | Path, plan: Plan, not_a_model: MdabenchError) -> Record:
    """A record's file, or the label of a row on the user's boards or the published ones."""
    if str(choice).endswith(".json"):
        check_record(record := read_record(str(choice)), choice)
        named = [record]
        plan.saved.append(record)
    else:
        saved = told_apart(plan.saved + _saved(published_folder(), plan.recorder))
        named = [record for record in saved if record.label.casefold() == str(choice).casefold()]
    if not named:
        raise not_a_model
    if not (found := _on_these_folds(named, plan.recorder)):
        raise MdabenchError(f"{named[0].label} was run on other folds ({named[0].where}), so it cannot be compared.")
    return found[0]


def _saved(root: Path, recorder: Recorder) -> list[Record]:
    experiment = recorder.experiment
    folder = root / slug(experiment.dataset.name) / "records" / slug(experiment.protocol.spec.name)
    return [*read_records(folder.glob("*.json"))[0].values()]


def _on_these_folds(records: Sequence[Record], recorder: Recorder) -> list[Record]:
    """External scores and a failed verification do not change the folds. The report marks such rows."""
    marks = {"external", "unverified"}
    cut = (cut_to(each, recorder.table.model_copy(update=each.table.model_dump(include=marks))) for each in records)
    return [each for each in cut if each]


def cost_lines(plan: Plan, runs: Sequence[RunConfig], for_plots: Sequence[RunConfig], own_folder: Path) -> list[str]:
    """What is taken and what will be run, with estimates from other records of those models."""
    roots = published_folder(), own_folder
    records, _ = read_records(path for root in roots for path in root.glob("*/records/*/*.json"))
    timed = sorted(records.values(), key=lambda each: each.dataset.name == plan.recorder.experiment.dataset.name)
    seconds_a_fit = {
        each.model.name: each.seconds / each.fits for each in timed if each.seconds and not each.config.tune
    }
    fits = len(plan.recorder.folds)

    def cost(run: RunConfig) -> str:
        seconds = seconds_a_fit.get(run.model, 0) * fits * (run.tune + 1)
        return run.label + (f" (about {duration(seconds)})" if seconds >= 1 else "")

    taken = [row.label for row in (plan.own, *plan.rivals) if isinstance(row, Record)]
    lines = [f"{plan.title}: taken from records: {', '.join(taken)}."] if taken else []
    if runs:
        lines.append(f"{plan.title}: to run, {fits:,} fits each unless cached: {', '.join(map(cost, runs))}.")
    if points := [run for run in for_plots if run.model != CONTROL]:
        lines.append(f"{plan.title}: for the plots, {len(points):,} more runs like {cost(plan.config)}.")
    if untimed := dict.fromkeys(run.model for run in runs if run.model not in (*seconds_a_fit, *CONTROLS)):
        lines.append(
            f"{plan.title}: no record gives the time of {', '.join(untimed)}. A long run will say when it ends."
        )
    return lines
