"""The common representation of all supported file formats: numbered rows of string cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdabench.support.errors import MdabenchError

MAX_FILE_BYTES = 2 << 30
SAMPLE_ROWS = 200
MAX_NUMERIC_LIST_WIDTH = 4

Line = tuple[int, list[str]]
"""A 1-based row number and the row's cells, without trailing empty cells."""


class UnclearTable(MdabenchError):
    """An ambiguity that a `dataset.*` setting resolves. `problem` is the message without that advice."""

    def __init__(self, problem: str, advice: str) -> None:
        super().__init__(problem, advice)
        self.problem = problem

    def __str__(self) -> str:
        return " ".join(self.args)


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Callable[[], Iterator[Line]]
    """Returns a new iterator over the non-blank rows."""
    height: int
    numbers: NDArray[Any] | None = None
    """The table as a numeric array, if the file stores one."""
    encoding: str = ""
    """The text encoding, or empty for a binary format."""

    def make_error(self, row_number: int | None, problem: str, advice: str = "") -> MdabenchError:
        message = f"{self.name}, row {row_number}: {problem}" if row_number else f"{self.name}: {problem}"
        return UnclearTable(message, advice) if advice else MdabenchError(message)

    def head(self) -> list[Line]:
        return list(islice(self.rows(), SAMPLE_ROWS))


def strip_indent(table: Sheet) -> Sheet:
    """Remove the leading columns that are empty in all sampled rows."""
    indent = min(next(i for i, cell in enumerate(cells) if cell) for _, cells in table.head())
    return replace(table, rows=lambda: (_strip_row_indent(row, indent) for row in table.rows())) if indent else table


def _strip_row_indent(row: Line, indent: int) -> Line:
    row_number, cells = row
    return row if any(cells[:indent]) else (row_number, cells[indent:])


def number(cell: str) -> float | None:
    """Parse `cell` as a finite number, with a decimal point or comma, or as a boolean. Return None otherwise."""
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(cell.casefold())
    return value if np.isfinite(value) and "_" not in cell else None


def strip_rows(raw_rows: Iterator[tuple[int, Sequence[str]]]) -> Iterator[Line]:
    for row_number, raw_cells in raw_rows:
        cells = list(map(str.strip, raw_cells))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield row_number, cells
