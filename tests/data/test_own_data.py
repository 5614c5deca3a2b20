import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mdabench
from helpers import ROOT, full_view, run
from mdabench import MdabenchError, audit_similarity
from mdabench_datasets.mirbase import without_locus


@pytest.fixture
def files(demo):
    """A bare drug-target list, with one independent and one leaky similarity, each in a shuffled order."""
    drugs, targets = np.array([f"D{i}" for i in range(57)]), np.array([f"T{j}" for j in range(41)])
    pd.DataFrame({"drug": drugs[demo.links.rows], "target": targets[demo.links.columns]}).to_csv(
        "links.csv", index=False
    )
    for name, values, names in (
        ("tree", demo.columns.primary.values, targets),
        ("gip", full_view(demo).rows.gip, drugs),
    ):
        pd.DataFrame(values, names, names).sample(frac=1, random_state=0).to_csv(f"{name}.csv")


@pytest.mark.parametrize("model", ["nimcgcn", "mgcnss"])
def test_the_main_models_run_on_a_bare_pair_list(files, model):
    record = run(model, "5fcv", "links.csv", settings={"epochs": 100}, out="out")
    assert record.metrics["auroc"].mean > 0.6
    assert record.notes == [
        f"The dataset has no usable {kind} similarity, so GIP stands in." for kind in ("drug", "target")
    ]
    assert Path("out/links-csv/5fcv.md").exists()


def test_an_import_is_aligned_by_name_and_outlives_its_files_and_the_cache(files, demo, cli):
    cli("data", "import", "links.csv", "--name", "Mine", "--column-similarity", "tree.csv", "--independent", "columns")
    direct = mdabench.load_dataset("links.csv", column_similarity="tree.csv", independent="columns")
    Path("links.csv").unlink()
    cli("cache", "clear", "--downloads")
    kept = mdabench.load_dataset("mine")
    seen = full_view(kept).columns
    order = [int(name[1:]) for name in seen.names]
    np.testing.assert_allclose(seen.primary, demo.columns.primary.values[order][:, order], atol=1e-7)
    assert kept.fingerprint == direct.fingerprint
    assert "mine" in [each["name"] for each in json.loads(cli("list", "datasets", "--json"))]
    assert "auroc" in cli("run", "--model", "degree", "--dataset", "mine", "--jobs", 1)


@pytest.mark.parametrize(
    ("options", "side", "reason"),
    [
        (["--column-similarity", "tree.csv"], "columns", "was not declared --independent"),
        (["--column-similarity", "tree.csv", "--independent", "rows"], "columns", "was not declared --independent"),
        (["--row-similarity", "gip.csv", "--independent", "both"], "rows", "is label-derived"),
    ],
)
def test_a_similarity_reaches_no_model_unless_declared_and_clean(files, cli, options, side, reason):
    printed = cli("data", "import", "links.csv", "--name", "mine", *options)
    assert "MISIM is not" in next(line for line in printed.splitlines() if reason in line)
    assert not getattr(full_view(mdabench.load_dataset("mine")), side).has_primary


def test_an_import_overwrites_nothing_by_accident(files, cli):
    cli("data", "import", "links.csv", "--name", "mine")
    before = mdabench.load_dataset("mine").fingerprint
    for name, message in (("mine", "--replace"), ("hmdd2", "already named"), ("../up", "cannot name")):
        assert message in cli("data", "import", "links.csv", "--name", name, fails=True)
    assert "gip.csv" in cli("data", "import", "gip.csv", "--name", "mine", "--replace", fails=True)
    assert mdabench.load_dataset("mine").fingerprint == before


