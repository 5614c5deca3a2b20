"""The markdown pages: one for each board, and the index."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from mdabench.evaluation.metrics import RANKED_BY
from mdabench.leaderboard.admission import is_control
from mdabench.leaderboard.figures import list_plots
from mdabench.leaderboard.marks import listed
from mdabench.leaderboard.standings import LEGEND, Board, Standings
from mdabench.presentation.formatting import format_estimate
from mdabench.presentation.markdown import escape_markdown, format_code_span, format_pipe_table, join_markdown_blocks

GENERATED = "<!-- Written by mdabench from the records. Do not edit. -->"
NOT_RUN = (
    "These rows are planned and have no result yet. Where a time is given, it is that of all fits, "
    "estimated from the model's time in the first planned table."
)


def board_page(board: Board, out: Path) -> bytes:
    """It shows the plots that `out` holds for these very records."""
    blocks = [GENERATED, f"# {escape_markdown(board.title)}", escape_markdown(board.definition)]
    blocks += [LEGEND] if board.tables else []
    for table in board.tables:
        header, lines = table.as_text(table.columns)
        # Only a row's label and marks can hold a user's text.
        rows = ([place, escape_markdown(label), escape_markdown(marks), *rest] for place, label, marks, *rest in lines)
        header = [header[0], *map(escape_markdown, header[1:])]
        blocks += [f"## {escape_markdown(table.title)}", escape_markdown(table.facts)]
        blocks += [format_pipe_table(header, rows), _terms(table.key)]
        blocks += ["<details><summary>Commands and hardware</summary>", _commands(table), "</details>"]
        plots = list_plots(board, table)
        if all((out / plot.path).exists() for plot in plots):
            blocks += [f"{plot.caption}:\n\n![{plot.caption}](plots/{plot.path.name})" for plot in plots]
        else:
            blocks.append("`mdabench leaderboard build` adds plots, and writes this table as CSV, LaTeX and HTML.")
    if board.not_run:
        blocks += ["## Not run", NOT_RUN, _terms({title: ", ".join(rows) for title, rows in board.not_run.items()})]
    return join_markdown_blocks(blocks)


def _terms(terms: Mapping[str, str]) -> str:
    return "\n".join(f"- **{escape_markdown(term)}**: {escape_markdown(text)}" for term, text in terms.items())


def _commands(table: Standings) -> str:
    items = (f"- {format_code_span(row.command)} on {escape_markdown(row.record.hardware)}" for row in table.rows)
    return "\n".join(items)


def index_page(boards: Sequence[Board], reports: Sequence[Path]) -> bytes:
    def link(title: str, board: Board) -> str:
        return f"[{escape_markdown(title)}]({board.page.as_posix()})"

    def row(board: Board, table: Standings) -> list[str]:
        control = next((record.metrics[RANKED_BY] for record in table.scored if is_control(record)), None)
        marks = listed(table.rows[0].marks)
        return [
            link(board.title_of(table), board),
            str(len(table.scored)),
            escape_markdown(table.best.label + (f" ({marks})" if marks else "")) if table.scored else "",
            format_estimate(table.best.metrics.get(RANKED_BY)),
            format_estimate(control, with_interval=False),
            str(table.better_than_degree),
        ]

    blocks = [
        GENERATED,
        "# Leaderboards",
        "Every figure is from a run without `--leak`. `degree` knows only how well studied the two ends of a pair "
        "are, so a model has shown something once it beats that. `mdabench leaderboard build` also writes each board "
        "as CSV and LaTeX, and a site that starts at `index.html`.",
        format_pipe_table(
            ["Board", "Rows", "Leader", RANKED_BY, "degree", "Rows better than degree"],
            (row(board, table) for board in boards for table in board.tables),
        ),
    ]
    if reports:
        links = ", ".join(f"[{escape_markdown(each.stem)}](reproductions/{quote(each.name)})" for each in reports)
        blocks += ["## Reproductions", f"The papers' experiments, as published and leak-free: {links}."]
    if lacking := [f"- {link(title, board)}: {len(rows)}" for board in boards for title, rows in board.not_run.items()]:
        blocks += ["## Not run", "How many planned rows each table lacks. Its board names them.", "\n".join(lacking)]
    return join_markdown_blocks(blocks)
