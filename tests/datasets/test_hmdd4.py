from pathlib import Path

import numpy as np
import pytest

import mdabench
from helpers import full_view, prepared_folds, run
from mdabench import UNDATED, MdabenchError
from mdabench.authoring.model_checks import view_digest
from mdabench.data.grid import make_grid
from mdabench.data.name_index import NameIndex
from mdabench.data.reference import reference_for

TABLE = """code\tPMID\tmiRNA\tdisease\tdescription
tissue_expression_up\t33000001\thsa-mir-16\tRabies\tA new disease
tissue_expression_up\t33000002\thsa-mir-16\tNarcolepsy\tA miRNA with several loci
target_gene\t34000003\thsa-miR-1258\tSquamous  Cell\xa0Carcinoma of Head and Neck\tUnder a newer heading
target_gene\t30100004\thsa-mir-1258\tGOUT\tFrom a paper that v3.2 missed
target_gene\t35000005\thsa-mir-21\tStomach Neoplasms\tKnown as Gastric Neoplasms
target_gene\t35000006\thsa-mir-12136\tGout\tA new miRNA
"""


@pytest.fixture
def table(mirror):
    Path("v4.txt").write_text(TABLE, encoding="utf-8")
    return Path("v4.txt")


def assert_sees_only(prepared, hmdd32):
    view, expected = prepared.view, full_view(hmdd32)
    assert view_digest(view) == view_digest(expected)
    assert np.array_equal(view.dates, expected.dates)
    for side, other in ((view.rows, expected.rows), (view.columns, expected.columns)):
        assert (side.names, side.annotations) == (other.names, other.annotations)


def test_under_temporal_a_model_sees_exactly_hmdd32(hmdd4, hmdd32):
    (prepared,) = prepared_folds(hmdd4, "temporal")
    assert_sees_only(prepared, hmdd32)
    judged_rows = [prepared.view.rows.names[row] for row in np.flatnonzero(prepared.candidates.any(axis=1))]
    assert len(judged_rows) == 683
    assert not {"hsa-mir-16", "hsa-let-7a", "hsa-mir-125b", "hsa-mir-200"} & set(judged_rows)
    assert np.array_equal(prepared.candidates.any(axis=1)[prepared.tested.rows], np.ones(prepared.tested.size))


@pytest.mark.parametrize(
    ("model", "warm", "matched", "hits"), [("degree", 0.891, 0.5, 0.57), ("recent", 0.900, 0.551, 0.60)]
)
def test_reference_values(hmdd4, model, warm, matched, hits):
    """They come from a program with its own matching of names."""
    record = run(model, "temporal", hmdd4)
    assert 10_000 < record.positives < 11_500
    assert record.metrics["auroc_warm"].mean == pytest.approx(warm, abs=0.005)
    assert record.metrics["auroc_matched"].mean == pytest.approx(matched, abs=0.005)
    assert record.metrics["hits@20"].mean == pytest.approx(hits, abs=0.02)


@pytest.mark.parametrize(
    ("identifier", "earlier_name"),
    [
        ("D000077195", "Squamous Cell Carcinoma, Head and Neck"),
        ("D000077192", "Adenocarcinoma, Lung"),
        ("D000077273", "Carcinoma, Thyroid, Papillary"),
        ("D000077277", "Squamous Cell Carcinoma, Esophageal"),
        ("D000077274", "Carcinoma, Nasopharyngeal"),
        ("D000077216", "Carcinoma, Ovarian"),
        ("C562463", "Carcinoma, Pancreatic"),
        ("C562730", "Adenocarcinoma, Esophageal"),
        ("C536914", "Carcinoma, Thyroid, Medullary"),
        ("D024821", "Metabolic Syndrome"),
        ("D003863", "Depression Disorder"),
    ],
)
def test_a_newer_heading_joins_its_earlier_name(hmdd4, mirror, identifier, earlier_name):
    pairs, grid = np.load(mirror / "hmdd4/pairs.npy"), make_grid(hmdd4)
    mirnas = NameIndex(grid, "rows", reference_for(grid))
    rows = [mirnas.members[mirnas.only_entry(name)][0] for name in pairs[pairs[:, 1] == identifier, 0]]
    assert rows
    assert grid.labels[rows, grid.columns.positions([earlier_name])].all()


def test_no_candidate_is_a_link_of_either_release(mirror):
    from mdabench_datasets.disease_names import DiseaseNames
    from mdabench_datasets.hmdd_tables import evidence

    shortlist = mdabench.predict(all_diseases=True, top=10, model="degree", progress=False)
    data, name_of = mdabench.load_dataset("hmdd4"), DiseaseNames().names_by_id
    rows, columns = (NameIndex(data, axis, reference_for(data)) for axis in ("rows", "columns"))
    reports = {(row[1], row[2]) for row in evidence()}
    reports |= {(mirna, name_of[each]) for mirna, each in np.load(mirror / "hmdd4/pairs.npy").tolist()}
    row_of = {name: rows.find(name).name for name in {mirna for mirna, _ in reports}}
    column_of = {name: columns.find(name).name for name in {disease for _, disease in reports}}
    known = {(row_of[mirna], column_of[disease]) for mirna, disease in reports}
    assert len(known) == make_grid(data).links.size
    assert not known & {(each.mirna, each.disease) for each in shortlist.candidates + shortlist.unchecked}


def test_a_users_table_is_complete_and_dated(table, hmdd32):
    data = mdabench.load_dataset("hmdd4", table=table)
    grid = make_grid(data)
    assert grid.shape == (982, 787)
    later = grid.links.select(grid.dates[grid.links] > grid.cutoff)
    assert sorted(grid.dates[later]) == [33000001, 33000002, 34000003, 35000006, UNDATED]
    (prepared,) = prepared_folds(data, "temporal")
    assert_sees_only(prepared, hmdd32)
    assert prepared.tested.size == 3
    assert np.array_equal(prepared.candidates, prepared.unknown)
    assert prepared.candidates.any(axis=1).all()
    for prepared in prepared_folds(data, "by-paper"):
        assert prepared.view.dates.max() < UNDATED


def test_a_record_never_makes_verify_read_a_table(table):
    run("degree", "temporal", "hmdd4", settings={"dataset.table": table}, out="boards")
    table.unlink()
    outcomes = mdabench.verify_records(out="boards")
    assert {(outcome.passed, "cannot be checked" in outcome.message) for outcome in outcomes} == {(False, True)}


def test_v4_alone_is_told_what_it_lacks(table, mirror):
    for file in (table, mirror / "hmdd4/pairs.npy"):
        assert "lacks most earlier links" in " ".join(mdabench.load_dataset(file).notes)
    assert "lacks most earlier links" not in " ".join(mdabench.load_dataset(mirror / "hmdd/v3.2.xlsx").notes)


def test_mistakes_are_named(hmdd4, mirror):
    with pytest.raises(MdabenchError, match="needs the PMID"):
        run("degree", "by-paper", hmdd4)
    with pytest.raises(MdabenchError, match="later but have no date"):
        run("degree", "temporal", hmdd4, settings={"protocol.cutoff": 33_000_000})
    with pytest.raises(MdabenchError, match=r"no link that HMDD v3\.2 lacks"):
        mdabench.load_dataset("hmdd4", table=mirror / "hmdd/v3.2-causal.xlsx")
