"""What `predict` needs to know about miRNAs and diseases beyond a dataset's links."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from mdabench import Axis, Dataset
from mdabench_datasets import entities, hmdd_tables
from mdabench_datasets.disease_names import Vocabulary, by_key, disease_names, spelling_key
from mdabench_datasets.downloads import fetch
from mdabench_datasets.mirbase import mirna_names, usual_spelling, without_locus

_EVIDENCE = {"dbDEMC": "dbdemc.txt", "miR2Disease": "mir2disease.txt", "miRCancer": "mircancer.txt"}
_HMDD32_AS_OF = "2019"
_ARM = re.compile(r"(-[35]p|\*)$|^mimat")
_LONGEST_ABBREVIATION, _MEMBERS_SHOWN = 6, 6


def _either(names: Iterable[str]) -> str:
    return " or ".join(map(repr, dict.fromkeys(names)))


class MirnaDiseaseReference:
    authorities: Mapping[Axis, str] = {"rows": "miRBase v22", "columns": "MeSH 2023"}

    def __init__(self) -> None:
        self._mirnas, self._diseases = mirna_names(), disease_names()

    def key(self, axis: Axis, name: str) -> str:
        return spelling_key(name) if axis == "columns" else usual_spelling(name)

    def meanings(self, axis: Axis, name: str) -> list[str]:
        return (self._diseases if axis == "columns" else self._mirnas).meanings(name)

    def identities(self, axis: Axis, names: Sequence[str]) -> Sequence[Hashable]:
        side = entities.diseases(names) if axis == "columns" else entities.mirnas(names)
        return list(side.twins.tolist())

    def other_names(self, axis: Axis, name: str) -> list[str]:
        return sorted(self._renamings.get(spelling_key(name), ())) if axis == "columns" else []

    @cached_property
    def _renamings(self) -> Vocabulary:
        pairs = hmdd_tables.renamings()
        return by_key([*pairs, *((new, old) for old, new in pairs)])

    def spellings(self, axis: Axis) -> Sequence[str]:
        return self._diseases.spellings if axis == "columns" else self._mirnas.all

    def advice(self, axis: Axis, typed: str) -> str:
        return self._disease_advice(typed) if axis == "columns" else self._mirna_advice(usual_spelling(typed))

    def _disease_advice(self, typed: str) -> str:
        from rapidfuzz import distance, process

        # One letter makes another abbreviation, so short names have no near matches.
        spellings = self._diseases.spellings if len(typed) > _LONGEST_ABBREVIATION else []
        scorer = distance.OSA.normalized_similarity
        near = process.extract(typed, spellings, scorer=scorer, processor=str.casefold, limit=3, score_cutoff=0.85)
        if near:
            return f"Did you mean {_either(name for name, _, _ in near)}?"
        if broader := self._diseases.broader(typed):
            return f"The nearest is the broader {_either(broader)}."
        return "Try its full name, or its MeSH ID."

    def _mirna_advice(self, name: str) -> str:
        species, _, rest = name.partition("-")
        if not (parts := re.fullmatch(r"((?:mir|let)-\d+)([a-z]*)(.*)", rest)):
            return "Write it as in hsa-mir-21."
        first = self._mirnas.meanings(f"hsa-{parts[1]}{parts[2]}")
        if species != "hsa":
            return "The data is human." + (f" The human miRNA of that name is {_either(first)}." if first else "")
        if first and re.match(r"[-~](mir-)?(\d\d|cluster)|~", parts[3]):
            members = ", ".join([first[0], *self._mirnas.cluster(first[0])][:_MEMBERS_SHOWN])
            return f"It names a cluster. Ask for its members, such as {members}."
        # Another number is another miRNA, however near it looks.
        relatives = [each for each in self._mirnas.all if re.fullmatch(rf"hsa-{parts[1]}[a-z]*", each)]
        return f"Did you mean {_either(relatives[:_MEMBERS_SHOWN])}?" if relatives else "miRBase v22 does not have it."

    def widening(self, axis: Axis, typed: str, taken: str) -> str:
        if axis == "columns":
            is_narrower = self._diseases.is_narrower(typed, taken)
            return f"That is broader: the data files this subtype under {taken}." if is_narrower else ""
        name = usual_spelling(typed)
        if _ARM.search(name) and not _ARM.search(taken):
            return "Its two arms are pooled, since the data does not tell them apart."
        return "Its loci are pooled." if without_locus(name) != name and without_locus(taken) == taken else ""

    def with_column(self, dataset: Dataset, name: str) -> Dataset:
        columns = entities.with_headings(dataset.columns, [name], self._diseases.mesh)
        dates = None if dataset.dates is None else np.pad(dataset.dates, ((0, 0), (0, 1)))
        return replace(dataset, labels=np.pad(dataset.labels, ((0, 0), (0, 1))), columns=columns, dates=dates)

    def evidence(self, as_of: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
        for source, file in _EVIDENCE.items():
            rows = (line.split("\t") for line in fetch(f"evidence/{file}").read_text(encoding="latin-1").splitlines())
            yield source, [(row[0], row[1]) for row in rows if len(row) > 1]
        if as_of and as_of < _HMDD32_AS_OF:
            yield "HMDD v3.2", [(row[1], row[2]) for row in hmdd_tables.evidence()]

    def later_papers(self, as_of: str) -> list[tuple[str, str, int]]:
        rows = hmdd_tables.evidence() if as_of and as_of < _HMDD32_AS_OF else ()
        return [(mirna, disease, int(pmid)) for _, mirna, disease, _, pmid, _ in rows]

    def arms(self, name: str) -> dict[str, str]:
        return self._mirnas.arms(name)

    def cluster(self, name: str) -> list[str]:
        return self._mirnas.cluster(name)

    def papers(self, dataset: Dataset) -> dict[tuple[str, str], set[int]]:
        found: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
        for _, mirna, disease, _, pmid, _ in hmdd_tables.evidence() if dataset.name in ("hmdd32", "hmdd4") else ():
            found[mirna.strip().casefold(), " ".join(disease.casefold().split())].add(int(pmid))
        return found
