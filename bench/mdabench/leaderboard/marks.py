"""What a reader must know about a row before trusting its rank. Every format shows the same marks."""

from collections.abc import Iterable
from dataclasses import dataclass

from mdabench.evaluation.statistics import Difference
from mdabench.results.config import CHANCE, CONTROL, CONTROLS, RECENT
from mdabench.results.records import Record

_DEVELOPED_ON = {"stack": "hmdd2, hmdd32 and in part hmdd4", RECENT: "hmdd4"}
"""The project's own models, each with the data on which its design was chosen."""
MEANINGS = {
    "ours": "made by this project. Its figures are optimistic on the data that it was developed on.",
    "control": f"a yardstick. {CONTROL} counts links, {RECENT} favours new ones, and {CHANCE} is chance.",
    "authors' code": "written anew after the authors' released program.",
    "follows the paper": "written from the paper's description.",
    "reconstruction": "steps or constants had to be guessed or adapted, so the authors' own program may do better.",
    "variant": "it lacks a part of the published method, so its figures say little about that method.",
    "tuned": "its settings were searched on the training links. Rows without this mark had no such search.",
    "changed settings": "it was not run with the model's defaults.",
    "extra inputs": "it was given data that the other rows did not have.",
    "collapsed": "some fits gave all pairs one score, and each of those counts as 0.5.",
    "not applicable": "the model cannot do this task, so it has no rank.",
}


@dataclass(frozen=True)
class Mark:
    kind: str
    """A key of `MEANINGS`."""
    text: str


_FIDELITY_MARKS = {
    "authors' code": Mark("authors' code", "authors' code"),
    "paper": Mark("follows the paper", "follows the paper"),
    "reconstruction": Mark("reconstruction", "reconstruction"),
    "variant": Mark("variant", "variant, not the published method"),
}


def is_built_in(record: Record) -> bool:
    return record.model.distribution == "mdabench"


def is_ours(record: Record) -> bool:
    return is_built_in(record) and record.model.name in _DEVELOPED_ON


def has_defaults(record: Record) -> bool:
    return record.config.but(name=None).label == record.config.model


def marks_of_model(record: Record) -> list[Mark]:
    marks = []
    if is_ours(record):
        marks.append(Mark("ours", f"ours, developed on {_DEVELOPED_ON[record.model.name]}"))
    if is_built_in(record) and record.model.name in CONTROLS:
        marks.append(Mark("control", "control"))
    if record.fidelity in _FIDELITY_MARKS:
        marks.append(_FIDELITY_MARKS[record.fidelity])
    return marks


def marks_of_settings(record: Record) -> list[Mark]:
    config, marks = record.config, []
    if config.tune:
        marks.append(Mark("tuned", f"tuned, {config.tune} trials"))
    if config.but(name=None, tune=0, row_inputs={}, column_inputs={}).label != config.model:
        marks.append(Mark("changed settings", "changed settings"))
    if config.inputs:
        marks.append(Mark("extra inputs", f"extra inputs: {', '.join(name for _, name in config.inputs)}"))
    return marks


def marks_of_fits(record: Record) -> list[Mark]:
    kind = "not applicable" if record.not_applicable else "collapsed"
    return [Mark(kind, record.warning)] if record.warning else []


def marks_of(record: Record) -> list[Mark]:
    return [*marks_of_model(record), *marks_of_settings(record), *marks_of_fits(record)]


def listed(marks: Iterable[Mark]) -> str:
    return "; ".join(mark.text for mark in marks)


def meanings(marks: Iterable[Mark]) -> dict[str, str]:
    """The key to these marks."""
    kinds = {mark.kind for mark in marks}
    return {kind.capitalize(): meaning for kind, meaning in MEANINGS.items() if kind in kinds}


def verdict(gap: Difference | None) -> str:
    """The outcome of the corrected test against `degree`, or "" if there is no test."""
    if gap is None or not gap.is_tested:
        return ""
    if not gap.is_significant:
        return "level"
    return "better" if gap.mean > 0 else "worse"
