"""A board's tables, ranked and compared. Every format is rendered from these."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mdabench.evaluation.metrics import HEADLINE, HITS, MATCHED, RANKED_BY
from mdabench.evaluation.statistics import SIGNIFICANCE, Difference, apply_holm
from mdabench.leaderboard.admission import is_control
from mdabench.leaderboard.marks import Mark, has_defaults, listed, marks_of, meanings, verdict
from mdabench.leaderboard.paired_tests import PairedTester
from mdabench.presentation.formatting import format_estimate, format_matched, format_test
from mdabench.presentation.table import Cell
from mdabench.results.records import EXTERNAL, Record, told_apart
from mdabench.results.repeats import all_cut_to
from mdabench.support.files import slug
from mdabench.support.text import duration

TIED, UNDER = "\N{ALMOST EQUAL TO}", "\N{DOWNWARDS ARROW WITH TIP RIGHTWARDS}"
AGAINST, FIT_TIME = "Against degree", "Fit time"
LEGEND = (
    f"Ranked by {RANKED_BY}: how often a hidden link scores above an unknown pair, where chance is 0.5. "
    f"{MATCHED} is what a model knows beyond link counts: popularity gets 0.5, and p tests against that. "
    f"A row is better or worse than degree, which is popularity alone, if p < {SIGNIFICANCE}, and level otherwise. "
    "Each test is paired, allows for both the choice of nodes and the seeds, and has Holm's correction within a table. "
    "An interval beside a p-value is that test's, widened by the correction to agree with it. Others are 95%. "
    "\N{PLUS-MINUS SIGN} is the SD over repeats. "
    f"{TIED} marks the rows that cannot be told apart from the leader. "
    f"{UNDER} puts a tuned or changed row under its model's defaults; it keeps its own rank. "
    "Fit time adds up all fits, on the hardware of that row."
)
_ALSO_SHOWN = ("accuracy", "f1", "mcc", "disease_auroc", "recall@50", HITS)


@dataclass(frozen=True)
class Row:
    record: Record
    rank: int | None
    against_degree: Difference | None
    ties_with_leader: bool
    beyond_popularity: Difference | None = None

    @property
    def command(self) -> str:
        return "mdabench score" if self.record.device == EXTERNAL else self.record.config.command

    @property
    def marks(self) -> list[Mark]:
        return marks_of(self.record)

    @property
    def verdict(self) -> str:
        return verdict(self.against_degree)

    @property
    def place(self) -> str:
        return f"{self.rank or ''}{TIED if self.ties_with_leader else ''}"

    def cell(self, column: str) -> Cell:
        """What it has under a metric, `AGAINST` or `FIT_TIME`."""
        record, gap = self.record, self.against_degree
        if column == AGAINST and gap:
            return Cell(f"{self.verdict} {format_test(gap)}".lstrip(), sort_key=gap.mean)
        if column == AGAINST:
            return Cell("", sort_key=0 if is_control(record) else None)
        if column == FIT_TIME:
            time = duration(record.seconds) + (" (GPU)" if record.device == "cuda" else "")
            return Cell(time, sort_key=record.seconds) if record.metrics and record.device != EXTERNAL else Cell("")
        estimate = record.metrics.get(column)
        if column == MATCHED:
            text = format_matched(estimate, self.beyond_popularity)
        else:
            text = format_estimate(estimate, with_interval=column in HEADLINE)
        return Cell(text, sort_key=estimate.mean if estimate else None)


@dataclass(frozen=True)
class Standings:
    """One table: records of the same data, folds and candidates."""

    title: str
    rows: list[Row]
    """In the order of their ranks."""

    @property
    def best(self) -> Record:
        return self.rows[0].record

    @property
    def scored(self) -> list[Record]:
        return [row.record for row in self.rows if row.rank]

    @property
    def better_than_degree(self) -> int:
        return sum(row.verdict == "better" for row in self.rows)

    @property
    def metrics(self) -> list[str]:
        return [name for name in (*HEADLINE, *_ALSO_SHOWN) if name in self.best.metrics]

    @property
    def facts(self) -> str:
        best, chance = self.best, self.best.metrics.get("aupr_chance")
        repeats = f" over {len(best.repeats)} repeats" if best.repeats else ""
        return (
            f"{best.fits:,} {'fit' if best.fits == 1 else 'fits'}, {best.positives:,} tested links{repeats}. "
            f"Data {best.table.data[:8]}, folds {best.table.folds[:8]}."
        ) + (f" Chance aupr is {chance.mean:.4f}." if chance else "")

    @property
    def columns(self) -> list[str]:
        """The verdict follows the two headline figures, where a narrow page still shows it."""
        first = [name for name in self.metrics if name in (RANKED_BY, MATCHED)]
        return [*first, AGAINST, *self.metrics[len(first) :], FIT_TIME]

    def parent_of(self, row: Row) -> Row | None:
        """For a tuned or changed row, the row of the same model with its defaults."""
        if has_defaults(row.record):
            return None
        same_model = (other for other in self.rows if model_key(other.record) == model_key(row.record))
        return next((other for other in same_model if has_defaults(other.record)), None)

    @property
    def grouped(self) -> list[tuple[Row, bool]]:
        """The rows as they are shown, each with whether it stands under a parent."""
        parents = [(row, self.parent_of(row)) for row in self.rows]
        shown = []
        for head in (row for row, parent in parents if parent is None):
            shown += [(head, False), *((row, True) for row, parent in parents if parent is head)]
        return shown

    def as_text(self, columns: Sequence[str]) -> tuple[list[str], list[list[str]]]:
        """The header and the lines of a plain table with these columns."""
        lines = [
            [
                f"{UNDER} {row.place}".strip() if is_under else row.place,
                row.record.label,
                listed(row.marks),
                *(row.cell(column).text for column in columns),
            ]
            for row, is_under in self.grouped
        ]
        return ["#", "Model", "Marks", *map(self.best.in_own_words, columns)], lines

    @property
    def key(self) -> dict[str, str]:
        """What its marks mean, and then what any model noted about its own run."""
        of_the_data = {note for row in self.rows if is_control(row.record) for note in row.record.notes}
        notes = {
            f"Note on {row.record.label}": " ".join(own)
            for row in self.rows
            if (own := [note for note in row.record.notes if note not in of_the_data])
        }
        return meanings(mark for row in self.rows for mark in row.marks) | notes


@dataclass(frozen=True)
class Board:
    """The tables of one dataset and protocol, the default conditions first."""

    title: str
    definition: str
    page: Path
    """Its place in a leaderboard folder."""
    tables: list[Standings]
    not_run: dict[str, list[str]] = field(default_factory=dict)
    """For each planned table that lacks rows, those rows with their costs."""

    def title_of(self, table: Standings) -> str:
        return self.title + (f", {table.title}" if table.best.conditions else "")


def page_of(dataset: str, protocol: str) -> Path:
    return Path(slug(dataset), f"{slug(protocol)}.md")


def model_key(record: Record) -> tuple[str, str, str]:
    """The same for all rows of one model."""
    return record.model.name, record.model.distribution, record.model.origin


def ranked(records: Iterable[Record]) -> list[Record]:
    def place(record: Record) -> tuple[float, str]:
        return -record.metrics[RANKED_BY].mean if RANKED_BY in record.metrics else 1, record.label

    return sorted(records, key=place)


def boards_of(records: Iterable[Record]) -> list[Board]:
    """A record with many repeats also stands, with its first ones, in any table of fewer."""
    grouped: defaultdict[Path, list[Record]] = defaultdict(list)
    for record in records:
        grouped[record.relative_path.parent].append(record)
    boards = []
    for _, own in sorted(grouped.items()):
        keys = {record.table.model_dump_json(): record.table for record in own}
        tables = (all_cut_to(own, key) for key in keys.values())
        ordered = sorted(tables, key=lambda rows: (len(rows[0].conditions), rows[0].conditions, -len(rows)))
        titles = [", ".join(rows[0].conditions) or "Default settings" for rows in ordered]
        repeats = Counter(titles)
        for index, (first, *_rest) in enumerate(ordered):  # as when a user's file has changed between runs
            if repeats[titles[index]] > 1:
                titles[index] += f" (data {first.table.data[:8]}, folds {first.table.folds[:8]})"
        tester = PairedTester(own)
        standings = [
            Standings(title, _build_rows(ranked(told_apart(rows)), tester))
            for title, rows in zip(titles, ordered, strict=True)
        ]
        best = standings[0].best
        title = f"{best.dataset.name}{' (synthetic)' if best.synthetic else ''}: {best.protocol.name}"
        boards.append(Board(title, best.definition, page_of(best.dataset.name, best.protocol.name), standings))
    return boards


def _build_rows(records: list[Record], tester: PairedTester) -> list[Row]:
    scored = [record for record in records if RANKED_BY in record.metrics]
    control = next(filter(is_control, scored), None)
    from_degree = _compare_with(control, scored, tester) if control else {}
    from_leader = _compare_with(scored[0], scored, tester) if scored else {}
    means = [record.metrics[RANKED_BY].mean for record in scored]
    from_popularity = apply_holm(
        {
            index: difference
            for index, record in enumerate(scored)
            if record is not control and (difference := tester.compare_with_popularity(record))
        }
    )
    rows = []
    for index, record in enumerate(scored):
        rank, is_tied = means.index(means[index]) + 1, verdict(from_leader.get(index)) == "level"
        rows.append(Row(record, rank, from_degree.get(index), is_tied, from_popularity.get(index)))
    return rows + [Row(record, None, None, False) for record in records[len(scored) :]]


def _compare_with(reference: Record, records: Sequence[Record], tester: PairedTester) -> dict[int, Difference]:
    """Each other record minus `reference`, by its index in `records`, with Holm's correction."""
    shape = reference.sums_of(RANKED_BY)[0].shape
    return apply_holm(
        {
            index: tester.compare(record, reference, RANKED_BY)
            for index, record in enumerate(records)
            if record is not reference and record.sums_of(RANKED_BY)[0].shape == shape
        }
    )
