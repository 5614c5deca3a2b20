"""The built-in input of target genes."""

from helpers import run
from mdabench_datasets import mirtarbase


def test_mirtarbase_gives_the_functional_targets_of_human_mirnas(tmp_path, monkeypatch):
    lines = [
        "ID,miRNA,Species (miRNA),Target Gene,Species (Target Gene),Support Type",
        *["1,hsa-miR-1-3p,Homo sapiens,AAA,Homo sapiens,Functional MTI"] * 2,
        "2,hsa-miR-1-3p,Homo sapiens,BBB,Homo sapiens,Non-Functional MTI",
        "3,hsa-miR-1-3p,Homo sapiens,Ccc,Mus musculus,Functional MTI",
        "4,mmu-miR-1-3p,Mus musculus,DDD,Homo sapiens,Functional MTI",
    ]
    (tmp_path / "targets.csv").write_text("\n".join(lines))
    monkeypatch.setattr(mirtarbase, "fetch", lambda name: tmp_path / "targets.csv")
    assert mirtarbase.targets() == [("hsa-miR-1-3p", "AAA")]


def test_no_model_takes_them_into_the_past(demo, monkeypatch):
    genes = [(name, f"gene {number % 7}") for number, name in enumerate(demo.rows.names)]
    monkeypatch.setattr(mirtarbase, "targets", lambda: genes)
    assert run("kronrls", "5fcv", demo, row_inputs={"mirtarbase": None}).metrics
    for source in (None, genes):
        assert "after the cut-off" in run("kronrls", "temporal", demo, row_inputs={"mirtarbase": source}).not_applicable
