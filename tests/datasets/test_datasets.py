import json

import numpy as np
import pytest

import mdabench
from helpers import quick, run
from mdabench import Dataset, Entities, MdabenchError, Similarity


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("hmdd2", (495, 383, 5430)),
        ("hmdd2-577", (577, 336, 6313)),
        ("hmdd32", (1206, 893, 18_731)),
        ("hmdd32-853", (853, 591, 12_446)),
    ],
)
def test_cards_and_that_every_model_runs(mirror, cli, name, counts):
    card = json.loads(cli("data", "show", name, "--json"))
    assert (card["rows"], card["columns"], card["associations"]) == counts
    assert card["row_twin_groups"] > 0
    assert all(card[field] for field in ("source", "terms", "citation"))
    data = mdabench.load_dataset(name)
    mir_21 = data.rows.find("hsa-mir-21")[0]
    assert data.rows.annotations["family"][mir_21] == ("mir-21",)
    assert "UAGCUUAUCAGACUGAUGUUGA" in data.rows.annotations["sequence"][mir_21]
    assert [locus.partition(":")[0] for locus in data.rows.annotations["locus"][mir_21]] == ["chr17"]
    assert data.rows.annotations["cluster"][mir_21] == ()
    assert data.rows.annotations["cluster"][data.rows.names.index("hsa-mir-20a")] == ("hsa-mir-17",)
    for model in ("nimcgcn", "mgcnss"):
        assert run(model, "loocv", data, sample=1, settings=quick(model) | {"epochs": 2}).metrics


def test_hmdd32s_headings_and_its_causal_part(hmdd32):
    headings = hmdd32.columns.annotations["heading"]
    assert headings.count(()) == 125
    assert len(set(zip(headings, hmdd32.columns.twins, strict=True))) == len(set(hmdd32.columns.twins)) == 786
    causal = mdabench.load_dataset("hmdd32", causal=True)

    def pairs(data):
        return {(data.rows.names[i], data.columns.names[j].casefold()) for i, j in zip(*data.links, strict=True)}

    assert 4000 < causal.links.size < 6667
    assert pairs(causal) < pairs(hmdd32)


def test_a_name_finds_all_its_columns(hmdd2):
    found = [hmdd2.columns.names[column] for column in hmdd2.columns.find(" stomach  NEOPLASMS")]
    assert found == ["Gastric Neoplasms", "Stomach Neoplasms", "Stomach Neoplasms "]


def test_demo_is_seeded_skewed_and_has_structure_beyond_popularity():
    data = mdabench.load_dataset("demo", rows=300, columns=200, links=3000)
    assert (data.shape, data.links.size) == ((300, 200), 3000)
    assert data.fingerprint == mdabench.load_dataset("demo", rows=300, columns=200, links=3000).fingerprint
    assert data.fingerprint != mdabench.load_dataset("demo", rows=300, columns=200, links=3000, seed=1).fingerprint
    degree = data.labels.sum(axis=0)
    assert degree.min() >= 1
    assert degree.max() > 10 * np.median(degree)

    class ByTree:
        def fit(self, view, context):
            return view.labels @ view.columns.primary

    tree, degree = (run(model, "new-disease", data).metrics["auroc"].mean for model in (ByTree, "degree"))
    assert tree > degree + 0.02


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda side: Dataset(np.full((2, 2), 2), side, side), "matrix of 0 and 1"),
        (lambda side: Dataset(np.ones((2, 3)), side, side), "2 x 2 matrix"),
        (lambda side: Dataset(np.zeros((2, 2)), side, side), "no links"),
        (lambda side: Entities("gene", ["a", "a"]), "'a' is repeated"),
        (lambda side: Entities("gene", ["a"], primary=Similarity(np.eye(2), independent=True)), "1 x 1 and finite"),
        (lambda side: mdabench.load_dataset("demo", rows=60_000), "past the limit"),
    ],
)
def test_a_malformed_dataset_is_refused(make, message):
    with pytest.raises(MdabenchError, match=message):
        make(Entities("gene", ["a", "b"]))
