"""Parse delimited lines into records with `csv`, so that a stray quote never merges rows silently."""

import csv
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from mdabench.data.readers.cells import SAMPLE_ROWS
from mdabench.support.errors import MdabenchError


def iter_records(lines: list[str], delimiter: str, file_name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the 1-based number of each record's first line, and its cells. `lines` have no terminators or NULs."""
    if delimiter == "::":  # `csv` accepts only one-character delimiters
        return _iter_tsv_records([line.replace("::", "\0") for line in lines], "\0", file_name)
    return (_iter_tsv_records if delimiter == "\t" else _iter_csv_records)(lines, delimiter, file_name)


def _iter_csv_records(lines: list[str], delimiter: str, file_name: str) -> Iterator[tuple[int, list[str]]]:
    """Parse a format in which a quote at the start of a cell always opens a quoted cell."""
    reader = csv.reader((line.strip() + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    start = 0
    for cells in reader:
        if reader.line_num > start + 1 and _parse_strictly(lines, start, delimiter)[0] is None:
            raise _make_unclosed_quote_error(file_name, start + 1)
        yield start + 1, cells
        start = reader.line_num


def _iter_tsv_records(lines: list[str], delimiter: str, file_name: str) -> Iterator[tuple[int, list[str]]]:
    """Parse a format in which a quote may be literal: spreadsheets quote TSV cells, but database dumps do not."""
    sample = [line for line in lines[:SAMPLE_ROWS] if delimiter in line]
    counts = Counter(line.count(delimiter) for line in [line for line in sample if '"' not in line] or sample)
    delimiters_per_row = max(counts, key=counts.__getitem__, default=0)
    start = 0
    while True:
        # One reader handles consecutive single-line records. It is recreated after each record that needs inspection.
        remaining_lines = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(remaining_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            for record_count, cells in enumerate(reader, 1):
                if reader.line_num > record_count or (len(cells) != delimiters_per_row + 1 and '"' in lines[start]):
                    break
                start += 1
                yield start, cells
            else:
                return
        if record := _parse_quoted_record(lines, start, delimiter, delimiters_per_row, file_name):
            cells, end = record
        else:
            literal_cells = next(csv.reader([lines[start]], delimiter=delimiter, quoting=csv.QUOTE_NONE))
            cells, end = [_strip_quotes(cell.strip()) for cell in literal_cells], start + 1
        yield start + 1, cells
        start = end


def _parse_quoted_record(
    lines: list[str], start: int, delimiter: str, delimiters_per_row: int, file_name: str
) -> tuple[list[str], int] | None:
    """Return the cells and end index of the record at `lines[start]`, or None if that line has a literal quote."""
    cells, end = _parse_strictly(lines, start, delimiter)
    if cells is None:
        # Two incomplete lines with an unbalanced quote are one malformed record, not two rows.
        counts = [line.count(delimiter) for line in lines[start : start + 2] if line]
        is_fragment = len(counts) == 2 and 0 < counts[0] < delimiters_per_row and sum(counts) <= delimiters_per_row
        if is_fragment and lines[start].count('"') % 2:
            raise _make_unclosed_quote_error(file_name, start + 1)
        return None
    if delimiter not in "".join(cells):
        return cells, end
    # Two stray quotes can pair up as valid quoting, but then each line is a complete row.
    if all(line.count(delimiter) == delimiters_per_row for line in lines[start:end] if line.strip()):
        return None
    if any(delimiter in cell and "\n" in cell for cell in cells):
        raise MdabenchError(
            f"{file_name}, row {start + 1}: the quoted text up to row {end} contains delimiters and line breaks, so it "
            "may be one cell or several rows. Remove the line breaks if it is one cell, and the quotes otherwise."
        )
    return [cell.replace("\0", "::") for cell in cells], end


def _parse_strictly(lines: list[str], start: int, delimiter: str) -> tuple[list[str] | None, int]:
    """Return the cells of the record at `lines[start]`, or None if its quoting is invalid, and its end index."""
    remaining_lines = (lines[index] + "\n" for index in range(start, len(lines)))
    reader = csv.reader(remaining_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        cells = None
    return cells, start + reader.line_num


def _strip_quotes(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _make_unclosed_quote_error(file_name: str, row_number: int) -> MdabenchError:
    return MdabenchError(
        f"{file_name}, row {row_number}: a quotation mark opens a cell, but none closes it directly before a delimiter "
        'or line end. Close or remove it, and write a quote inside a quoted cell as "".'
    )
