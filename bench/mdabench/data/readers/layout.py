"""Infer the header and column roles of a pair list. Raise `UnclearTable` if they are ambiguous."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from mdabench.data.readers.cells import Line, Sheet, number
from mdabench.data.readers.names import MISSING, is_comment, plain_name
from mdabench.support.errors import MdabenchError, unknown_name

_KINDS = {
    **dict.fromkeys(("mirna", "mir", "microrna", "mirid"), "miRNA"),
    **dict.fromkeys(("disease", "cancer", "dis", "phenotype", "disorder"), "disease"),
    **{kind.casefold(): kind for kind in ("lncRNA", "circRNA", "piRNA", "ncRNA", "RNA")},
    **{kind: kind for kind in ("drug", "compound", "microbe", "metabolite", "gene", "protein", "target")},
    **{kind: kind for kind in ("source", "row", "column", "user", "item")},
    "head": "row",
    "subject": "row",
    "tail": "column",
    "object": "column",
}
_ROLES = {
    **dict.fromkeys(("label", "association", "associated", "interaction", "link", "linked", "y"), "label"),
    **dict.fromkeys(("year", "date"), "year"),
    **dict.fromkeys(("pmid", "pubmed", "pubmedid"), "pmid"),
    "mesh": "mesh",
    **dict.fromkeys(("relation", "predicate"), "relation"),
    **dict.fromkeys(("code", "category", "description", "causality", "doid", "id", "index"), "other"),
}
_STOP_WORDS = {"name", "id", "symbol", "index", "idx", "publication", "of"}
_POSITIVE_LABEL = re.compile(r"y|yes|pos|positive|associated|related|linked")
_NEGATIVE_LABEL = re.compile(
    r"n|no|none|neg|negative|-1(\.0)?|absent|unknown|un(related|associated|linked|labell?ed)|(no|non|not)[ _-].*"
)
_RELATION = re.compile(r"\S*(associat|regulat|relat|interact|link|target|treat|cause|marker)\S*( (with|to|in|of))?")
_MAX_TITLE_ROWS = 20


@dataclass(frozen=True)
class Hints:
    """User settings that override inference. A column is selected by its heading or its 1-based number."""

    layout: Literal["auto", "pairs", "matrix"] = "auto"
    header: bool | None = None
    rows: str | None = None
    columns: str | None = None
    label: str | None = None
    date: str | None = None
    split: str | None = None
    """The delimiter between multiple names in one cell, or `none`."""


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    first_row: int
    width: int
    roles: dict[str, int]
    """The column index of the roles `rows` and `columns`, and of `label`, `date` and `mesh` if present."""
    kinds: tuple[str | None, str | None]
    notes: list[str]
    serial_columns: set[int]
    """Indices of the columns that contain row numbers."""
    relation_columns: set[int]
    """Indices of the columns that contain the predicate of a triple."""


@lru_cache(maxsize=256)
def parse_label(cell: str, *, any_score: bool = False) -> bool | None:
    """Parse a binary label, or return None. With `any_score`, any positive number or non-negating word is True."""
    word, value = cell.casefold(), number(cell)
    if value == 0 or _NEGATIVE_LABEL.fullmatch(word) or (any_score and not word):
        return False
    if value == 1 or _POSITIVE_LABEL.fullmatch(word):
        return True
    return True if any_score and (value is None or value > 0) else None


def make_ambiguous_label_error(
    table: Sheet, header: list[str] | None, column: int, row_number: int | None = None
) -> MdabenchError:
    return table.make_error(
        row_number,
        f"column {_format_column(header, column)} may contain labels.",
        f"If 0, 'no' or a blank in it marks a non-link, add --set dataset.label={column + 1}; "
        "if every row is a link, add --set dataset.label=none.",
    )


def _format_column(header: list[str] | None, column: int) -> str:
    return repr(header[column]) if header and header[column] else str(column + 1)


def parse_date(cell: str) -> int | None:
    """Parse a year, a PMID or the year of a full date. Return None otherwise."""
    if match := re.fullmatch(r"(\d{4})[-/.]\d\d?[-/.]\d\d?([T ].*)?|\d\d?[-/.]\d\d?[-/.](\d{4})", cell):
        return int(match[1] or match[3])
    value = number(re.sub(r"\D", "", cell) if re.fullmatch(r"\d{1,3}([,.'\s]\d{3})+", cell) else cell)
    # Reject rounded scientific notation such as 1.8E+07, which no longer orders PMIDs.
    return (
        int(value)
        if value and 0 < value < 2**31 and value.is_integer() and not re.search(r"\.\d{1,5}E", cell)
        else None
    )


def classify_heading(heading: str) -> str | None:
    """Return the entity kind or column role that `heading` denotes, or None."""
    words = [word.removesuffix("s") if word != "dis" else word for word in re.findall(r"[^\W_]+", plain_name(heading))]
    words = [word for word in words if word not in _STOP_WORDS] or words[:1]
    key = re.sub(r"(?<=....)(name|id)$", "", "".join(words))
    return _KINDS.get(key) or _ROLES.get(key) or _ROLES.get("".join(words))


def find_layout(table: Sheet, hints: Hints, *, numbers_are_pairs: bool = False) -> Layout:
    """With `numbers_are_pairs`, a numeric first row is never ambiguous. Use it in callers that accept no hints."""
    head = table.head()
    start, has_header = _find_table_start(table, head, hints, numbers_are_pairs or table.numbers is not None)
    notes = [f"{table.name}: row {row_number} was taken as a title and skipped." for row_number, _ in head[:start]]
    header, body = (head[start][1], head[start + 1 :]) if has_header else (None, head[start:])
    if header and hints.header is None and sum(map(bool, map(classify_heading, header))) < 2:
        notes.append(f"{table.name}: row {head[start][0]} was taken as the header.")
    body = [(row_number, cells) for row_number, cells in body if not is_comment(plain_name(cells[0]))]
    if not body:
        raise table.make_error(None, "found a header and no data rows, expected at least one link.")
    width = min(Counter(len(cells) for _, cells in body).items(), key=lambda item: (-item[1], item[0]))[0]
    if header is not None:
        if width == len(header) + 1 and all(cells[0].isdigit() for _, cells in body):
            header = ["", *header]  # R writes no heading for its row numbers
        if header[0] == "#" and len(header) == width + 1:
            header = header[1:]  # `numpy.savetxt` prefixes the header with "#"
        width = len(header)
    column_cells = [[cells[column] if column < len(cells) else "" for _, cells in body] for column in range(width)]
    heading_types = [classify_heading(heading) for heading in header or [""] * width]

    hinted_columns = {
        role: selector for role in ("rows", "columns", "label", "date") if (selector := getattr(hints, role))
    }
    roles = {
        role: _resolve_column_index(table, selector, header, width)
        for role, selector in hinted_columns.items()
        if selector != "none"
    }
    for role, heading_type in (("label", "label"), ("date", "year"), ("date", "pmid"), ("mesh", "mesh")):
        if role not in hinted_columns and heading_type in heading_types:
            roles.setdefault(role, heading_types.index(heading_type))
    relation_columns = {
        column for column in range(1, width - 1) if header is None and _is_relation_column(column_cells[column])
    }
    column_types = ["relation" if index in relation_columns else kind for index, kind in enumerate(heading_types)]
    _assign_entities(table, roles, header, column_types, column_cells)

    serial_columns = {
        column
        for column in range(min(roles["rows"], roles["columns"]))
        if _is_serial_column(column_cells[column], header, column)
    }
    for column in sorted(set(range(width)) - set(roles.values())):
        column_name = _format_column(header, column)
        inferred_role = (
            None
            if heading_types[column] or column in serial_columns
            else _infer_role(column_cells[column], before_entities=column < roles["rows"])
        )
        if inferred_role in ("label", "date") and header is None and inferred_role not in {*hinted_columns, *roles}:
            roles[inferred_role] = column
            notes.append(f"{table.name}: column {column_name} was taken as the {inferred_role}.")
        elif (
            "label" not in hinted_columns
            and "label" not in roles
            and (inferred_role == "label" or (inferred_role == "number" and not header))
        ):
            raise make_ambiguous_label_error(table, header, column)
        else:
            notes.append(f"{table.name}: column {column_name} is not used.")
    kinds = [
        heading_types[roles[side]] if heading_types[roles[side]] in _KINDS.values() else None
        for side in ("rows", "columns")
    ]
    first_row = head[start + has_header][0]
    return Layout(header, first_row, width, roles, (kinds[0], kinds[1]), notes, serial_columns, relation_columns)


def _is_relation_column(cells: list[str]) -> bool:
    return sum(bool(_RELATION.fullmatch(cell.casefold())) for cell in cells) > len(cells) / 2


def _is_serial_column(cells: list[str], header: list[str] | None, column: int) -> bool:
    """Whether `cells` are row numbers: distinct integers, or any integers under a blank heading, as pandas writes."""
    numbers = [cell for cell in cells if cell]
    has_blank_heading = header is not None and not header[column]
    return all(map(str.isdecimal, numbers)) and (has_blank_heading or len(set(numbers)) == len(numbers) > 2)


def _find_table_start(table: Sheet, head: list[Line], hints: Hints, numbers_are_pairs: bool) -> tuple[int, bool]:
    """Return the index in `head` of the table's first row, and whether that row is a header."""
    modal_width = Counter(len(cells) for _, cells in head).most_common(1)[0][0]
    if hints.header is not False:
        for index, (_, cells) in enumerate(head[:_MAX_TITLE_ROWS]):
            recognized_count = sum(classify_heading(cell) is not None for cell in cells)
            if (
                recognized_count >= 2
                and modal_width - 1 <= len(cells)
                and (recognized_count >= len(cells) / 2 or len(cells) == modal_width)
            ):
                return index, True
    start = next((index for index, (_, cells) in enumerate(head) if not _is_title(cells)), None)
    if start is None or modal_width == 1:
        raise table.make_error(
            None, "found one column, expected at least two, separated by commas, semicolons, tabs or spaces."
        )
    first_cells = head[start][1]
    if (
        len(first_cells) > modal_width
        and all(map(str.isdecimal, first_cells))
        and int(first_cells[-1]) == table.height - start - 1
    ):
        return start + 1, False  # the numbers of rows, columns and links, as in a Matrix Market file
    if hints.header is not None:
        return start, hints.header

    (row_number, first_cells), later_rows = head[start], [cells for _, cells in head[start + 1 :]]
    may_be_header = later_rows and all(map(str.isdecimal, first_cells)) and not numbers_are_pairs
    if may_be_header and _is_numeric_header(table, row_number, first_cells, later_rows):
        return start, True
    column_cells = [
        [cells[column] for cells in later_rows if column < len(cells)] for column in range(len(first_cells))
    ]
    for cell, column in zip(first_cells, column_cells, strict=True):
        is_above_numbers = (
            number(cell) is None and cell.casefold() not in MISSING - {""} and _compute_numeric_fraction(column) == 1
        )
        is_heading = classify_heading(cell) and not (_is_relation_column([cell]) and _is_relation_column(column))
        if is_above_numbers or is_heading or re.fullmatch(r"(var|col|column|node)\W?1", cell.casefold()):
            return start, True
    if [cell.casefold() for cell in first_cells[:2]] == ["v1", "v2"]:
        return start, True
    # The first row is data if one of its names recurs in a later row, ignoring numeric suffixes.
    patterns = set(map(_mask_number_suffix, first_cells))
    if not later_rows or any(
        patterns.intersection(map(_mask_number_suffix, cells))
        for other_row_number, cells in table.rows()
        if other_row_number > row_number
    ):
        return start, False
    raise table.make_error(
        row_number, f"is {', '.join(first_cells)!r} a header or a link?", "Add --set dataset.header=true or false."
    )


