"""The CSV and xlsx writers. Spreadsheet applications must not convert text to a formula, a number or a date."""

import csv
import io
import re
from collections.abc import Mapping

from mdabench.presentation.table import Cell, Table
from mdabench.support.errors import MdabenchError
from mdabench.support.text import printable

_MAX_SHEET_ROWS = 1_048_575
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|"
    "sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?"
)
_AUTO_CONVERTED_TEXT = re.compile(
    rf"\s*[=+\-@].*|true|false|(?=.*\d)[\d\W]*(({_MONTH}|e|t|[ap]m)[\d\W]*)?", re.IGNORECASE
)


def escape_csv(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet application would convert it."""
    return ("'" if _AUTO_CONVERTED_TEXT.fullmatch(text := printable(text)) else "") + text


def render_csv(table: Table) -> bytes:
    header, rows = table.flatten()
    csv.writer(buffer := io.StringIO(), lineterminator="\n").writerows(
        [escape_csv(str(value)) if isinstance(value, str | Cell) else value for value in row] for row in [header, *rows]
    )
    return buffer.getvalue().encode("utf-8-sig")  # without the byte order mark, Excel assumes the local code page


def render_xlsx(tables: Mapping[str, Table]) -> bytes:
    """Return a workbook with one worksheet per item of `tables`, named by its key."""
    from xlsxwriter import Workbook

    with Workbook(buffer := io.BytesIO(), {"in_memory": True}) as workbook:
        text_formats = {bold: workbook.add_format({"bold": bold, "num_format": "@"}) for bold in (True, False)}
        for title, table in tables.items():
            header, rows = table.flatten()
            if len(rows) > _MAX_SHEET_ROWS:
                raise MdabenchError(
                    f"Worksheet {title!r} has {len(rows):,} rows, expected at most {_MAX_SHEET_ROWS:,}. "
                    "Request fewer rows, or save as .csv."
                )
            sheet = workbook.add_worksheet(title)
            for row_index, row in enumerate([[Cell(name, bold=True) for name in header], *rows]):
                for column_index, value in enumerate(row):
                    if isinstance(value, str | Cell):  # `sheet.write` would convert text to formulas and links
                        is_bold = isinstance(value, Cell) and value.bold
                        sheet.write_string(row_index, column_index, str(value), text_formats[is_bold])
                    elif value is not None:
                        sheet.write_number(row_index, column_index, value)
            for column_index, sample in enumerate(zip(header, *rows[:200], strict=True)):
                sheet.set_column(column_index, column_index, min(60, 4 + max(len(str(value)) for value in sample)))
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(rows), len(header) - 1)
    return buffer.getvalue()
