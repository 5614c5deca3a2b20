"""What miRBase v22 knows about human miRNAs: loci, families, clusters and mature sequences."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from mdabench_datasets.downloads import fetch, read_once

_LOCUS = re.compile(
    r"((?:[a-z]{3,4}-)?(?:mir|let)-[^-]+)-(?:1[0-2]|\d)"
)  # a higher number is another miRNA, as in mir-17-92
_AS_TYPED = re.compile(r"(?:(?!mir|let|pre|pri)([a-z]{3})-?)?(?:(?:mir-?)?(let)|micro-?rna|mirna|mir)-?(\d.*)")
_PRECURSOR = re.compile(r"(\S+)\t.\tmiRNA_primary_transcript\t(\d+)\t(\d+)\t.\t(.)\t.*Alias=(\w+);Name=(\S+)")
_CLUSTER_GAP = 10_000  # bases, as in miRBase's own listing of clusters


def without_locus(name: str) -> str:
    """`hsa-let-7a` for `hsa-let-7a-1`: the loci of one miRNA are twins."""
    name = name.casefold()
    return match[1] if (match := _LOCUS.fullmatch(name)) else name


class MirnaNames:
    """Finds a human miRNA's present name, without locus or arm, from any name or accession that it has had."""

    def __init__(self) -> None:
        self._present: defaultdict[str, set[str]] = defaultdict(set)
        self._accessions: defaultdict[str, set[str]] = defaultdict(set)
        entries = {accession: [*map(stem, aliases)] for accession, aliases in _aliases().items()}
        self.all = sorted({stems[-1] for accession, stems in entries.items() if not accession.startswith("MIMAT")})
        for accession, stems in entries.items():
            for alias in (accession.casefold(), *stems):
                self._present[alias].add(stems[-1])
                self._accessions[alias].add(accession)
        self._present.update({name: {name} for name in self.all})

    def meanings(self, typed: str) -> list[str]:
        return sorted({now for key in self._keys(typed) for now in self._present.get(key, ())})

    def annotations(self, names: Sequence[str]) -> dict[str, list[list[str]]]:
        """The families, mature sequences, genomic clusters and loci of each miRNA."""
        family = {}
        for entry in _text("miFam.dat").split("\nID   ")[1:]:
            family.update(dict.fromkeys(re.findall(r"MI   (\w+)  hsa-", entry), entry.partition("\n")[0].strip()))
        sequence = {accession: bases for accession, (_, bases) in self._mature.items()}
        accessions = [*map(self._accessions_of, names)]

        def looked_up(table: dict[str, str]) -> list[list[str]]:
            return [sorted({table[each] for each in own if each in table}) for own in accessions]

        # A cluster is named after its first member.
        cluster = {key: next(iter(members.values())) for key, members in self._clusters.items() if len(members) > 1}
        locus = {key: f"{place}:{start}-{end}" for place, start, end, _, key, _ in self._precursors}
        tables = {"family": family, "sequence": sequence, "cluster": cluster, "locus": locus}
        return {key: looked_up(table) for key, table in tables.items()}

    def arms(self, name: str) -> dict[str, str]:
        """The sequence of each mature miRNA that comes from this one, by its name."""
        return dict(sorted(self._mature[each] for each in self._accessions_of(name) if each in self._mature))

    def cluster(self, name: str) -> list[str]:
        """The other precursors that lie in a cluster with any of its loci, in the genome's order."""
        own = self._accessions_of(name)
        clusters = (self._clusters[each] for each in sorted(own) if each in self._clusters)
        return list(dict.fromkeys(other for members in clusters for key, other in members.items() if key not in own))

    def _accessions_of(self, name: str) -> set[str]:
        return {each for key in self._keys(name) for each in self._accessions.get(key, ())}

    @cached_property
    def _mature(self) -> dict[str, tuple[str, str]]:
        entries = re.findall(r">(hsa-\S+) (\w+) .*\n(\w+)", _text("mature.fa"))
        return {accession: (name, bases) for name, accession, bases in entries}

    @cached_property
    def _precursors(self) -> list[tuple[str, ...]]:
        return _PRECURSOR.findall(_text("hsa.gff3"))

    @cached_property
    def _clusters(self) -> dict[str, dict[str, str]]:
        """For each precursor's accession, the accessions and names of its cluster."""
        found = self._precursors
        loci = sorted((place + way, int(start), int(end), key, name) for place, start, end, way, key, name in found)
        clusters: dict[str, dict[str, str]] = {}
        members: dict[str, str] = {}
        last_strand, last_end = "", 0
        for strand, start, end, accession, name in loci:
            if strand != last_strand or start - last_end > _CLUSTER_GAP:
                members = {}
            members[accession], clusters[accession] = name, members
            last_strand, last_end = strand, end
        return clusters

    def _keys(self, typed: str) -> list[str]:
        stems = (stem(usual_spelling(member)) for member in members(typed))
        # Some papers give a human miRNA the name of the mouse's, as mir-21a for mir-21.
        return [each if each in self._present else each.removesuffix("a") for each in stems]


def mirna_names() -> MirnaNames:
    return read_once(MirnaNames, "mirbase/aliases.txt")


def members(name: str) -> list[str]:
    """`miR-192-5p` and `miR-215-5p` for `miR-192-5p/215-5p`, and `miR-29a` and `miR-29b` for `miR-29a/b`."""
    first, *others = (part.strip() for part in name.casefold().split("/"))
    if not (parts := re.fullmatch(r"(\D*)(\d+)([a-z]*)(.*)", first)):
        return [name]
    prefix, number, letter, _ = parts.groups()

    def completed(part: str) -> str:
        if part in ("3p", "5p"):
            return f"{prefix}{number}{letter}-{part}"
        if re.match(r"\d", part):
            return prefix + part
        return prefix + number + part if re.fullmatch(r"[a-z](-.*)?", part) else part

    return [first, *(completed(part) for part in others if part)]


def usual_spelling(typed: str) -> str:
    """`hsa-mir-21` for `miR-21`, `pre-miR-21` or `microRNA 21`, and `hsa-let-7a-1` for the gene symbol `MIRLET7A1`."""
    name = re.sub(r"(?:^|(?<=hsa-))pr[ei]-?(?=hsa|mi|let)", "", re.sub(r"[\s_]+", "-", typed.casefold()))
    if not (parts := _AS_TYPED.fullmatch(name)):
        return name
    species = "hsa" if parts[1] in (None, "has") else parts[1]
    return f"{species}-{'let' if parts[2] else 'mir'}-" + re.sub(r"(?<=[a-z])(?=\d$)", "-", parts[3])


def _aliases() -> dict[str, list[str]]:
    """The names that each accession has had, the present one last."""
    entries = re.findall(r"^(\w+)\t(hsa-.*)", _text("aliases.txt"), re.MULTILINE)
    return {accession: aliases.rstrip(";").split(";") for accession, aliases in entries}


def stem(name: str) -> str:
    """The name without locus or arm."""
    return without_locus(re.sub(r"(-[35]p|\*)$", "", name.casefold()))


def _text(file: str) -> str:
    return fetch(f"mirbase/{file}").read_text(encoding="utf-8")