def test_a_similarity_that_does_not_fit_is_refused(files, demo):
    np.save("labels.npy", demo.labels)
    np.save("small.npy", np.eye(56))
    np.save("negative.npy", -np.eye(57))
    pd.read_csv("gip.csv", index_col=0).drop(index="D7", columns="D7").to_csv("lacking.csv")
    for links, similarity, message in (
        ("labels.npy", "small.npy", r"small\.npy is 56 x 56, but 57 rows"),
        ("labels.npy", "negative.npy", "row 1: value 1 is -1"),
        ("links.csv", "lacking.csv", "no row named 'd7'"),
        ("links.csv", "small.npy", "Put the names in"),
    ):
        with pytest.raises(MdabenchError, match=message):
            mdabench.load_dataset(links, row_similarity=similarity)


def test_an_import_of_format_1_opens_whole(tmp_path):
    (folder := tmp_path / "mdabench_data" / "datasets").mkdir(parents=True)
    shutil.copy(ROOT / "tests/stored" / "dataset-1.npz", folder / "old.npz")
    data = mdabench.load_dataset("old")
    assert (data.fingerprint, data.cutoff, data.synthetic) == ("732b3b411ac4da5d4efe81cd", 2016, True)
    (folder / "old.npz").write_bytes((folder / "old.npz").read_bytes()[:900])
    with pytest.raises(MdabenchError, match="is damaged"):
        mdabench.load_dataset("old")


def test_an_import_of_format_2_opens_whole(tmp_path):
    (folder := tmp_path / "mdabench_data" / "datasets").mkdir(parents=True)
    shutil.copy(ROOT / "tests/stored" / "dataset-2.npz", folder / "old.npz")
    data = mdabench.load_dataset("old")
    assert data.fingerprint == "6e2735595820ecb18c491cd6"
    assert data.rows.find("syn-mir-2") == data.rows.find("syn-mir-1")


def test_an_import_of_format_1_gets_the_synonyms_that_it_missed(mirror, tmp_path, monkeypatch):
    names, headings = ["colon cancer", "Colonic Neoplasms", "Asthma"], [[], ["Colonic Neoplasms"], ["Asthma"]]
    diseases = mdabench.Entities("disease", names, annotations={"heading": headings})
    mirnas = mdabench.Entities("miRNA", ["hsa-mir-21", "hsa-mir-155", "hsa-mir-17"])
    with monkeypatch.context() as patch:
        patch.setattr("mdabench.data.store.FORMAT_VERSION", 1)
        mdabench.import_dataset(mdabench.Dataset(np.eye(3), mirnas, diseases), "old")
    assert mdabench.load_dataset("old").columns.twins.tolist() == [0, 0, 1]


def test_loci_and_repeated_names_are_twins_and_mirnas_become_rows():
    Path("m.csv").write_text(",mir-1-1,mir-1-2,mir-2\nd1,1,0,0\nd1 ,0,1,1\nd2,0,0,1\n")
    data = mdabench.load_dataset("m.csv", annotate=False)
    assert (data.rows.kind, data.rows.twins.tolist(), data.columns.twins.tolist()) == ("miRNA", [0, 0, 1], [0, 0, 1])


def test_without_mesh_the_user_must_choose_to_go_on():
    Path("links.csv").write_text("lncRNA,disease\nH19,Asthma\nXIST,Breast cancer\n")
    with pytest.raises(MdabenchError, match=r"dataset\.annotate=false"):
        mdabench.load_dataset("links.csv")
    assert mdabench.load_dataset("links.csv", annotate=False).columns.primary is None


def test_diseases_are_matched_to_mesh_and_the_rest_reported(mirror):
    names = ["Breast Neoplasms", "breast cancer", "D008175", "Asthma", "Made-up ailment"]
    Path("links.csv").write_text("lncRNA,disease\n" + "".join(f"L{i},{name}\n" for i, name in enumerate(names)))
    diseases = mdabench.load_dataset("links.csv").columns
    assert len(diseases.find("breast cancer")) == 2
    breast, lung, unknown = (diseases.names.index(name) for name in ("breast cancer", "d008175", "made-up ailment"))
    assert diseases.primary.values[breast, lung] > diseases.primary.values[breast, unknown] == 0
    assert mdabench.dataset_card("links.csv").not_in_mesh == ["made-up ailment"]


