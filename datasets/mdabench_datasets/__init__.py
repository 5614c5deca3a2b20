"""Registers the built-in datasets. No data ships here: source files are downloaded and checked."""

from pathlib import Path
from typing import Literal

from mdabench import Citation, DatasetSpec, InputSpec, Parameter, ReferenceSpec, hookimpl, read_citations

_TERMS = (
    "HMDD is free for academic use; commercial use needs the consent of the Cui lab (cuilab.cn). "
    "MeSH 2023 is courtesy of the U.S. National Library of Medicine. miRBase v22 is in the public domain."
)
_CITED = read_citations(Path(__file__).with_name("citations.toml").read_text(encoding="utf-8"))


def _cited(*keys: str) -> tuple[Citation, ...]:
    return tuple(_CITED[key] for key in keys)


@hookimpl
def mdabench_datasets() -> list[DatasetSpec]:
    return [
        DatasetSpec(
            "hmdd2",
            "HMDD v2.0 as NIMCGCN and MGCNSS use it, with miRNA loci merged",
            "mdabench_datasets.published:hmdd2",
            citations=_cited("hmdd2", "mirbase", "misim"),
            as_of="2013",
            source="The repositories of NIMCGCN (ljatynu/NIMCGCN) and MGCNSS (15136943622/MGCNSS) on GitHub",
            terms=_TERMS,
        ),
        DatasetSpec(
            "hmdd2-577",
            "HMDD v2.0 by miRNA locus: NIMCGCN's data for local cross-validation",
            "mdabench_datasets.published:hmdd2_577",
            citations=_cited("hmdd2", "mirbase", "misim"),
            as_of="2013",
            source="The repository of NIMCGCN (ljatynu/NIMCGCN) on GitHub",
            terms=_TERMS,
        ),
        DatasetSpec(
            "hmdd32",
            "All of HMDD v3.2, built from its own table, with the date of each link",
            "mdabench_datasets.hmdd32:load",
            parameters=(Parameter("causal", False, "Keep only the associations that HMDD marks as causal"),),
            citations=_cited("hmdd3", "mirbase", "misim"),
            as_of="2019-01",
            releases=("the links up to 2013", "HMDD v3.2"),
            source="HMDD's causality table (January 2019), from a public copy on GitHub",
            terms=_TERMS,
        ),
        DatasetSpec(
            "hmdd4",
            "HMDD v3.2 together with the links that v4.0 added",
            "mdabench_datasets.hmdd4:load",
            parameters=(
                Parameter("table", None, "Your download of HMDD v4.0, in place of the partial copy", type=Path | None),
            ),
            citations=_cited("hmdd3", "hmdd4", "mirbase", "misim"),
            as_of="2023-07",
            releases=("HMDD v3.2", "HMDD v4.0"),
            source="hmdd32, and v4.0's links as prepared for SynergyMD (ZHANG-GY/SynergyMD) on GitHub",
            terms=_TERMS,
        ),
        DatasetSpec(
            "hmdd32-853",
            "The subset of HMDD v3.2 that MMGCN, MSGCL and AMHMDA use",
            "mdabench_datasets.published:hmdd32_853",
            citations=_cited("hmdd3", "mmgcn", "mirbase", "misim"),
            as_of="2019",
            source="The repository of MMGCN (Txinru/MMGCN) on GitHub",
            terms=_TERMS,
        ),
        DatasetSpec(
            "demo",
            "Synthetic data of any size, which needs no download",
            "mdabench_datasets.demo:generate",
            parameters=(
                Parameter("rows", 160, "Number of miRNAs", low=10),
                Parameter("columns", 120, "Number of diseases", low=10),
                Parameter("links", None, "By default 6 for each miRNA and disease", type=int | None, low=1),
                Parameter("seed", 0, "Seed of the generator", low=0),
                Parameter("papers", False, "Date the links by made-up PMIDs, and not by years"),
            ),
            source="Generated from a seed. It says nothing about biology.",
            terms="Free for any use.",
        ),
        DatasetSpec(
            "file",
            "A pair list or a 0/1 matrix of your own; give its path as the dataset",
            "mdabench_datasets.own:load",
            parameters=(
                Parameter("path", None, "The file of links", type=Path | None),
                Parameter("row_similarity", None, "A file with a similarity of the rows", type=Path | None),
                Parameter("column_similarity", None, "The same for the columns", type=Path | None),
                Parameter(
                    "independent",
                    "none",
                    "Which of them were not computed from any known links",
                    type=Literal["none", "rows", "columns", "both"],
                ),
                Parameter("annotate", True, "Look names up in MeSH and miRBase"),
                Parameter("layout", "auto", "pairs or matrix", type=Literal["auto", "pairs", "matrix"]),
                Parameter("header", None, "Whether a pair list has a header", type=bool | None),
                Parameter("rows", None, "Heading or number of the column with the miRNAs", type=str | None),
                Parameter("columns", None, "The same for the diseases", type=str | None),
                Parameter("label", None, "The same for 0/1 labels, or none", type=str | None),
                Parameter("date", None, "The same for years or PMIDs, or none", type=str | None),
                Parameter("split", None, "What separates several names in one cell, or none", type=str | None),
                Parameter("encoding", None, "That of text files, such as gbk", type=str | None),
            ),
            terms="Yours. Any MeSH terms are courtesy of the U.S. National Library of Medicine, with synonyms "
            "from the Comparative Toxicogenomics Database (ctdbase.org) and HMDD.",
        ),
    ]


@hookimpl
def mdabench_inputs() -> list[InputSpec]:
    return [
        InputSpec(
            "mirtarbase",
            "Target genes with strong evidence in miRTarBase, free for academic use; from papers up to 2017, "
            "so not for temporal",
            "mdabench_datasets.mirtarbase:targets",
            citations=_cited("mirtarbase"),
            has_later_findings=True,
        )
    ]


@hookimpl
def mdabench_references() -> list[ReferenceSpec]:
    return [
        ReferenceSpec(
            "mirna-disease",
            "Names from MeSH, CTD, HMDD and miRBase; evidence from dbDEMC, miR2Disease, miRCancer and HMDD",
            "mdabench_datasets.reference:MirnaDiseaseReference",
            sides=("miRNA", "disease"),
            citations=_cited("dbdemc", "mir2disease", "mircancer", "hmdd3"),
        )
    ]
