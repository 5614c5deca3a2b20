"""What a disease's name means. Built-in data, users' files, `run --disease` and `predict` all ask here."""

import gzip
import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from importlib.resources import files
from typing import Any

from mdabench_datasets import hmdd_tables
from mdabench_datasets.downloads import fetch, read_once
from mdabench_datasets.mesh import TREE_FILE, Mesh

_BRITISH = re.compile(r"(?<=leuk)a(?=em)|a(?=emi[ac])|(?<=\bh)a(?=em)|(?<=\bp)a(?=ed)|o(?=esoph|edem|eliac)|(?<=tumo)u")
_FILLER = re.compile(r"['\u2019]s\b|\b(?:of|the)\b|\[unspecific\]")
_WORD = re.compile(r"\w+(?:\+|-(?=$|[\s),]))?")  # with its sign, as in HER2+ and HER2-
_ANY_TUMOUR = re.compile(r"\b(?:ca|cancer|carcinoma|tumou?r)s?\b")
_SUBTYPE_WORDS = {
    *("adenocarcinoma", "adenoma", "anaplastic", "becker", "childhood", "chromophobe", "clear", "early", "epithelial"),
    *("epithelioid", "familial", "hereditary", "juvenile", "metastatic", "papillary", "pediatric", "steatohepatitis"),
}
Vocabulary = Mapping[str, set[str]]
"""From the `spelling_key` of a name to the headings that it may mean."""


def spelling_key(name: str) -> str:
    """The same for names that differ in case, punctuation, word order, accents or British spelling."""
    name = _FILLER.sub(" ", name.casefold())
    if not name.isascii():
        name = "".join(part for part in unicodedata.normalize("NFKD", name) if not unicodedata.combining(part))
    return " ".join(sorted(_WORD.findall(_BRITISH.sub("", name))))


