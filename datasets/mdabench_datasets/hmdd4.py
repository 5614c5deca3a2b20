"""HMDD v3.2 with the links of v4.0, which is an increment: it lacks most earlier links.

v3.2's nodes keep their names, twins and similarities, so that nothing of v4.0 shows in a view up to the cut-off.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mdabench import UNDATED, Dataset, Entities, Indices, LinkFile, MdabenchError, Nodes, Pairs, is_pmid
from mdabench_datasets import entities, hmdd32, own
from mdabench_datasets.disease_names import disease_names
from mdabench_datasets.downloads import fetch
from mdabench_datasets.hmdd_tables import LAST_PMID_OF_HMDD32
from mdabench_datasets.mirbase import without_locus


def load(table: Path | None) -> Dataset:
    earlier, later = hmdd32.load(causal=False), _own_table(table) if table else _pinned_copy()
    rows, rows_of = entities.with_mirnas(earlier.rows, later.rows.names)
    columns, column_of = entities.with_diseases(earlier.columns, later.columns.names)
    reports = [(row, i, j) for i, j in zip(*Pairs.where(later.labels), strict=True) for row in rows_of[i]]
    nodes, *reported = np.array(reports).T
    links = Pairs(nodes, column_of[reported[1]])

    old = np.s_[: len(earlier.rows), : len(earlier.columns)]
    dates = np.full((len(rows), len(columns)), UNDATED + 1)
    np.minimum.at(dates, links, _after_the_cutoff(later)[tuple(reported)])
    labels = dates <= UNDATED
    labels[old] &= earlier.unknown
    if not labels.any():
        raise MdabenchError(f"{later.name} has no link that HMDD v3.2 lacks. Give the table of HMDD v4.0.")
    assert earlier.dates is not None
    labels[old] |= earlier.labels
    dates[old] = np.where(earlier.labels, earlier.dates, dates[old])

    if not table:
        # The copy keeps only miRNAs that are spelt as a precursor, so one with several loci has lost most of its links.
        by_locus = [row for i, name in enumerate(later.rows.names) if name != without_locus(name) for row in rows_of[i]]
        rows, columns = _covering(rows, links.rows, but=by_locus), _covering(columns, links.columns, but=[])
    return Dataset(labels, rows, columns, dates=dates, cutoff=LAST_PMID_OF_HMDD32, notes=later.notes)


def _pinned_copy() -> LinkFile:
    """Pairs of a miRNA and a MeSH ID, without dates."""
    (mirnas, rows), (ids, columns) = (
        np.unique(side, return_inverse=True) for side in np.load(fetch("hmdd4/pairs.npy")).T
    )
    name_of = disease_names().names_by_id
    labels = Pairs(rows, columns).mask((len(mirnas), len(ids)))
    return LinkFile("The copy", labels, Nodes(mirnas.tolist()), Nodes([name_of[each] for each in ids]), None, [])


def _own_table(path: Path) -> LinkFile:
    links, _ = own.read_with_mirnas_as_rows(path, split=";")
    if own.kind_of(links.rows) != "miRNA":
        raise MdabenchError(f"{links.name} has no column of miRNAs. Give the table of HMDD v4.0.")
    return links


def _after_the_cutoff(links: LinkFile) -> Indices:
    """v4.0 also adds links from papers of 2018 that v3.2 missed. By their PMID they would count as part of v3.2."""
    dates = np.zeros(links.labels.shape, dtype=int) if links.dates is None else links.dates
    return np.where(is_pmid(dates) & (dates > LAST_PMID_OF_HMDD32), dates, UNDATED)


def _covering(side: Entities, nodes: Indices, but: list[int]) -> Entities:
    covered = np.isin(side.twins, side.twins[nodes]) & ~np.isin(side.twins, side.twins[but])
    return replace(side, covered=covered.tolist())
