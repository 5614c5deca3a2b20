"""Normalize and classify the entity names in user files."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

MISSING = frozenset({"", "na", "n/a", "nan", "#n/a", "null", "none", "-", "?", "<na>"})
_SPREADSHEET_ERROR = re.compile(r"#(ref|name|value|div/0|num|null|spill|calc|error)[!?]|err:\d+|#+")
_TOTAL = re.compile(r"(grand |sub|row |column )?(totals?|sums?):?")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)"
_DATE = re.compile(rf"\d\d?[- ]{_MONTH}([- ]\d+)?|{_MONTH}-\d\d|(\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d{{2,4}})( [\d:]+)?")
_CHARACTER_MAP = {
    **dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff\u00ad")),
    **dict.fromkeys(range(0x2010, 0x2016), "-"),
}
_CHARACTER_MAP |= dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], " ")  # control characters
_CHARACTER_MAP |= {ord("\N{RIGHT SINGLE QUOTATION MARK}"): "'", ord("\N{MINUS SIGN}"): "-"}


def plain_name(name: str) -> str:
    """Normalize `name`: NFKC, case folding, single spaces, ASCII hyphens and no trailing period."""
    folded = unicodedata.normalize("NFKC", name).translate(_CHARACTER_MAP).casefold()
    return " ".join(folded.split()).removesuffix(".")


def is_missing(name: str) -> bool:
    """Whether the normalized `name` is empty, a missing-value marker or a spreadsheet error code."""
    return name in MISSING or bool(_SPREADSHEET_ERROR.fullmatch(name))


def is_comment(name: str) -> bool:
    return name.startswith(("#", "%", "//")) and not is_missing(name)


def is_total(name: str) -> bool:
    return bool(_TOTAL.fullmatch(name))


def is_date(name: str) -> bool:
    """Excel turns names such as SEPT2 and 1-3 into dates."""
    return bool(_DATE.fullmatch(name))


def numbered_repeats(names: Iterable[str]) -> list[str]:
    """Normalize `names` and add a suffix to duplicates: the second `a` becomes `a #2`."""
    counts: Counter[str] = Counter()
    unique_names = []
    for name in map(plain_name, names):
        counts[name] += 1
        unique_names.append(name if counts[name] == 1 else f"{name} #{counts[name]}")
    return unique_names
