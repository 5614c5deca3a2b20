"""What `predict` returns, and the files that it can be saved as."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mdabench.prediction.support import Link
from mdabench.presentation.markdown import escape_markdown, join_markdown_blocks, render_markdown
from mdabench.presentation.spreadsheets import render_csv, render_xlsx
from mdabench.presentation.table import Table
from mdabench.registry.specs import Axis
from mdabench.support.errors import MdabenchError
from mdabench.support.files import write_atomically
from mdabench.support.text import in_own_words

if TYPE_CHECKING:
    import pandas as pd

CAVEAT = "A score only orders candidates: it is neither a probability nor evidence of cause."
VERDICTS = {True: "yes", False: "no", None: "not covered"}
_PMIDS_SHOWN, _CAUTIONS_SHOWN = 3, 5
_LAST_COLUMNS = ("family", "remark", "model", "data", "subtypes", "parents", "one_paper", "arms", "cluster")


@dataclass(frozen=True)
class Candidate:
    """One pair that is not known to be linked, with what speaks for it.

    Attributes
    ----------
    mirna, disease : str
        The names of its row and its column.
    rank, score
        Its place in its list. A score only orders candidates.
    mirna_links, disease_links : int
        How many known links its two ends have.
    similar_diseases, family, subtypes, parents : list
        The nearest known links, each with its `pmids`.
    one_paper : int or None
        The PMID, if all of those links cite that paper alone.
    arms, cluster
        The miRNA's mature arms with their sequences, and its neighbours in the genome.
    checked : bool
        False if the data's latest release has a gap here, so that the pair may well be known.
    """

    mirna: str
    disease: str
    rank: int
    score: float
    specificity: float
    """How many times higher it ranks here than it usually does."""
    mirna_links: int
    disease_links: int
    evidence: dict[str, bool | None]
    """Whether each source lists the pair, or None if the source does not cover the disease."""
    similar_diseases: list[Link]
    family: list[Link]
    remark: str
    subtypes: list[Link]
    parents: list[Link]
    one_paper: int | None
    arms: dict[str, str]
    cluster: list[str]
    checked: bool


@dataclass(frozen=True)
class Query:
    typed: str
    name: str
    names_in_data: list[str]
    related: list[str]
    """For a disease without links: what the data may call it, by a loose table of renamings."""
    hidden: int
    unknown: int
    known: list[Link]
    candidates: list[Candidate]
    unchecked: list[Candidate]
    """The pairs that would have been among the candidates, had they been `checked`."""
    caution: str

    @property
    def summary(self) -> str:
        """What the name was taken as, and what is known of it."""
        taken = self.name if self.typed == self.name else f'"{self.typed}" was taken as {self.name}'
        if self.names_in_data not in ([], [self.name]):
            taken += f" (in the data: {'; '.join(self.names_in_data)})"
        if self.hidden:
            known = f"Its known links ({self.hidden:,}) were hidden from the model, and are candidates here."
        elif self.known:
            known = f"Its known links ({len(self.known):,}) are kept apart from the {self.unknown:,} candidates."
        else:
            known = "It has no known link, so the model goes by its place among the others."
        related = f"A loose table of renamings points to: {'; '.join(self.related)}." if self.related else ""
        return " ".join(filter(None, [f"{taken}.", known, related, self.caution]))


@dataclass(frozen=True, repr=False)
class Shortlist:
    """What `predict` returns. `save` writes it as a spreadsheet, and `frame` is the same as a DataFrame.

    Attributes
    ----------
    candidates : list of Candidate
        Those of all queries, each query's best first.
    unchecked : list of Candidate
        Those that are listed apart, since the data's latest release has a gap there.
    hit_rate : str
        How many of such candidates were reported later, if that was measured.
    queries : list
        For each name that was asked for: what it was taken as, its `known` links and its `candidates`.
    """

    queries: list[Query]
    axis: Axis
    """`columns` if the queries are diseases."""
    kinds: tuple[str, str]
    model: str
    data: str
    """The dataset and its date."""
    order: str
    notes: list[str]
    hit_rate: str
    not_checked: str
    """What the unchecked pairs are called."""

    @property
    def unchecked(self) -> list[Candidate]:
        return [candidate for query in self.queries for candidate in query.unchecked]

    @property
    def candidates(self) -> list[Candidate]:
        return [candidate for query in self.queries for candidate in query.candidates]

    @property
    def heading(self) -> str:
        return (
            f"Candidates by {'specificity' if self.order == 'specific' else 'score'}, from {self.model} on {self.data}."
        )

    @property
    def frame(self) -> "pd.DataFrame":
        """A row for each candidate, as in the spreadsheet."""
        import pandas as pd

        header, rows = self.candidate_sheet().flatten()
        return pd.DataFrame(rows, columns=list(header))

    def candidate_sheet(self, *, unchecked: bool = False) -> Table:
        fields = ["disease", "rank", "mirna", "score", "specificity", "mirna_links", "disease_links"]
        sources = next((list(each.evidence) for each in self.candidates + self.unchecked), [])
        header = [*map(self._title, fields), *sources, self._title("similar_diseases"), *_LAST_COLUMNS]
        rows = [
            [
                *(getattr(each, name) for name in fields),
                *map(VERDICTS.get, each.evidence.values()),
                "; ".join(cited(link.disease, link) for link in each.similar_diseases),
                "; ".join(cited(link.mirna, link) for link in each.family),
                "; ".join(filter(None, [each.remark, "" if each.checked else self.not_checked])),
                self.model,
                self.data,
                "; ".join(cited(link.disease, link) for link in each.subtypes),
                "; ".join(cited(link.disease, link) for link in each.parents),
                f"PMID {each.one_paper}" if each.one_paper else "",
                arms_text(each),
                "; ".join(each.cluster),
            ]
            for each in (self.unchecked if unchecked else self.candidates)
        ]
        return Table.from_rows(header, rows)

    def _title(self, field: str) -> str:
        return in_own_words(field, *self.kinds)

    def known_sheet(self) -> Table:
        links = (link for query in self.queries for link in query.known)
        rows = [[link.disease, link.mirna, cited("", link, len(link.pmids)).strip(" ()"), self.data] for link in links]
        return Table.from_rows([self._title("disease"), self._title("mirna"), "papers", "data"], rows)

    def to_json(self, *, known: bool = False, unchecked: bool = False) -> str:
        entries: Sequence[object] = self.unchecked if unchecked else self.candidates
        if known:
            entries = [link for query in self.queries for link in query.known]
        extra = {"data": self.data} | ({} if known else {"model": self.model})
        return json.dumps([vars(entry) | extra for entry in entries], default=vars)

    def save(self, path: str | Path, *, known: bool = False, unchecked: bool = False) -> None:
        """Write the candidates, the known links or the unchecked pairs, by the file's suffix. A workbook has all."""
        sheet = self.known_sheet if known else partial(self.candidate_sheet, unchecked=unchecked)
        writers: dict[str, Callable[[], bytes]] = {
            ".csv": lambda: render_csv(sheet()),
            ".xlsx": self._workbook,
            ".json": lambda: self.to_json(known=known, unchecked=unchecked).encode(),
            ".md": lambda: self._markdown(sheet()),
        }
        write_atomically(Path(path).expanduser(), writers[checked_suffix(path)]())

    def _about(self) -> list[str]:
        lines = [self.heading, CAVEAT, self.hit_rate, *self.notes, *(query.summary for query in self.queries)]
        return [line for line in lines if line]

    def _markdown(self, table: Table) -> bytes:
        return join_markdown_blocks([*(f"- {escape_markdown(line)}" for line in self._about()), render_markdown(table)])

    def _workbook(self) -> bytes:
        about = Table.from_rows(["About"], ([line] for line in self._about()))
        sheets = {"Candidates": self.candidate_sheet(), "Known links": self.known_sheet(), "About": about}
        if self.unchecked:
            sheets["Not checked"] = self.candidate_sheet(unchecked=True)
        return render_xlsx(sheets)

    def __repr__(self) -> str:
        shown = self.frame.drop(columns=[self._title("similar_diseases"), *set(_LAST_COLUMNS) - {"remark"}])
        cautions = (query.caution for query in self.queries[:_CAUTIONS_SHOWN])
        return "\n".join(filter(None, [self.heading, repr(shown), *cautions, self.hit_rate, CAVEAT]))


def checked_suffix(path: str | Path) -> str:
    if (suffix := Path(path).suffix.casefold()) not in (".csv", ".xlsx", ".json", ".md"):
        raise MdabenchError(f"The name {str(path)!r} must end in .xlsx, .csv, .json or .md, which chooses the format.")
    return suffix


def arms_text(candidate: Candidate) -> str:
    return "; ".join(f"{name} {sequence}" for name, sequence in candidate.arms.items())


def cited(name: str, link: Link, most: int = _PMIDS_SHOWN) -> str:
    more = f" and {len(link.pmids) - most} more" if len(link.pmids) > most else ""
    return f"{name} (PMID {', '.join(map(str, link.pmids[:most]))}{more})" if link.pmids else name
