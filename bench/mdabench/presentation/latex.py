"""The LaTeX writer. Its output compiles under pdflatex for any input text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from mdabench.presentation.table import Cell, Table, to_cell
from mdabench.support.text import printable

_TEXT_SYMBOLS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau upsilon"
_ESCAPES = (
    {character: rf"\text{name}{{}}" for character, name in _TEXT_SYMBOLS.items()}
    | {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*-`'\""}  # prevents ligatures and optional arguments
    | {chr(0x3B1 + index): rf"$\{name}$" for index, name in enumerate(f"{_GREEK} phi chi psi omega".split())}
    | {"\N{GREEK SMALL LETTER OMICRON}": "o", "\N{PLUS-MINUS SIGN}": r"$\pm$", "\N{DAGGER}": r"$\dagger$"}
    | {"\N{EN DASH}": "--", "\N{SUPERSCRIPT TWO}": "$^2$", "\N{DOUBLE DAGGER}": r"$\ddagger$", "\N{MINUS SIGN}": "$-$"}
    | {"\N{ALMOST EQUAL TO}": r"$\approx$", "\N{DOWNWARDS ARROW WITH TIP RIGHTWARDS}": r"$\hookrightarrow$"}
)
_SUPPORTED_LETTERS = "ßæÆøØłŁœŒ"
_SUPPORTED_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"
_LINES_PER_FLOAT, _LINES_PER_FULL_WIDTH_FLOAT = 40, 46
_WRAPPED_LINE_LENGTH = 20  # characters in 3 cm


def escape_latex(text: str) -> str:
    """Escape `text`. A character that the default fonts lack becomes its code point, such as U+4E2D."""
    escaped = "".join(map(_escape_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"\$-\$([\d.]+)", r"$-\1$", escaped)  # keeps a negative number in one math group


def _escape_character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    base, *accents = list(unicodedata.normalize("NFD", character))
    is_latin = character <= "\u017f" and base.isascii() and all(accent in _SUPPORTED_ACCENTS for accent in accents)
    return character if is_latin or character in _SUPPORTED_LETTERS else f"U+{ord(character):04X}"


def render_latex(
    table: Table, label: str, *, alignment: str = "", terms: Iterable[tuple[str, str]] = (), full_width: bool = False
) -> str:
    """Return `table` as booktabs floats of at most one page each, the first labelled `tab:<label>`.

    `alignment` is the `tabular` column specification, and `terms` are definitions to print below the last float.
    With `full_width`, a float spans all text columns and is scaled down to fit, which requires graphicx.
    """
    environment = "table*" if full_width else "table"
    bodies = _paginate(table, _LINES_PER_FULL_WIDTH_FLOAT if full_width else _LINES_PER_FLOAT)
    footer = " ".join(rf"\textbf{{{escape_latex(term)}}}: {escape_latex(text)}" for term, text in terms)
    caption = rf"\caption{{{escape_latex(table.caption)}}}\label{{tab:{label}}}"
    lines = []
    for body in bodies:
        lines += [
            rf"\begin{{{environment}}}[tbp]",
            caption if body is bodies[0] else rf"\caption{{Table~\ref{{tab:{label}}}, continued.}}",
            r"\centering\smallskip",
            r"\small\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
            if full_width
            else r"\scriptsize\tabcolsep=2.5pt{%",
            rf"\begin{{tabular}}{{{alignment or 'l' * len(table.header)}}}",
            r"\toprule",
            " & ".join(map(escape_latex, table.header)) + r" \\",
            *([] if body[0] == r"\midrule" else [r"\midrule"]),
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            *([rf"\par\smallskip\raggedright {footer}"] if footer and body is bodies[-1] else []),
            rf"\end{{{environment}}}",
        ]
    return "\n".join(lines) + "\n"


def _paginate(table: Table, lines_per_float: int) -> list[list[str]]:
    """Render the subheadings and rows of `table`, grouped by float."""
    bodies: defaultdict[int, list[str]] = defaultdict(list)
    line_count = 0
    for title, rows in table.blocks.items():
        if title:
            subheading = rf"\multicolumn{{{len(table.header)}}}{{l}}{{\textit{{{escape_latex(title)}}}}} \\"
            bodies[line_count // lines_per_float] += [r"\midrule", subheading]
            line_count += 1
        for row in rows:
            cells = [*map(to_cell, row)]
            height = max(map(_count_lines, cells))
            row_end = r" \\\addlinespace[2pt]" if height > 1 else r" \\"
            bodies[line_count // lines_per_float].append(" & ".join(map(_render_cell, cells)) + row_end)
            line_count += height
    return list(bodies.values())


def _count_lines(cell: Cell) -> int:
    if cell.wrap:
        return sum(1 + len(text) // _WRAPPED_LINE_LENGTH for text in (cell.text, cell.note))
    return 2 if cell.note else 1


def _render_cell(cell: Cell) -> str:
    text, note = escape_latex(cell.text), escape_latex(cell.note)
    text = rf"\textbf{{{text}}}" if cell.bold else text
    text += f"$^{{{escape_latex(cell.mark).replace('$', '')}}}$" if cell.mark else ""
    if cell.wrap:
        return rf"\parbox[t]{{3cm}}{{\raggedright {text}\par\tiny {note}\strut}}"
    return rf"\begin{{tabular}}[t]{{@{{}}c@{{}}}}{text}\\\tiny {note}\end{{tabular}}" if note else text
