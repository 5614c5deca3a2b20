"""BibTeX for all that a report used."""

import re
from collections.abc import Iterable

from mdabench.presentation.latex import escape_latex
from mdabench.registry.citations import Citation
from mdabench.registry.specs import Spec


def own_citation(version: str) -> Citation:
    title = "mdabench: a leak-free benchmark suite for miRNA-disease association prediction"
    return Citation("mdabench", title, authors=("The mdabench developers",), venue=f"Version {version}", kind="misc")


def citations_of(spec: Spec) -> tuple[Citation, ...]:
    """A citation in free text is passed on as it stands."""
    return spec.citations or ((Citation(spec.name, spec.citation, kind="misc"),) if spec.citation else ())


def key_of(citation: Citation) -> str:
    return re.sub(r"[^a-z0-9]+", "-", citation.key.casefold())


def as_bibtex(citations: Iterable[Citation]) -> bytes:
    return "\n".join(map(_entry, {key_of(each): each for each in citations}.values())).encode()


def _entry(citation: Citation) -> str:
    venue = {"article": "journal", "inproceedings": "booktitle", "misc": "howpublished"}[citation.kind]
    # Braces keep a title's capitals, and a group's name in one piece.
    authors = (_text(name) if "," in name or name == "others" else f"{{{_text(name)}}}" for name in citation.authors)
    fields = {
        "author": " and ".join(authors),
        "key": "" if citation.authors else key_of(citation),
        "title": f"{{{_text(citation.title)}}}",
        venue: _text(citation.venue),
        "year": str(citation.year or ""),
        "volume": _text(citation.volume),
        "pages": _text(citation.pages).replace("-", "--"),
        "doi": re.sub(r"[{}\\%\s]", "", citation.doi),
    }
    lines = (f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@{citation.kind}{{{key_of(citation)},\n{''.join(lines)}}}\n"


def _text(text: str) -> str:
    """BibTeX counts even escaped braces, and shortens names at their hyphens."""
    escaped = escape_latex(text.replace("{", "(").replace("}", ")")).replace("{-}", "-")
    return re.sub(r"[^\x00-\x7f]", r"{\g<0>}", escaped)
