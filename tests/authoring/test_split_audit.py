import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import mdabench
from helpers import model_config, prepared_folds
from mdabench import MdabenchError, Pairs
from mdabench.data.similarity import gip


def save(path, links, negatives, names=None, bases=(1, 1)):
    lines = []
    for label, pairs, base in zip((1, 0), (links, negatives), bases, strict=True):
        for i, j in zip(*pairs, strict=True):
            ends = (names.rows.names[i], names.columns.names[j]) if names else (i + base, j + base)
            lines.append(f"{ends[0]}\t{ends[1]}\t{label}\n")
    Path(path).write_text("miRNA\tdisease\tlabel\n" * bool(names) + "".join(lines))


def released(data, by_name=False, bases=(1, 1), **options):
    """Writes the first fold as authors would release it."""
    fold = prepared_folds(data, test_negatives=1, **options)[0]
    names = fold.view if by_name else None
    save("train.txt", fold.view.links, model_config("degree").context(fold).negatives(), names, bases)
    save("test.txt", fold.tested, Pairs.where(fold.candidates), names, bases)
    return fold


def counts(**options):
    return {each.check: each.count for each in mdabench.audit_splits("train.txt", "test.txt", **options).findings}


@settings(max_examples=6)
@given(seed=st.integers(0, 10_000), by_name=st.booleans(), base=st.sampled_from([0, 1]))
def test_nothing_is_found_in_our_own_folds(seed, by_name, base):
    released("demo", by_name, (base, base), seed=seed)
    assert counts() == counts(dataset="demo") == {}


def test_nothing_is_found_in_an_export_of_real_data_with_its_similarities(hmdd2):
    fold, folder = released(hmdd2), mdabench.export_splits("folds")[0]
    similarities = [folder / f"{name}.csv" for name in ("row_gip", "row_primary", "column_integrated", "row_lncrna")]
    assert counts(dataset="hmdd2", graph=folder / "labels.csv", similarity=similarities) == {}

    everything = fold.view.labels + fold.tested.mask(fold.view.shape)
    unit = everything.T / np.linalg.norm(everything.T, axis=1, keepdims=True)
    np.save("blend.npy", 0.8 * fold.view.columns.primary + 0.2 * unit @ unit.T)
    assert counts(dataset="hmdd2", similarity="blend.npy") == {"similarity-from-test-links": 1}


def test_each_planted_fault_is_counted():
    fold = released("demo")
    (m, n), everything = fold.view.shape, fold.view.labels + fold.tested.mask(fold.view.shape)
    np.save("links.npy", everything)
    np.save("adjacency.npy", np.block([[np.eye(n), everything.T], [everything, np.eye(m)]]))
    np.save("gip.npy", np.round(gip(everything), 2))
    for graph in ("links.npy", "adjacency.npy"):
        assert counts(graph=graph) == {"test-links-in-graph": fold.tested.size}
    assert counts(similarity="gip.npy") == {"similarity-from-test-links": 1}

    with Path("train.txt").open("a") as file:
        file.writelines(Path("test.txt").read_text().splitlines(True)[:3])
    assert counts()["test-pairs-in-training"] >= 3

    released("demo", bases=(1, 0))
    assert {"mixed-index-bases", "test-negatives-are-links", "training-negatives-are-links"} <= set(counts())
    released("demo", leaks=["selected-negatives"])
    assert list(counts()) == ["popularity"]
    released("demo", by_name=True, leaks=["twins"])
    assert (counts(), list(counts(dataset="demo"))) == ({}, ["twins-in-training"])


def test_two_files_may_have_their_columns_in_another_order():
    Path("train.txt").write_text("drug,target\na,x\nb,y\nc,x\n")
    Path("test.txt").write_text("target,drug\ny,b\ny,a\n")
    assert counts() == {"test-pairs-in-training": 1}


def test_the_fold_that_mgcnss_released(mirror, cli):
    files = (f"--{name}={mirror / 'mgcnss-fold' / name}.txt" for name in ("train", "test"))
    audit = json.loads(cli("splits", "audit", *files, "--json"))
    found = {each["check"]: each["count"] for each in audit["findings"]}
    assert found.pop("mixed-index-bases") > 0
    expected = {"test-pairs-in-training": 17, "training-negatives-are-links": 50, "test-negatives-are-links": 13}
    assert found == expected | {"popularity": 1086}
    assert audit["popularity"]["their_negatives"] == pytest.approx(0.9456, abs=5e-5)
    assert "17 of them have opposite labels" in audit["findings"][0]["message"]


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        ("1 1 0\n2 2 0\n", {}, "has no pair with the label 1"),
        ("miRNA,disease\na,b\n", {}, "One file has names and the other has indices"),
        ("1 1 1\n900000 2 1\n", {}, "past the limit"),
        ("1 1 1\n2 2 1\n", {"dataset": mdabench.load_dataset("demo", seed=5)}, "are no links of demo"),
    ],
)
def test_mistakes_are_named(test, options, message):
    released("demo")
    Path("test.txt").write_text(test)
    with pytest.raises(MdabenchError, match=message):
        counts(**options)


def test_embeddings_are_traced_to_the_test_links_beside_a_large_scale_column():
    fold, rng = released("demo"), np.random.default_rng(0)
    for links, expected in [
        (fold.view.labels, {}),
        (fold.view.labels + fold.tested.mask(fold.view.shape), {"similarity-from-test-links": 1}),
    ]:
        embeddings = np.linalg.svd(links)[0][:, :8] + 0.005 * rng.normal(size=(len(links), 8))
        np.save("embeddings.npy", np.column_stack([rng.uniform(1e6, 1e8, len(links)), embeddings]))
        assert counts(similarity="embeddings.npy") == expected
