"""The table on the first page: models by headline boards."""

from collections.abc import Sequence
from dataclasses import dataclass

from mdabench.leaderboard.marks import Mark, marks_of_model, marks_of_settings
from mdabench.leaderboard.plan import PlanProgress
from mdabench.leaderboard.standings import Board, Row, Standings, model_key
from mdabench.results.records import Record

_TABLES_WITHOUT_A_PLAN = 3


@dataclass(frozen=True)
class OverviewLine:
    record: Record
    rows: list[Row | None]
    """One for each headline table, or None where the model was not run."""

    @property
    def marks(self) -> list[Mark]:
        return [*marks_of_model(self.record), *marks_of_settings(self.record)]


def headline_tables(boards: Sequence[Board], state: PlanProgress | None) -> list[tuple[Board, Standings]]:
    """Those of the plan that have records, or else the first table of the first boards."""
    planned = state.headline_tables(boards) if state else []
    return planned or [(board, board.tables[0]) for board in boards if board.tables][:_TABLES_WITHOUT_A_PLAN]


def overview_of(tables: Sequence[Standings]) -> list[OverviewLine]:
    """In the order of the first table. Rows that stand under another are left to the boards."""
    lines: dict[object, OverviewLine] = {}
    for number, table in enumerate(tables):
        for row in (row for row, is_under in table.grouped if not is_under):
            key = model_key(row.record), row.record.config.row_identity
            lines.setdefault(key, OverviewLine(row.record, [None] * len(tables))).rows[number] = row
    return list(lines.values())