def test_hmdds_workbooks_import_as_they_are(mirror):
    for version in ("v2.0", "v3.2"):
        mdabench.import_dataset(mirror / f"hmdd/{version}.xlsx", version.replace(".", ""))
    old, new = mdabench.load_dataset("v20"), mdabench.load_dataset("v32")
    assert (old.shape, old.links.size, new.shape, new.links.size) == ((578, 380), 6441, (1206, 894), 18_732)
    loci = [*map(without_locus, old.rows.names)]
    assert (len(set(loci)), len({(loci[i], j) for i, j in zip(*old.links, strict=True)})) == (495, 5425)
    assert len(set(old.rows.twins)) == len(set(mdabench.load_dataset("hmdd2").rows.twins))
    assert len(old.columns.find("Colon Neoplasms")) == 2
    assert (np.bincount(new.columns.twins) > 1).sum() >= 53
    assert run("degree", "temporal", new).positives > 6000


@pytest.mark.parametrize(
    ("file", "dataset", "verdict"),
    [
        ("nimcgcn-mirna-similarity.csv", "hmdd2", "label-derived"),
        ("nimcgcn-disease-similarity.csv", "hmdd2", "label-derived"),
        ("mgcnss-disease-gip.txt", "hmdd2", "label-derived"),
        ("mirna-similarity.csv", "hmdd2-577", "label-derived"),
        ("semantic-1.txt", "hmdd2", "no trace found"),
        ("semantic-2.txt", "hmdd2", "no trace found"),
        ("mgcnss-mirna-lncrna-similarity.txt", "hmdd2", "no trace found"),
        ("mgcnss-disease-lncrna-similarity.txt", "hmdd2", "no trace found"),
        ("disease-similarity.csv", "hmdd2-577", "no trace found"),
    ],
)
def test_the_audit_on_published_matrices(mirror, cli, file, dataset, verdict):
    findings = json.loads(cli("data", "audit", mirror / dataset / file, "--dataset", dataset, "--json"))
    assert [finding["verdict"] for finding in findings] == [verdict]


@pytest.mark.parametrize("name", ["hmdd2", "hmdd2-577"])
def test_the_audit_passes_mirbase_families(mirror, name):
    data = mdabench.load_dataset(name)
    families = [set(each) for each in data.rows.annotations["family"]]
    related = np.array([[bool(a & b) for b in families] for a in families], dtype=float)
    assert audit_similarity(related, data.labels).verdict == "no trace found"


@pytest.mark.parametrize(("found_share", "verdict"), [(0.4, "no trace found"), (0.5, "label-derived")])
def test_an_independent_similarity_that_predicts_well_passes_until_the_links_determine_it(found_share, verdict):
    """The second case is the documented false alarm: own links predict the similarity with an R² of 0.69."""
    from helpers import bare

    rng = np.random.default_rng(0)
    rows, columns = rng.random((200, 2)), rng.random((80, 2))
    labels = np.linalg.norm(rows[:, None] - columns, axis=2) < 0.2
    labels &= rng.random(labels.shape) < found_share  # as in any real data, not every link has been found
    similarity = np.exp(-30 * np.square(rows[:, None] - rows).sum(axis=2))

    class Vote:
        def fit(self, view, context):
            nodes = [int(name[1:]) for name in view.rows.names]
            return similarity[np.ix_(nodes, nodes)] @ view.labels

    assert run(Vote, "5fcv", bare(labels)).metrics["auroc"].mean > 0.9
    assert audit_similarity(similarity, labels).verdict == verdict


def test_the_audit_flags_functional_similarity_from_all_labels():
    data = mdabench.load_dataset("demo", rows=400, columns=200, links=1200)
    view = full_view(data)
    audit = audit_similarity(view.rows.primary, view.labels > 0)
    assert (audit.verdict, audit.functional_share) == ("label-derived", 1)
