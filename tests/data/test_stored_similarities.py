"""A dataset's `independent=True` is audited at load time, unless the dataset is built in."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mdabench
from helpers import full_view
from mdabench.data import store
from mdabench.data.auditing.stored_similarities import find_label_traces
from mdabench.data.catalogue import imported_path
from mdabench.data.loading import build_unaudited_dataset, resolve_dataset

DATASET_SOURCE = """
import numpy as np
from mdabench import Dataset, Entities, Similarity

def load():
    rng = np.random.default_rng(0)
    labels = rng.random((70, 30)) < 0.2
    derived, honest = (Similarity(table @ table.T, independent=True) for table in (labels * 1.0, rng.random((70, 4))))
    drugs = Entities("drug", [f"d{i}" for i in range(70)], primary=derived, others={"shared": derived, "shape": honest})
    return Dataset(labels, drugs, Entities("target", [f"t{i}" for i in range(30)]))
"""


@pytest.fixture
def unaudited():
    Path("drugs.py").write_text(DATASET_SOURCE)
    return build_unaudited_dataset(resolve_dataset("drugs.py:load"))


@pytest.mark.parametrize("route", ["file", "object", "import"])
def test_no_model_gets_a_derived_similarity_that_is_marked_independent(unaudited, route):
    store.save(unaudited, imported_path("drugs"))
    dataset = {"file": "drugs.py:load", "object": unaudited, "import": "drugs"}[route]
    rows = full_view(dataset).rows
    assert (rows.has_primary, list(rows.others)) == (False, ["shape"])
    notes = mdabench.dataset_card(dataset).notes
    assert [note.split()[1] for note in notes if "is label-derived" in note] == ["primary", "shared"]


def test_an_honest_dataset_keeps_its_fingerprint(unaudited):
    honest = replace(unaudited, rows=replace(unaudited.rows, primary=unaudited.rows.others["shape"], others={}))
    assert mdabench.load_dataset(honest).fingerprint == honest.fingerprint


def test_new_values_are_audited_again_under_an_unchanged_fingerprint(unaudited):
    honest, derived = (
        replace(
            unaudited, rows=replace(unaudited.rows, primary=unaudited.rows.others[key].computed_from("v1"), others={})
        )
        for key in ("shape", "shared")
    )
    assert honest.fingerprint == derived.fingerprint
    assert (list(find_label_traces(honest)), list(find_label_traces(derived))) == ([], [("rows", "primary")])


def test_built_in_datasets_are_not_audited_at_load_time(monkeypatch):
    monkeypatch.setattr("mdabench.data.loading.exclude_label_derived_similarities", pytest.fail)
    assert np.any(mdabench.load_dataset("demo").labels)
