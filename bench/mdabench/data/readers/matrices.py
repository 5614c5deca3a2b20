"""Parse a numeric matrix with optional title rows, row names and column names."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mdabench.data.dataset import check_size
from mdabench.data.readers.cells import Line, Sheet, number
from mdabench.data.readers.files import read_table
from mdabench.data.readers.names import MISSING, is_total, numbered_repeats, plain_name
from mdabench.support.arrays import Indices, Mask, Matrix
from mdabench.support.errors import MdabenchError


@dataclass(frozen=True, eq=False)
class NamedMatrix:
    file: str
    values: Matrix
    rows: list[str] | None
    columns: list[str] | None
    line_numbers: Sequence[int]
    notes: list[str]

    def refuse(self, invalid_mask: Mask, problem: str) -> None:
        """Raise `MdabenchError` for the first cell where `invalid_mask` is True, if any."""
        if invalid_mask.any():
            row, column = divmod(int(invalid_mask.argmax()), invalid_mask.shape[1])
            value = self.values[row, column]
            raise MdabenchError(
                f"{self.file}, row {self.line_numbers[row]}: value {column + 1} is {value:g}, {problem}"
            )

    def aligned(self, rows: Sequence[str], columns: Sequence[str]) -> Matrix:
        """Return `values` reordered to match `rows` and `columns`. An axis without names is matched by index."""
        order = self._find_indices(self.rows, rows, "row", 0), self._find_indices(self.columns, columns, "column", 1)
        return self.values.take(order[0], axis=0).take(order[1], axis=1)

    def _find_indices(
        self, file_names: list[str] | None, requested_names: Sequence[str], side: str, axis: int
    ) -> Indices:
        names, size = numbered_repeats(requested_names), self.values.shape[axis]
        index_by_name = {name: index for index, name in enumerate(file_names or ())}
        missing = [name for name in names if name not in index_by_name]
        if file_names is not None and not missing:
            return np.array([index_by_name[name] for name in names])
        if file_names is not None and not is_serial(file_names):
            raise MdabenchError(
                f"{self.file} has no {side} named {missing[0]!r}; it lacks {len(missing):,} of {len(names):,} names."
            )
        if size != len(names):
            height, width = self.values.shape
            raise MdabenchError(f"{self.file} is {height:,} x {width:,}, but {len(names):,} {side}s are needed.")
        return np.arange(size)


def is_serial(names: Sequence[str]) -> bool:
    """Whether `names` are consecutive integers from 0 or 1, like the default names of R and pandas."""
    digits = [name.casefold().removeprefix("var").lstrip("vx") for name in names]
    return any(digits == [str(start + index) for index in range(len(names))] for start in (0, 1))


def read_matrix(location: str | Path, encoding: str | None = None) -> NamedMatrix:
    """Read a matrix of numbers, with or without names.

    Parameters
    ----------
    location : path
        A file, or one table of it as `data.mat:A`.
    encoding : str, optional
        The encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252.

    Returns
    -------
    NamedMatrix
        Its `values`, its `rows` and `columns` if it names them, and `aligned(rows, columns)` to reorder it.

    Examples
    --------
    >>> import mdabench, numpy as np
    >>> np.save("matrix.npy", np.eye(2))
    >>> mdabench.read_matrix("matrix.npy").values.shape
    (2, 2)
    """
    return matrix_in(read_table(location, encoding))


def matrix_in(table: Sheet) -> NamedMatrix:
    if table.numbers is not None:
        check_size(table.height, table.numbers.shape[1], table.name)
        matrix = NamedMatrix(
            table.name, table.numbers.astype(float, copy=False), None, None, range(1, table.height + 1), []
        )
        matrix.refuse(~np.isfinite(matrix.values), "expected a finite number.")
        return matrix

    head = table.head()
    start = next((index for index, (_, cells) in enumerate(head) if _is_numeric(cells)), None)
    if start is None:
        raise table.make_error(None, "found no numeric row, expected a matrix of numbers.")
    width = Counter(len(cells) for _, cells in head[start:]).most_common(1)[0][0]
    check_size(table.height - start - 1, width - 1, f"{table.name}, less any names,")
    header = None
    if _is_numeric_header(head[start:], width):
        header, start = head[start][1], start + 1
    elif start and len(head[start - 1][1]) >= max(2, width - 1):
        header = head[start - 1][1]
    titles = head[: start - (header is not None)]

    first_cells = [cells[0] for _, cells in head[start:]]
    has_row_names = (
        sum(number(cell) is None and cell.casefold() not in MISSING for cell in first_cells) > len(first_cells) / 2
    )
    if header is not None:
        has_row_names = (
            has_row_names
            or not header[0]
            or len(header) == width - 1
            or _is_identifier_sequence(first_cells, head[start:])
        )
        if len(header) > width:
            raise table.make_error(head[start][0], f"found {width} cells, expected {len(header)} as in the header.")
        header = header[len(header) - width + has_row_names :]
        if missing := [name for name in header if name.casefold() in MISSING]:
            raise table.make_error(head[start - 1][0], f"a header cell is {missing[0]!r}, expected a column name.")

    body = (row for row in table.rows() if row[0] >= head[start][0])
    row_numbers, names, values = zip(*_parse_rows(table, body, width, has_row_names=has_row_names), strict=True)
    notes = [f"{table.name}: row {row} was taken as a title and skipped." for row, _ in titles]
    rows = numbered_repeats(names) if has_row_names else None
    return NamedMatrix(table.name, np.array(values), rows, header and numbered_repeats(header), row_numbers, notes)


def _is_numeric(cells: list[str]) -> bool:
    sample = cells[1:50]
    return sum(number(cell) is not None for cell in sample) > len(sample) / 2


def _is_numeric_header(rows: list[Line], width: int) -> bool:
    """Whether the numeric `rows[0]` is a header: its first cell is empty, or it lists column numbers or IDs."""
    cells = rows[0][1]
    if len(rows) < 2:
        return False
    if not cells[0]:
        return len(set(cells)) == width
    is_column_range = is_serial(cells) or (len(cells) > 3 and is_serial(cells[1:]) and number(cells[0]) is None)
    return len(cells) > 2 and (is_column_range or _is_identifier_sequence(cells[1:], rows[1:]))


def _is_identifier_sequence(cells: list[str], rows: list[Line]) -> bool:
    """Whether `cells` are IDs such as OMIM's: distinct integers, while no value in `rows` exceeds 1 in magnitude."""
    if not (len(set(cells)) == len(cells) > 2 and all(cell.removesuffix(".0").isdecimal() for cell in cells)):
        return False
    body = (values for _, values in rows if not is_total(plain_name(values[0])))
    return all(abs(number(cell) or 0) <= 1 for values in body for cell in values[1:50])


def _parse_rows(
    table: Sheet, body: Iterator[Line], width: int, *, has_row_names: bool
) -> Iterator[tuple[int, str, Matrix]]:
    for row_number, cells in body:
        if len(cells) != width:
            raise table.make_error(row_number, f"found {len(cells)} cells, expected {width} as in the other rows.")
        if has_row_names and not cells[0]:
            raise table.make_error(row_number, "cell 1 is empty, expected a row name.")
        try:
            values = np.array(cells[has_row_names:], dtype=float)
        except ValueError:
            values = np.array([number(cell) for cell in cells[has_row_names:]], dtype=float)
        if not np.isfinite(values).all():
            column = int(np.isfinite(values).argmin()) + has_row_names
            actual = repr(cells[column][:40]) if cells[column] else "empty"
            raise table.make_error(row_number, f"cell {column + 1} is {actual}, expected a finite number.")
        yield row_number, cells[0], values
