"""Read a file of links: a pair list or a binary matrix."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import cast

import numpy as np

from mdabench.data.dataset import check_size
from mdabench.data.readers.cells import MAX_NUMERIC_LIST_WIDTH, Sheet, number
from mdabench.data.readers.files import read_table
from mdabench.data.readers.layout import Hints, find_layout
from mdabench.data.readers.marks import convert_marks_to_numbers
from mdabench.data.readers.matrices import NamedMatrix, is_serial, matrix_in
from mdabench.data.readers.names import is_comment, is_date, is_missing, is_total
from mdabench.data.readers.pairs import PairList, read_pairs
from mdabench.support.arrays import Indices, Mask


@dataclass(frozen=True, eq=False)
class Nodes:
    """One side of a `LinkFile`: its `names`, and its `kind` if a heading gives one."""

    names: list[str]
    kind: str | None = None
    ordered: bool = True
    """Whether the file fixes their order, so that a similarity without names can follow it."""
    mesh: dict[str, str] = field(default_factory=dict)
    """The MeSH name or ID that the file itself gives for a name."""


@dataclass(frozen=True, eq=False)
class LinkFile:
    """A file of links as `read_links` read it.

    Attributes
    ----------
    labels : boolean array of shape (m, n)
        The links.
    rows, columns : Nodes
        The two sides.
    dates : integer array of shape (m, n) or None
        Each link's earliest date.
    notes : list of str
        What was skipped or assumed.
    encoding : str
        The encoding with which a text file was decoded.
    """

    name: str
    labels: Mask
    rows: Nodes
    columns: Nodes
    dates: Indices | None
    notes: list[str]
    encoding: str = ""

    def transposed(self) -> "LinkFile":
        dates = None if self.dates is None else self.dates.T
        return replace(self, labels=self.labels.T, rows=self.columns, columns=self.rows, dates=dates)


def read_links(location: str | Path, *, encoding: str | None = None, **hints: object) -> LinkFile:
    """Read a pair list or a 0/1 matrix, as `--dataset FILE` does, but look up no name.

    Parameters
    ----------
    location : path
        A file, or one table of it as `book.xlsx:Sheet`.
    encoding : str, optional
        The encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
    **hints
        `layout`, `header`, `rows`, `columns`, `label`, `date` and `split`, for a file that is ambiguous.

    Returns
    -------
    LinkFile

    Examples
    --------
    >>> import mdabench
    >>> with open("links.csv", "w") as file:
    ...     print("drug,target", "aspirin,PTGS1", "aspirin,PTGS2", sep="\\n", file=file)
    >>> mdabench.read_links("links.csv").columns.names
    ['ptgs1', 'ptgs2']
    """
    table, parsed_hints = read_table(location, encoding), Hints(**hints)  # type: ignore[arg-type]
    may_be_matrix = parsed_hints.layout == "matrix" or replace(parsed_hints, split=None) == Hints()
    if may_be_matrix and (converted := convert_marks_to_numbers(table)):
        links = _read_link_matrix(converted)
        links.notes.append(
            f"{table.name}: a mark is a link and a blank is none. Rows below the last mark are not read."
        )
    elif parsed_hints.layout == "matrix" or (may_be_matrix and is_probable_matrix(table)):
        links = _read_link_matrix(table)
    else:
        links = _read_link_list(table, parsed_hints)
    if not links.labels.any():
        raise table.make_error(None, "found no links, expected at least one.")
    is_encoding_inferred = encoding is None and not table.encoding.startswith("utf") and table.encoding
    if is_encoding_inferred and (
        non_ascii_name := next((name for name in [*links.rows.names, *links.columns.names] if not name.isascii()), "")
    ):
        links.notes.append(
            f"{table.name} was read as {table.encoding}. If {non_ascii_name!r} is garbled, name the encoding, "
            "as in --set dataset.encoding=gbk."
        )
    return replace(links, encoding=table.encoding)


def is_probable_matrix(table: Sheet) -> bool:
    if table.numbers is not None and table.numbers.shape[1] > MAX_NUMERIC_LIST_WIDTH:
        return True
    head = table.head()
    rows = [cells[1:50] for _, cells in head[len(head) // 2 :]]
    values = [number(cell) for cells in rows for cell in cells]
    width = max(map(len, rows)) + 1
    if width > MAX_NUMERIC_LIST_WIDTH:
        return sum(value is not None for value in values) > 0.8 * len(values)
    return width > 2 and all(value in (0, 1) for value in values)


def _read_link_matrix(table: Sheet) -> LinkFile:
    matrix = _drop_totals_and_comments(matrix_in(table), table)
    matrix.refuse((matrix.values != 0) & (matrix.values != 1), "expected 0 or 1 in a matrix of links.")
    check_size(len(matrix.values), matrix.values.shape[1], table.name)
    axes = [
        Nodes(names if names and not is_serial(names) else [str(index + 1) for index in range(size)])
        for names, size in zip((matrix.rows, matrix.columns), matrix.values.shape, strict=True)
    ]
    return LinkFile(table.name, matrix.values == 1, axes[0], axes[1], None, matrix.notes)


def _drop_totals_and_comments(matrix: NamedMatrix, table: Sheet) -> NamedMatrix:
    """Drop totals and commented-out rows. Raise if a name is a spreadsheet error code or a date."""
    for name in [*(matrix.rows or ()), *(matrix.columns or ())]:
        if (is_missing(name) and name.startswith(("#", "err"))) or is_date(name):
            raise table.make_error(
                None, f"{name!r} is a date or a spreadsheet error code, expected a name. Restore the name."
            )
    row_mask = np.array(
        [not (is_total(name) or is_comment(name)) for name in matrix.rows or ["a"] * len(matrix.values)]
    )
    column_mask = np.array([not is_total(name) for name in matrix.columns or ["a"] * matrix.values.shape[1]])
    if row_mask.all() and column_mask.all():
        return matrix
    dropped = [*compress(matrix.rows or (), ~row_mask), *compress(matrix.columns or (), ~column_mask)]
    return NamedMatrix(
        matrix.file,
        matrix.values[np.ix_(row_mask, column_mask)],
        matrix.rows and list(compress(matrix.rows, row_mask)),
        matrix.columns and list(compress(matrix.columns, column_mask)),
        list(compress(matrix.line_numbers, row_mask)),
        [*matrix.notes, f"{table.name}: skipped as totals or comments: {', '.join(dropped)}."],
    )


def _read_link_list(table: Sheet, hints: Hints) -> LinkFile:
    layout = find_layout(table, hints)
    pair_list = read_pairs(table, layout, hints)
    (rows, row_indices), (columns, column_indices) = _build_axes(pair_list, table.name)
    check_size(len(rows.names), len(columns.names), table.name)
    links = [pair for pair, is_link in pair_list.labels.items() if is_link]
    link_indices = [row_indices[name] for name, _ in links], [column_indices[name] for _, name in links]
    labels = np.zeros((len(rows.names), len(columns.names)), dtype=bool)
    labels[link_indices] = True
    dates, notes = None, pair_list.notes
    if pair_list.earliest_dates:
        dates = np.zeros(labels.shape, dtype=np.int32)
        dates[link_indices] = [pair_list.earliest_dates[pair] for pair in links]
    if duplicate_count := pair_list.pair_count - len(pair_list.labels):
        notes.append(f"{table.name}: {duplicate_count:,} rows repeat a pair, which counts once.")
    if negative_count := len(pair_list.labels) - len(links):
        notes.append(f"{table.name}: {negative_count:,} pairs with label 0 count as unknown, like unlisted ones.")
    rows, columns = replace(rows, kind=layout.kinds[0]), replace(columns, kind=layout.kinds[1], mesh=pair_list.mesh)
    return LinkFile(table.name, labels, rows, columns, dates, notes)


def _build_axes(pair_list: PairList, file_name: str) -> list[tuple[Nodes, dict[str, int]]]:
    """Return each axis with its name-to-index mapping. Names are sorted, because file order may leak dates."""
    numbers = [[number(name) for name in names] for names in pair_list.names]
    base = 0 if any(0 in side for side in numbers) else 1
    starts, axes = [base, base], []
    if all(side and None not in side for side in numbers):
        (low, high), (other_low, other_high) = ((min(side), max(side)) for side in cast(list[list[float]], numbers))
        if other_low == high + 1 or low == other_high + 1:
            starts = [base, int(other_low)] if other_low > high else [int(low), base]
    for names, start in zip(pair_list.names, starts, strict=True):
        if indices := _parse_indices(names, start):
            axes.append((Nodes([str(index + 1) for index in range(max(indices.values()) + 1)]), indices))
        else:
            axes.append(
                (Nodes(sorted(names), ordered=False), {name: index for index, name in enumerate(sorted(names))})
            )
    if any(nodes.ordered for nodes, _ in axes):
        offset_note = f", and one side's go on from the other's at {max(starts)}" if max(starts) > base else ""
        pair_list.notes.append(f"{file_name}: its indices were taken to count from {base}{offset_note}.")
    return axes


def _parse_indices(names: Iterable[str], base: int) -> dict[str, int] | None:
    """Map integer `names` to 0-based indices. Return None for non-integers, or IDs that leave their range sparse."""
    values = {name: number(name) for name in names}
    indices = {name: int(value) - base for name, value in values.items() if value is not None and value.is_integer()}
    if (
        not indices
        or len(indices) < len(values)
        or min(indices.values()) < 0
        or max(indices.values()) >= 2 * len(indices) + 10
    ):
        return None
    return indices
