"""Read an external fold file verbatim: every pair with its label, and indices without rebasing."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mdabench.data.readers.cells import number
from mdabench.data.readers.files import read_table
from mdabench.data.readers.layout import Hints, find_layout, parse_label
from mdabench.data.readers.links import is_probable_matrix
from mdabench.data.readers.matrices import is_serial, matrix_in
from mdabench.data.readers.names import MISSING, plain_name
from mdabench.support.arrays import Mask


@dataclass(frozen=True, eq=False)
class LabelledPairs:
    file: str
    rows: list[str]
    columns: list[str]
    is_link: Mask
    shape: tuple[int, ...] | None = None
    """The shape of an unnamed matrix, for which `rows` and `columns` are 0-based indices. Otherwise None."""

    @property
    def is_numbered(self) -> bool:
        return all(name.isdecimal() for name in {*self.rows, *self.columns})

    def oriented_like(self, other: "LabelledPairs") -> "LabelledPairs":
        """Swap `rows` and `columns` if `rows` shares more names with `other.columns` than with `other.rows`."""
        rows = set(self.rows)
        is_swapped = not self.is_numbered and len(rows & set(other.columns)) > len(rows & set(other.rows))
        return replace(self, rows=self.columns, columns=self.rows) if is_swapped else self


def read_labelled_pairs(location: str | Path) -> LabelledPairs:
    """Read a pair list with optional labels, or the non-zero cells of a matrix."""
    sheet = read_table(location)
    if is_probable_matrix(sheet):
        matrix = matrix_in(sheet)
        rows, columns = matrix.values.nonzero()
        if matrix.rows and matrix.columns and not is_serial(matrix.rows):
            names = [matrix.rows[i] for i in rows], [matrix.columns[j] for j in columns]
            return LabelledPairs(sheet.name, *names, np.ones(len(rows), dtype=bool))
        is_link = np.ones(len(rows), dtype=bool)
        return LabelledPairs(sheet.name, [*map(str, rows)], [*map(str, columns)], is_link, matrix.values.shape)

    layout, entries = find_layout(sheet, Hints(), numbers_are_pairs=True), []
    for row_number, cells in sheet.rows():
        if row_number >= layout.first_row:
            cell_by_role = {role: cells[column] if column < len(cells) else "" for role, column in layout.roles.items()}
            pair = _normalize_identifier(cell_by_role["rows"]), _normalize_identifier(cell_by_role["columns"])
            label = parse_label(cell_by_role.get("label", "1"))
            if label is None or MISSING.intersection(pair) or len(cells) > layout.width:
                raise sheet.make_error(
                    row_number, f"got {cells[:10]}, expected two names or indices and an optional label of 0 or 1."
                )
            entries.append((*pair, label))
    row_names, column_names, labels = zip(*entries, strict=True)
    return LabelledPairs(sheet.name, list(row_names), list(column_names), np.array(labels))


def _normalize_identifier(cell: str) -> str:
    """Normalize a name, or an index written as a float such as 12.0 or 1.2e+01."""
    value = number(cell)
    return str(int(value)) if value is not None and value.is_integer() else plain_name(cell)
