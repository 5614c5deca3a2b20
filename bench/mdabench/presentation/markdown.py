"""The markdown writer."""

import re
from collections.abc import Iterable, Sequence

from mdabench.presentation.table import Cell, Table, to_cell
from mdabench.support.text import printable


def escape_markdown(text: str) -> str:
    """Escape `text` for a heading, paragraph or table cell."""
    # An underscore inside a word is not markup, so parameter names need no escaping.
    return re.sub(r"[\\`*\[\]<>|&~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=/)|(?<=www)\.", r"\\\g<0>", printable(text))


def format_code_span(text: str) -> str:
    """Return a code span, even if `text` contains backticks. Unsafe in a table cell, which `|` terminates."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return fence + padding + printable(text) + padding + fence


def format_pipe_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Join cells that are already markdown into a table. Unlike `render_markdown`, this escapes nothing."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def join_markdown_blocks(blocks: Iterable[str]) -> bytes:
    """Join the non-empty `blocks` into a UTF-8 page."""
    return ("\n\n".join(filter(None, blocks)) + "\n").encode()


def render_markdown(table: Table) -> str:
    """Return `table` followed by its caption, with all text escaped."""
    rows = []
    for title, block in table.blocks.items():
        if title:
            rows.append([f"*{escape_markdown(title)}*", *[""] * (len(table.header) - 1)])
        rows += [[_render_cell(to_cell(value)) for value in row] for row in block]
    body = format_pipe_table([*map(escape_markdown, table.header)], rows)
    return f"{body}\n\n{escape_markdown(table.caption)}" if table.caption else body


def _render_cell(cell: Cell) -> str:
    text = escape_markdown(cell.text)
    return (f"**{text}**" if cell.bold else text) + escape_markdown(cell.mark)