class DiseaseNames:
    """Each source is read when a name first needs it."""

    def __init__(self) -> None:
        self.mesh = Mesh()
        corrections = own_table("same_diseases.toml")
        self._first_listed = {spelling_key(name): group[0] for group in corrections["groups"] for name in group}
        self._misfiled = set(map(spelling_key, corrections["misfiled"]))
        self._headings = by_key((heading, heading) for heading in self.mesh.diseases)
        self._clinical_names: dict[str, list[str]] = own_table("clinical_names.toml")
        self._clinical = by_key((each, name) for name, headings in self._clinical_names.items() for each in headings)

    def meanings(self, name: str) -> list[str]:
        """The diseases that a name may stand for: MeSH headings, or the first name of a listed group."""
        key = spelling_key(name)
        if first := self._first_listed.get(key):
            return [first]
        headings = self._own_headings(name) or self._filed_under(key)
        # The synonyms of a listed heading belong to its group too.
        return sorted({self._first_listed.get(spelling_key(heading), heading) for heading in headings})

    def is_narrower(self, typed: str, taken: str) -> bool:
        """Whether a name is a subtype of the disease that it was taken as. No source says so, so its words must."""
        (name, *_) = self._clinical.get(spelling_key(typed)) or [typed]
        own, broad = (set(spelling_key(re.sub(r"\(.*\)$", "", each)).split()) for each in (name, taken))
        return bool((own - broad) & _SUBTYPE_WORDS) or (own > broad and bool(own - broad - {"disease", "diseases"}))

    def broader(self, typed: str) -> list[str]:
        """The diseases that the name's last words mean, as those of "HER2+ breast cancer" do."""
        words = typed.split()
        return next(filter(None, (self.meanings(" ".join(words[start:])) for start in range(1, len(words)))), [])

    def identities(self, names: Sequence[str], stated: Mapping[str, str]) -> list[str]:
        """What each name of one dataset is: its one meaning, or else its spelling. `stated` is a file's headings."""
        meanings = [self._as_stated(name, stated.get(name)) or self._in_data(name) for name in names]
        present = {each[0] for each in meanings if len(each) == 1}

        def identity(name: str, options: list[str]) -> str:
            # "AD" is Alzheimer's disease where the data has that, and has no atopic dermatitis.
            options = [each for each in options if each in present] or options
            # "Diabetes" is diabetes of any type.
            broadest = [each for each in options if all(each in self.mesh.ancestry(other) for other in options)]
            chosen = options[0] if len(options) == 1 else broadest[0] if broadest else name
            return chosen if options and self.mesh.has(chosen) else spelling_key(chosen) or name

        return [identity(name, options) for name, options in zip(names, meanings, strict=True)]

    def _in_data(self, name: str) -> list[str]:
        """HMDD also has headings that are no diseases, such as Aging."""
        key = spelling_key(name)
        if key in self._first_listed or key in self._headings or not (heading := self.mesh.heading(name)):
            return self.meanings(name)
        return [heading]

    def _as_stated(self, name: str, stated: str | None) -> list[str]:
        """HMDD's own downloads state its filing, which `meanings` knows and corrects."""
        if stated is None:
            return []
        filed = self._filed_by_hmdd.get(spelling_key(name))
        found = self._in_data(stated)
        return [] if filed and found == self._in_data(filed) else found

    def _own_headings(self, name: str) -> set[str]:
        for key in map(spelling_key, _readings(name)):
            if key not in self._headings and key in self._clinical:
                return {meaning for each in self._clinical[key] for meaning in self.meanings(each) or [each]}
            if headings := self._headings.get(key) or self._synonyms.get(key):
                return headings
        return set()

    def _filed_under(self, key: str) -> set[str]:
        return set() if key in self._misfiled or key not in self._filed_by_hmdd else {self._filed_by_hmdd[key]}

    @cached_property
    def _filed_by_hmdd(self) -> dict[str, str]:
        filings = {(row[2], row[3]) for row in hmdd_tables.evidence()}
        return {spelling_key(name): heading for name, filed in filings if (heading := self.mesh.heading(filed))}

    @cached_property
    def _synonyms(self) -> Vocabulary:
        return by_key(self._entry_terms)

    @cached_property
    def _entry_terms(self) -> list[tuple[str, str]]:
        """Each disease heading with each of its names and IDs in CTD's MEDIC vocabulary."""
        diseases = set(self.mesh.diseases)
        terms = [(heading, f"MESH:{identifier}") for identifier, heading in own_table("mesh_ids.toml").items()]
        for name, identifier, synonyms in self._medic:
            if (heading := self.mesh.heading(name)) in diseases:
                # Capitals mark OMIM's titles, such as COLON CANCER for a hereditary form, which yield to MeSH's.
                names = [name, identifier, *(each for each in synonyms.split("|") if not each.isupper())]
                terms += [(heading, each) for each in names]
        return terms

    @cached_property
    def _medic(self) -> list[tuple[str, str, str]]:
        """Each disease's name, ID and synonyms."""
        with gzip.open(fetch("mesh/ctd-diseases.tsv.gz"), "rt", encoding="utf-8") as lines:
            rows = (line.split("\t") for line in lines if line[0] != "#")
            return [(name, identifier, synonyms) for name, identifier, *_, synonyms, _slim in rows]

    @property
    def names_by_id(self) -> dict[str, str]:
        """The name of each MeSH heading and supplementary concept, by an ID such as D001943."""
        return {key.removeprefix("MESH:"): name for name, key, _ in self._medic} | own_table("mesh_ids.toml")

    @property
    def spellings(self) -> list[str]:
        """Names to suggest for a misspelt one."""
        entry_terms = (name for _, name in self._entry_terms if name and "," not in name)
        return [*self.mesh.diseases, *self._clinical_names, *entry_terms]


def disease_names() -> DiseaseNames:
    return read_once(DiseaseNames, TREE_FILE)


def _readings(typed: str) -> Iterator[str]:
    """The name as it is, and then ever more freely."""
    yield typed
    name = re.sub(r"\s*\([^()+-]*\)$", "", typed.casefold())  # an abbreviation in brackets
    yield from (name, f"mesh {name}", f"{name}s", name.removesuffix("s"), f"{name} disease")
    yield re.sub(r"s( disease)?$", " disease", name)  # "Alzheimers"
    yield re.sub(r"\bdisease\b", "diseases", name)
    # HMDD files "Carcinoma, Breast" under Breast Neoplasms, but leaves some others of that form without a heading.
    yield from (_ANY_TUMOUR.sub(word, name) for word in ("neoplasms", "cancer"))


def by_key(names: Iterable[tuple[str, str]]) -> Vocabulary:
    """For pairs of a meaning and a name."""
    meanings: defaultdict[str, set[str]] = defaultdict(set)
    for meaning, name in names:
        if key := spelling_key(name):
            meanings[key].add(meaning)
    return meanings


def own_table(file: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(file).read_text(encoding="utf-8"))
