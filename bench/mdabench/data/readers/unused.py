"""Detect an unused column of a pair list that may contain labels."""

import re
from collections import Counter

from mdabench.data.readers.cells import Sheet, number
from mdabench.data.readers.layout import Hints, Layout, classify_heading, make_ambiguous_label_error, parse_label

_MAX_LABEL_VALUES, _MAX_TRACKED_VALUES = 8, 1000
_IDENTIFIER = re.compile(r"(^|[\W_])(id|idx|index)$|(?<=[a-z])I[Dd]$|^Unnamed: \d+$", re.IGNORECASE)
_CHECK_MARKS = {"x", "+", "\N{CHECK MARK}", "\N{SQUARE ROOT}"}


class UnusedColumns:
    """Counts the values of unused columns over all rows, because negatives are often appended after the positives."""

    def __init__(self, table: Sheet, layout: Layout, hints: Hints) -> None:
        self._table, self._layout = table, layout
        is_label_known = hints.label is not None or "label" in layout.roles
        columns = () if is_label_known else sorted(set(range(layout.width)) - set(layout.roles.values()))
        self._value_counts: dict[int, Counter[str]] = {
            column: Counter() for column in columns if self._is_label_candidate(column)
        }
        self._first_negative: dict[int, tuple[int, str]] = {}

    def _is_label_candidate(self, column: int) -> bool:
        header, first_entity_column = (
            self._layout.header,
            min(self._layout.roles["rows"], self._layout.roles["columns"]),
        )
        if header is None or not header[column]:
            return column > first_entity_column or column not in self._layout.serial_columns
        # HMDD's yes/no `causality` column is an attribute of a link, not a label.
        return (
            not _IDENTIFIER.search(header[column])
            and header[column].casefold() != "causality"
            and column not in self._layout.serial_columns
        )

    def add(self, row_number: int, cells: list[str]) -> None:
        for column, value_counts in self._value_counts.items():
            cell = cells[column].casefold()
            if (
                column not in self._first_negative
                and cell not in value_counts
                and parse_label(cell, any_score=True) is False
            ):
                self._first_negative[column] = row_number, cells[column]
            if cell in value_counts or len(value_counts) < _MAX_TRACKED_VALUES:
                value_counts[cell] += 1

    def reject_label_candidates(self) -> None:
        header = self._layout.header
        for column, value_counts in self._value_counts.items():
            distinct_values = set(value_counts) - {""}
            is_numeric = sum(number(cell) is not None for cell in distinct_values) > 0.8 * len(distinct_values)
            is_relation = (
                classify_heading(header[column]) == "relation" if header else column in self._layout.relation_columns
            )
            has_check_marks = (
                "" in value_counts
                and len(distinct_values) == 1
                and all(value in _CHECK_MARKS or parse_label(value) for value in distinct_values)
            )
            row_number, cell = self._first_negative.get(column, (None, ""))
            has_negatives = cell and (len(distinct_values) <= _MAX_LABEL_VALUES or (is_numeric and number(cell) == 0))
            if has_negatives or has_check_marks or (is_relation and len(distinct_values) > 1):
                raise make_ambiguous_label_error(self._table, header, column, row_number)
