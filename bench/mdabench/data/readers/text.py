"""Decode a text file, detect its delimiter and parse it into a `Sheet`."""

import csv
import re
from collections import Counter

from mdabench.data.readers.cells import MAX_FILE_BYTES, SAMPLE_ROWS, Sheet, strip_rows
from mdabench.data.readers.delimited import iter_records
from mdabench.support.errors import MdabenchError

_DELIMITERS = ("\t", ";", ",", "|", " ", "::")
_SPACED_NUMBERS = re.compile(r"(\S*[^\s,] +)?(-?\d+(,\d+)? +)+-?\d+(,\d+)? *")


def read_text_sheet(content: bytes, file_name: str, encoding: str | None) -> Sheet:
    text, encoding = _decode(content, file_name, encoding)
    if "\0" in text:
        raise MdabenchError(
            f"{file_name} is not text: it contains a NUL character. Save it as CSV (UTF-8), xlsx, .mat or .npy."
        )
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    non_blank_lines = list(filter(str.strip, lines))
    delimiter = _detect_delimiter(non_blank_lines[:SAMPLE_ROWS])
    return Sheet(
        file_name,
        lambda: strip_rows(iter_records(lines, delimiter, file_name)),
        len(non_blank_lines),
        encoding=encoding,
    )


def _decode(content: bytes, file_name: str, encoding: str | None) -> tuple[str, str]:
    from bs4.dammit import UnicodeDammit

    if encoding is None:
        decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"])
        return decoded.unicode_markup or "", decoded.original_encoding or ""
    try:
        return content.decode(encoding), encoding
    except (LookupError, UnicodeError) as error:
        raise MdabenchError(f"{file_name} cannot be decoded with encoding={encoding!r}: {error}.") from None


def _detect_delimiter(lines: list[str]) -> str:
    """Return the delimiter that gives the most `lines` an equal cell count."""
    lines = [line[:2000] for line in lines] if len(lines[-1:] and lines[-1]) > 100_000 else lines
    if lines and _SPACED_NUMBERS.fullmatch(lines[-1].strip()):
        return " "  # any commas are decimal separators

    def score_delimiter(delimiter: str) -> float:
        if delimiter == "::":
            return 0.7 * sum("::" in line for line in lines)
        widths = [len(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))) for line in lines]
        width_counts = Counter(width for width in widths if width > 1)
        if delimiter == "\t":
            # Names contain spaces and commas, so tab wins if over 80% of the lines, or of the quoted records, have one.
            records = list(csv.reader(lines, delimiter=delimiter))
            if width_counts.total() > 0.8 * len(lines) or sum(len(cells) > 1 for cells in records) > 0.8 * len(records):
                return 2 * len(lines)
        is_in_names = delimiter == "," and all(line.count(",") == line.count(", ") for line in lines)
        return max(width_counts.values(), default=0) * (0.6 if delimiter == " " else 0.65 if is_in_names else 1)

    csv.field_size_limit(MAX_FILE_BYTES - 1)
    return max(_DELIMITERS, key=score_delimiter)
