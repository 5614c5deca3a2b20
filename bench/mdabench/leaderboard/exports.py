"""A board as CSV and as LaTeX."""

from mdabench.evaluation.metrics import HEADLINE, MATCHED, RANKED_BY
from mdabench.evaluation.statistics import SIGNIFICANCE
from mdabench.leaderboard.marks import listed
from mdabench.leaderboard.standings import AGAINST, TIED, UNDER, Board, Row, Standings
from mdabench.presentation.formatting import apply_test_interval, format_difference, format_estimate
from mdabench.presentation.latex import render_latex
from mdabench.presentation.spreadsheets import render_csv
from mdabench.presentation.table import Cell, Table
from mdabench.support.hashing import digest

_LATEX_LEGEND = (
    f"Ranked by {RANKED_BY}, with 95% intervals; \N{PLUS-MINUS SIGN} is the SD over repeats. "
    f"Better or worse than degree: p < {SIGNIFICANCE} in a paired test over nodes and seeds with Holm's correction; "
    "level otherwise. The interval below a verdict is widened by that correction. "
    f"{TIED}: not distinguishable from the leader. {UNDER}: the model above, tuned or changed."
)


def build_entry_fields(table: Standings, row: Row) -> dict[str, object]:
    """Return all fields of one entry of `table`, for CSV and JSON."""
    record, gap = row.record, row.against_degree
    fields: dict[str, object] = {
        "dataset": record.dataset.name,
        "protocol": record.protocol.name,
        "table": table.title,
        "rank": row.rank,
        "model": record.label,
        "ties_with_leader": row.ties_with_leader,
    }
    for name, stored in record.metrics.items():
        estimate = apply_test_interval(stored, row.beyond_popularity if name == MATCHED else None)
        fields |= {name: estimate.mean, f"{name}_low": _round(estimate.low), f"{name}_high": _round(estimate.high)}
        fields |= {f"{name}_sd": estimate.repeat_sd} if record.repeats else {}
    fields[f"{MATCHED}_p_value"] = _round(getattr(row.beyond_popularity, "p_value", None))
    for part in ("mean", "low", "high", "p_value", "confidence"):
        fields[f"against_degree_{part}"] = _round(getattr(gap, part, None))
    details = {"trials": record.config.tune} | record.model_dump(include={"fidelity", "fits", "seconds", "hardware"})
    parent = table.parent_of(row)
    return {
        **fields,
        **details,
        "remark": record.warning,
        "command": row.command,
        "verdict": row.verdict,
        "untested_reason": gap and gap.untested_reason,
        "marks": listed(row.marks),
        "stands_under": parent.record.label if parent else "",
    }


def _round(value: float | None) -> float | None:
    return value and round(value, 8)


def export_csv(board: Board) -> bytes:
    entries = [build_entry_fields(table, row) for table in board.tables for row in table.rows]
    return render_csv(Table.from_dicts(entries))


def export_latex(board: Board) -> bytes:
    parts = ["% Written by mdabench from the records. It needs \\usepackage{booktabs}.\n"]
    for standings in (standings for standings in board.tables if standings.scored):
        columns = [name for name in standings.columns if name in (*HEADLINE, AGAINST)]
        rows = (_build_latex_row(row, is_under, columns) for row, is_under in standings.grouped)
        title = f"{board.title} ({standings.title})"
        table = Table.from_rows(["", "Model", *columns], rows, f"{title}. {board.definition} {_LATEX_LEGEND}")
        alignment = "rl" + "c" * len(columns)
        parts.append(render_latex(table, digest(title)[:8], alignment=alignment, terms=standings.key.items()))
    return "\n".join(parts).encode()


def _build_latex_row(row: Row, is_under: bool, columns: list[str]) -> list[Cell]:
    rank = Cell((TIED if row.ties_with_leader else "") + str(row.rank or ""))
    name = Cell((f"{UNDER} " if is_under else "") + row.record.label, note=listed(row.marks), wrap=True)
    return [rank, name, *(_build_latex_cell(row, column) for column in columns)]


def _build_latex_cell(row: Row, column: str) -> Cell:
    """Put the interval below the mean, so that the table fits the page width."""
    if column != AGAINST:
        text = format_estimate(row.record.metrics.get(column), with_interval=column == RANKED_BY)
    else:
        text = f"{row.verdict or 'no verdict'} {format_difference(row.against_degree)}" if row.against_degree else ""
    mean, bracket, interval = text.replace("-", "\N{MINUS SIGN}").partition("[")
    return Cell(mean.rstrip(), note=bracket + interval)