def _is_numeric_header(table: Sheet, row_number: int, first_cells: list[str], later_rows: list[list[str]]) -> bool:
    """Detect pandas' default header `0,1,...`. Raise if the row is ambiguous or may contain node and link counts."""
    numbers, is_column_range = [*map(int, first_cells)], first_cells == [*map(str, range(len(first_cells)))]
    if is_column_range and (len(first_cells) > 2 or _compute_numeric_fraction(later_rows[0]) < 1):
        return True
    link_count, maxima = 0, [0.0, 0.0]
    for other_row_number, cells in table.rows():
        if other_row_number > row_number:
            link_count += 1
            maxima = [max(maximum, number(cell) or 0) for maximum, cell in zip(maxima, [*cells, ""], strict=False)]
    shape_matches = [numbers[:2] == [maximum + base for maximum in maxima] for base in (0, 1)]
    is_node_count = numbers[0] - max(maxima) in (0, 1) or numbers[0] - sum(maxima) in (0, 2)
    if (
        is_column_range
        or any(shape_matches)
        or (numbers[-1] == link_count > 1 and (is_node_count or len(first_cells) > 2))
    ):
        kind = "a header" if is_column_range else "a line of counts"
        advice = "Add --set dataset.header=true to skip it, or false if it is a link."
        raise table.make_error(row_number, f"is {', '.join(first_cells)!r} {kind} or a link?", advice)
    return False


