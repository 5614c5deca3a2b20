"""A run's records: saved on their board, and placed among the published ones."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from filelock import FileLock

from mdabench.evaluation.metrics import MATCHED, RANKED_BY
from mdabench.execution.verification import describe_failure
from mdabench.leaderboard.admission import admit, check_record, read_records
from mdabench.leaderboard.folders import published_folder
from mdabench.leaderboard.generated_files import is_user_file
from mdabench.leaderboard.pages import board_page
from mdabench.leaderboard.plan import PlanProgress, read_plan
from mdabench.leaderboard.standings import Board, boards_of, page_of, ranked
from mdabench.results.records import Record, save_record
from mdabench.results.repeats import all_cut_to, cut_to, tables_of
from mdabench.results.result import Placing
from mdabench.support.errors import MdabenchError
from mdabench.support.files import write_atomically, writing

_SUSPICIOUS_LEAD = 0.02  # as far as the best published model is from popularity
_WATCHED_METRICS = (RANKED_BY, MATCHED, "aupr")


def save_on_board(records: Sequence[Record], out: Path) -> tuple[Path | None, list[str]]:
    """Save records of one dataset and protocol and rebuild their page. Returns it, and any refusals.

    A user's file at the path of the page is kept. The records are still saved, and the returned page is None.
    """
    for record in records:
        check_record(record, record.label)
    folder = (out / records[0].relative_path).parent
    page = out / page_of(records[0].dataset.name, records[0].protocol.name)
    with writing(page):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            for record in records:
                save_record(record, out / record.relative_path)
            admitted, refused = admit(folder.glob("*.json"))
            if is_user_file(page):
                reason = (
                    f"{records[0].label}, because {page} was not written by mdabench and is kept. The record is saved "
                    f"in {folder}. Move that page, and run `mdabench leaderboard build`."
                )
                return None, [*refused, reason]
            for board in boards_of(admitted.values()):
                write_atomically(page, board_page(_with_not_run(board, admitted.values(), out), out))
    return page, refused


def _with_not_run(board: Board, records: Iterable[Record], out: Path) -> Board:
    try:
        plan = read_plan(out)
    except MdabenchError:  # `build` reports a broken plan, which should not fail a run
        return board
    if plan is None:
        return board
    first = plan.tables[0].page
    timed, _ = admit((out / first.parent / "records" / first.stem).glob("*.json"))
    return PlanProgress(plan, [*timed.values(), *records]).with_not_run([board])[0]


def published_beside(record: Record) -> list[Record]:
    """The published results on the same folds and candidates, best first, on as many of its repeats as they have."""
    published, _ = read_records((published_folder() / record.relative_path.parent).glob("*.json"))
    scored = [other for other in published.values() if RANKED_BY in other.metrics]
    for table in reversed(tables_of(record)):
        if found := all_cut_to(scored, table.model_copy(update={"external": False, "unverified": False})):
            return ranked(found)
    return []


def describe_unverified(record: Record, label: str) -> list[str]:
    """Each reason why `record` is unverified, with the change to make. `label` is what the sentences call it."""
    reasons = []
    if record.verification not in (None, "passed"):
        reasons.append(describe_failure(label, record.verification))
    if record.undeclared_inputs:
        names = ", ".join(record.undeclared_inputs[:5]) + (", ..." if len(record.undeclared_inputs) > 5 else "")
        reasons.append(
            f"{label} read {names} by itself. Such an undeclared input may hold test labels, so the entry gets no "
            "published rank. Declare it with --row-input NAME=FILE or --column-input, and read view.rows.inputs[NAME]."
        )
    return reasons


def warnings_about(record: Record, published: Sequence[Record]) -> list[str]:
    found = describe_unverified(record, record.label)
    if leads := _describe_suspicious_leads(record, published):
        found.append(
            f"{record.label} is {'; '.join(leads)}. Look for a leak: "
            "anything that was computed once from all links, or settings that were chosen on these folds."
        )
    return found


def _describe_suspicious_leads(record: Record, published: Sequence[Record]) -> list[str]:
    """Describe each watched metric in which `record` exceeds the best published value by over `_SUSPICIOUS_LEAD`."""
    leads = []
    for metric in _WATCHED_METRICS:
        values = [(other.metrics[metric].mean, other.label) for other in published if metric in other.metrics]
        if values and metric in record.metrics:
            best_value, leader = max(values)
            if (lead := record.metrics[metric].mean - best_value) > _SUSPICIOUS_LEAD:
                leads.append(f"{lead:.3f} above the published leader in {metric}, {leader}")
    return leads


def placings(records: Sequence[Record], published: Sequence[Record]) -> dict[str, Placing]:
    """By label, where records stand among the published ones of their table."""
    found = {}
    for record in (record for record in records if RANKED_BY in record.metrics):
        rivals = [other for other in published if other.label != record.label]
        if rivals and (own := cut_to(record, rivals[0].table)):
            labels = [each.label for each in ranked([own, *rivals])]
            place = labels.index(record.label)
            below = labels[place - 1] if place else None
            above = labels[place + 1] if place < len(rivals) else None
            found[record.label] = Placing(place + 1, len(labels), below, above, len(own.repeats) or 1)
    return found
