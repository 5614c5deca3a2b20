"""Convert a matrix with a mark such as `x` for each link, and blank cells elsewhere, to 1 and 0."""

from collections.abc import Iterator
from dataclasses import replace

from mdabench.data.readers.cells import Line, Sheet, number
from mdabench.data.readers.names import is_total, plain_name

_MARKS = {
    "x",
    "1",
    "1.0",
    "1,0",
    "+",
    "y",
    "yes",
    "true",
    "\N{MULTIPLICATION SIGN}",
    "\N{CHECK MARK}",
    "\N{SQUARE ROOT}",
}


def convert_marks_to_numbers(table: Sheet) -> Sheet | None:
    """Return `table` with 1 for marks and 0 for blanks, or None if it is not a matrix of marks.

    Row and column names are required, because trailing blank cells are stripped. A matrix that contains zeros
    does not qualify, because its blanks may be missing values.
    """
    head = table.head()
    start = next((index for index, (_, cells) in enumerate(head) if len(cells) > 2), None)
    if table.numbers is not None or start is None:
        return None
    header_row, header = head[start]
    body = [cells for _, cells in head[start + 1 :] if not is_total(plain_name(cells[0]))]
    end = -1 if is_total(plain_name(header[-1])) else None
    marks = {cell.casefold() for cells in body for cell in cells[1:end]}
    has_gaps = "" in marks or any(len(cells) < len(header) for cells in body) or not marks <= {"1", "1.0", "1,0"}
    has_header = not _MARKS.issuperset(cell.casefold() for cell in header[1:] if cell) and all(header[1:])
    if not (has_header and has_gaps and marks - {""} and marks <= {"", *_MARKS} and all(cells[0] for cells in body)):
        return None
    if len(header) == 3 and number(body[0][0]) is not None:
        return None  # a list of indices with labels
    width = max(len(header), *map(len, body))
    # One-cell rows after the last link may be footnotes.
    last_link_row = max(row_number for row_number, cells in table.rows() if len(cells) > 1)

    def iter_rows() -> Iterator[Line]:
        for row_number, cells in table.rows():
            if row_number <= header_row:
                yield row_number, [""] * (width - len(cells) if row_number == header_row else 0) + cells
            elif row_number <= last_link_row:
                numbers = ("1" if cell.casefold() in _MARKS else cell or "0" for cell in cells[1:])
                yield row_number, [cells[0], *numbers, *["0"] * (width - len(cells))]

    return replace(table, rows=iter_rows)