def _is_title(cells: list[str]) -> bool:
    return len(cells) == 1 or is_comment(plain_name(cells[0]))


def _mask_number_suffix(name: str) -> str:
    return re.sub(r"\d.*", "0", plain_name(name))


def _assign_entities(
    table: Sheet,
    roles: dict[str, int],
    header: list[str] | None,
    heading_types: list[str | None],
    column_cells: list[list[str]],
) -> None:
    unassigned = [
        c for c in range(len(column_cells)) if c not in roles.values() and heading_types[c] not in _ROLES.values()
    ]
    missing_sides = [side for side in ("rows", "columns") if side not in roles]
    text_columns = [column for column in unassigned if _compute_numeric_fraction(column_cells[column]) < 0.5]
    if header is None:
        candidates = [text_columns[: len(missing_sides)], unassigned[: len(missing_sides)]]
    else:
        typed_columns = [column for column in unassigned if heading_types[column]]
        primary_columns = [column for column in typed_columns if heading_types[column] in ("miRNA", "disease")]
        candidates = [
            primary_columns,
            [c for c in primary_columns if c in text_columns],
            typed_columns,
            [c for c in unassigned if header[c]],
            text_columns,
        ]
    # Two columns of the same entity kind are a name and its ID, not a link's endpoints.
    selected = next(
        (c for c in candidates if len(c) == len(missing_sides) == len({heading_types[i] or i for i in c})), None
    )
    if selected is None and missing_sides:
        raise table.make_error(
            None,
            f"cannot infer which two of its columns ({', '.join(header or [str(len(column_cells))])}) are linked.",
            "Add --set dataset.rows=COLUMN --set dataset.columns=COLUMN.",
        )
    roles.update(
        zip(missing_sides, sorted(selected or (), key=lambda column: heading_types[column] == "disease"), strict=True)
    )
    if roles["rows"] == roles["columns"]:
        raise table.make_error(
            None, f"dataset.rows and dataset.columns both select column {roles['rows'] + 1}, and must differ."
        )


def _infer_role(cells: list[str], *, before_entities: bool) -> str | None:
    if before_entities and len(set(cells)) == len(cells):
        return None  # a serial number
    if sum(parse_label(cell) is not None for cell in cells) > 0.8 * len(cells):
        return "label"
    dates = [parse_date(cell) or 0 for cell in cells]
    if sum(1900 <= date <= 2200 or date > 1_000_000 for date in dates) > 0.8 * len(cells):
        return "date"
    return "number" if _compute_numeric_fraction(cells) > 0.5 else None


def _compute_numeric_fraction(cells: list[str]) -> float:
    return sum(number(cell) is not None for cell in cells) / max(1, len(cells))


def _resolve_column_index(table: Sheet, selector: str, header: list[str] | None, width: int) -> int:
    names = [plain_name(heading) for heading in header or ()]
    if plain_name(selector) in names:
        return names.index(plain_name(selector))
    if selector.isdecimal() and 1 <= int(selector) <= width:
        return int(selector) - 1
    raise unknown_name(f"column of {table.name}:", selector, header or map(str, range(1, width + 1)))
