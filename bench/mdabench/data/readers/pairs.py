"""Parse the rows of a pair list into pairs of names, with a note for each skipped row."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import product

from mdabench.data.dataset import check_size
from mdabench.data.readers.cells import Line, Sheet, number
from mdabench.data.readers.layout import Hints, Layout, parse_date, parse_label
from mdabench.data.readers.names import is_comment, is_date, is_missing, is_total, plain_name
from mdabench.data.readers.unused import UnusedColumns

Pair = tuple[str, str]
_SIZE_CHECK_INTERVAL = 10_000
_MAX_UNNAMED_ROWS, _MAX_UNNAMED_FRACTION = 3, 0.05
_MAX_LISTED_ROWS = 5
_MIRNA_NAME = re.compile(r"(?:mir|let)-?\d")


@dataclass
class PairList:
    labels: dict[Pair, bool] = field(default_factory=dict)
    earliest_dates: dict[Pair, int] = field(default_factory=dict)
    mesh: dict[str, str] = field(default_factory=dict)
    names: tuple[dict[str, int], dict[str, int]] = field(default_factory=lambda: ({}, {}))
    """For each side, maps a name to the row number of its first occurrence."""
    pair_count: int = 0
    notes: list[str] = field(default_factory=list)


def read_pairs(table: Sheet, layout: Layout, hints: Hints) -> PairList:
    pair_list, roles = PairList(notes=list(layout.notes)), layout.roles
    unused = UnusedColumns(table, layout, hints)
    cell_by_magnitude: dict[int, str] = {}
    for row_number, cells, pair in _iter_named_rows(table, layout, pair_list.notes):
        unused.add(row_number, cells)
        is_link = parse_label(cells[roles["label"]], any_score=hints.label is not None) if "label" in roles else True
        if is_link is None:
            advice = f"If every number above 0 is a link, add --set dataset.label={roles['label'] + 1}."
            raise table.make_error(row_number, f"the label is {cells[roles['label']]!r}, expected 0 or 1.", advice)
        parsed_date = (
            _parse_date_cell(table, row_number, cells[roles["date"]], cell_by_magnitude)
            if is_link and "date" in roles
            else None
        )
        for expanded_pair in _expand_pair(pair, hints.split):
            if pair_list.labels.setdefault(expanded_pair, is_link) != is_link:
                raise table.make_error(
                    row_number,
                    f"the pair {expanded_pair} has label {is_link:d}, but an earlier row has label {not is_link:d}.",
                )
            if parsed_date:
                pair_list.earliest_dates[expanded_pair] = min(
                    parsed_date, pair_list.earliest_dates.get(expanded_pair, parsed_date)
                )
            if "mesh" in roles and expanded_pair == pair and not is_missing(plain_name(cells[roles["mesh"]])):
                pair_list.mesh[expanded_pair[1]] = cells[roles["mesh"]]
            pair_list.names[0].setdefault(expanded_pair[0], row_number)
            pair_list.names[1].setdefault(expanded_pair[1], row_number)
            pair_list.pair_count += 1
            if pair_list.pair_count % _SIZE_CHECK_INTERVAL == 0:
                check_size(len(pair_list.names[0]), len(pair_list.names[1]), f"By row {row_number}, {table.name}")
    unused.reject_label_candidates()
    for names in pair_list.names:
        _check_names(table, names, hints)
    return pair_list


def _iter_named_rows(table: Sheet, layout: Layout, notes: list[str]) -> Iterator[tuple[int, list[str], Pair]]:
    entity_columns, normalize = (layout.roles["rows"], layout.roles["columns"]), cache(plain_name)
    header = tuple(normalize(layout.header[column]) for column in entity_columns) if layout.header else None
    skipped: defaultdict[str, list[int]] = defaultdict(list)
    first_unnamed: list[Line] = []

    @cache
    def classify_name(name: str) -> str | None:
        return "blank" if is_missing(name) else "a total" if is_total(name) else None

    for row_number, cells in table.rows():
        if row_number < layout.first_row:
            continue
        if cells[0][:1] in "#%/" and is_comment(normalize(cells[0])):
            skipped["a comment"].append(row_number)
            continue
        if len(cells) > layout.width:
            problem = f"found {len(cells)} cells, expected {layout.width}."
            raise table.make_error(row_number, f"{problem} Quote any cell that contains the delimiter.")
        cells = cells + [""] * (layout.width - len(cells))
        pair = normalize(cells[entity_columns[0]]), normalize(cells[entity_columns[1]])
        name_types = classify_name(pair[0]), classify_name(pair[1])
        if pair == header:
            skipped["the header again"].append(row_number)
        elif "a total" in name_types:
            skipped["a total"].append(row_number)
        elif "blank" in name_types:
            skipped["lacking a name"].append(row_number)
            first_unnamed = first_unnamed or [(row_number, [cells[entity_columns[name_types.index("blank")]]])]
        else:
            yield row_number, cells, pair
    unnamed_count = len(skipped.get("lacking a name", ()))
    # Many blank names suggest merged spreadsheet cells, so skipping those rows would lose links.
    if (
        unnamed_count > max(_MAX_UNNAMED_ROWS, _MAX_UNNAMED_FRACTION * table.height)
        or 2 * unnamed_count >= table.height
    ):
        ((row_number, (cell,)),) = first_unnamed
        problem = f"a name is {repr(cell) if cell else 'empty'}, and {unnamed_count:,} rows lack one."
        raise table.make_error(row_number, f"{problem} Fill them in, or remove those rows.")
    for reason, row_numbers in skipped.items():
        formatted_rows = ", ".join(map(str, row_numbers[:_MAX_LISTED_ROWS])) + (
            f", ... ({len(row_numbers):,})" if len(row_numbers) > _MAX_LISTED_ROWS else ""
        )
        notes.append(f"{table.name}: skipped as {reason}: row {formatted_rows}.")


def _expand_pair(pair: Pair, split: str | None) -> list[Pair]:
    if split in (None, "none") or not (split in pair[0] or split in pair[1]):
        return [pair]
    rows, columns = ([name for name in map(plain_name, cell.split(split)) if not is_missing(name)] for cell in pair)
    return list(product(rows, columns))


def _parse_date_cell(table: Sheet, row_number: int, cell: str, cell_by_magnitude: dict[int, str]) -> int:
    """Parse `cell`. `cell_by_magnitude` records the first cell of each type: serial number, year or PMID."""
    advice = "Correct it, or add --set dataset.date=none."
    if (parsed_date := parse_date(cell)) is None:
        raise table.make_error(row_number, f"the date is {cell!r}, expected a year or PMID.", advice)
    cell_by_magnitude.setdefault((parsed_date >= 1000) + (parsed_date >= 10_000), cell)
    if len(cell_by_magnitude) > 1:
        problem = f"the date is {cell}, but an earlier row has {next(iter(cell_by_magnitude.values()))}."
        raise table.make_error(row_number, f"{problem} Years and PMIDs cannot be mixed.", advice)
    return parsed_date


def _check_names(table: Sheet, names: dict[str, int], hints: Hints) -> None:
    non_numeric_names = [name for name in names if number(name) is None]
    if 0 < len(non_numeric_names) < len(names) / 3:
        raise table.make_error(
            names[non_numeric_names[0]], f"found {non_numeric_names[0]!r}, expected a number as in most of its column."
        )
    for name in non_numeric_names:
        if is_date(name):
            raise table.make_error(
                names[name],
                f"{name!r} is a date, expected a name. A spreadsheet may have converted it: restore the name.",
            )
        if hints.split != "none" and (delimiter := _detect_list_delimiter(name, names)):
            advice = f"If so, add --set dataset.split='{delimiter}'; if it is one name, add --set dataset.split=none."
            raise table.make_error(names[name], f"{name!r} looks like a list of names.", advice)


def _detect_list_delimiter(name: str, known_names: dict[str, int]) -> str | None:
    """Return the list delimiter in `name`, if any. A comma counts only between miRNAs or between `known_names`."""
    for delimiter in ";|\N{IDEOGRAPHIC COMMA}":
        if delimiter in name:
            return delimiter
    for delimiter in (",", " and ", "&", " "):
        parts = [part.strip() for part in name.split(delimiter)]
        if len(parts) > 1 and (
            all(map(_MIRNA_NAME.search, parts)) or (delimiter == "," and set(parts) <= known_names.keys())
        ):
            return delimiter
    return None
