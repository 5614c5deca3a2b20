"""The table model that the markdown, LaTeX, CSV and xlsx writers share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Cell:
    """Unescaped text with formatting. A writer ignores the attributes that its format does not support."""

    text: str
    bold: bool = False
    mark: str = ""
    """A symbol after `text`, such as a significance marker. LaTeX sets it as a superscript."""
    note: str = ""
    """LaTeX: a line in a smaller font below `text`."""
    wrap: bool = False
    """LaTeX: whether to wrap `text` and `note` at a fixed width."""
    sort_key: float | None = None
    """HTML: the value by which a numeric column is sorted."""

    def __str__(self) -> str:
        return self.text + self.mark


def to_cell(value: object) -> Cell:
    return value if isinstance(value, Cell) else Cell("" if value is None else str(value))


@dataclass(frozen=True)
class Table:
    """Each value is a `Cell`, unescaped text, a number or None."""

    header: Sequence[str]
    blocks: Mapping[str, Sequence[Sequence[object]]]
    """Rows by subheading. A table without subheadings has the single key ""."""
    caption: str = ""

    @staticmethod
    def from_rows(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> "Table":
        return Table(header, {"": list(rows)}, caption)

    @staticmethod
    def from_dicts(rows: Sequence[Mapping[str, object]]) -> "Table":
        """Build a table with one column per distinct key of `rows`. Missing values are None."""
        header = list(dict.fromkeys(key for row in rows for key in row))
        return Table.from_rows(header, ([*map(row.get, header)] for row in rows))

    def flatten(self) -> tuple[Sequence[str], Sequence[Sequence[object]]]:
        """Return the header and all rows. Subheadings become a leading column, "Block"."""
        if list(self.blocks) == [""]:
            return self.header, self.blocks[""]
        return ["Block", *self.header], [[title, *row] for title, rows in self.blocks.items() for row in rows]
