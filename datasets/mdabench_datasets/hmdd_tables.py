"""HMDD's own tables: the evidence of v3.2, and the diseases that were renamed after v2.0."""

import csv
from typing import Any

from python_calamine import CalamineWorkbook

from mdabench_datasets.downloads import fetch, read_once

LAST_PMID_OF_HMDD2, LAST_PMID_OF_HMDD32 = 23766411, 30387838
_EVIDENCE_FILE = "hmdd/v3.2-causal.xlsx"


def evidence() -> list[list[Any]]:
    """The table's rows: category, miRNA, disease, MeSH name, PMID, and whether the evidence is causal."""
    return read_once(_read_evidence, _EVIDENCE_FILE)


def _read_evidence() -> list[list[Any]]:
    with CalamineWorkbook.from_path(fetch(_EVIDENCE_FILE)) as book:
        return book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]


def renamings() -> list[tuple[str, str]]:
    """Each name of HMDD v2.0 with each of its names in v3. Some of the table's entries are loose."""
    lines = fetch("hmdd/v2-to-v3-disease-names.txt").read_text(encoding="latin-1").splitlines()
    _, *rows = csv.reader(lines, delimiter="\t")
    return [(row[0], new.strip()) for row in rows for new in row[2].split(";") if new.strip() not in ("", "NA")]
