"""Declared inputs are aligned, audited and ranked. Undeclared ones are found."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings, strategies as st

import mdabench
from helpers import MDABENCH, SMALL, generated, installed_names, quick, run
from mdabench import MdabenchError
from mdabench.results.records import save_record


def seen(data, protocol="5fcv", **options):
    """The view of the first fit."""
    views = []

    class Looks:
        def fit(self, view, context):
            views.append(view)
            return context.fit("degree", view)

    run(Looks, protocol, data, **options)
    return views[0]


def features_of(data, side="rows", width=6):
    """Random, and equal for twins."""
    entities = getattr(data, side)
    return pd.DataFrame(np.random.default_rng(0).random((len(entities), width))[entities.twins], entities.names)


@pytest.mark.parametrize("protocol", ["5fcv", "temporal"])
@settings(max_examples=3)
@given(seed=st.integers(0, 10_000))
@pytest.mark.usefixtures("skip_verification")
def test_every_form_of_an_input_reaches_the_same_nodes(protocol, seed):
    data = generated(seed)
    table = features_of(data)
    square = table @ table.T
    table.sample(frac=1, random_state=seed).to_csv("table.csv")
    square.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=1).to_csv("square.csv")
    np.save("square.npy", square)
    forms = {
        "file": "table.csv",
        "array": table.to_numpy(),
        "tensor": torch.tensor(table.to_numpy()),
        "frame": table.iloc[::-1].reset_index(),
        "dict": {name: row.to_numpy() for name, row in table.iterrows()},
    }
    view = seen(data, protocol, row_inputs=forms | {"named": "square.csv", "bare": "square.npy"})
    names = list(view.rows.names)
    for form in forms:
        np.testing.assert_allclose(view.rows.inputs[form], table.loc[names], atol=1e-6)
    for form in ("named", "bare"):
        np.testing.assert_allclose(view.rows.inputs[form], square.loc[names, names], atol=1e-5)
    assert not view.rows.inputs["file"].flags.writeable


@pytest.mark.usefixtures("skip_verification")
def test_inputs_follow_the_view_without_its_new_nodes(demo):
    rows, columns = features_of(demo), features_of(demo, "columns")
    view = seen(demo, "new-disease", row_inputs={"x": rows}, column_inputs={"x": columns @ columns.T}).without_new
    names = list(view.columns.names)
    np.testing.assert_allclose(view.columns.inputs["x"], (columns @ columns.T).loc[names, names], atol=1e-5)
    assert view.rows.inputs["x"].shape == rows.shape


@pytest.mark.usefixtures("skip_verification")
def test_words_are_matched_through_synonyms_and_the_rest_get_zeros(hmdd2, capsys):
    lines = [f"id,{name.replace('mir', 'miR')}-5p,human,gene{n % 7}" for n, name in enumerate(hmdd2.rows.names[:99])]
    lines += ["id,hsa-miR-21-3p,human,EXTRA", "id,mmu-miR-155,mouse,other", "id,miR-155,human,extra"]
    Path("targets.csv").write_text("\n".join(["ID,miRNA,Species,Gene", *lines]))
    view = seen(hmdd2, row_inputs={"targets": "targets.csv"}, progress=True)
    targets = view.rows.inputs["targets"]
    assert {view.rows.names[row] for row in np.flatnonzero(targets[:, 0])} == {"hsa-mir-21", "hsa-mir-155"}
    assert f"8 words for {targets.any(axis=1).sum()} of 489 miRNAs" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.iloc[:4], "matches only 4 of the 57 miRNAs"),
        (lambda table: table.rename(index=lambda name: f"x{name}"), "matches only 0 of"),
        (lambda table: table.mask(table > 0.99), "nan, which is no finite number"),
        (lambda table: pd.concat([table, table.iloc[:1]]), "twice"),
        (lambda table: table.to_numpy()[1:], "has 56 rows and no names"),
        (lambda table: table.to_numpy()[:, :, None], "must be a file, a matrix"),
        (lambda table: (table @ table.T).iloc[1:], "only one of its edges has"),
        (lambda table: table.assign(note="checked"), "has numbers in column 2 and text in others"),
        (lambda table: "absent.csv", "Cannot read absent.csv"),
    ],
)
def test_a_bad_input_stops_before_any_fit(demo, change, message):
    with pytest.raises(MdabenchError, match=message):
        run("degree", "5fcv", demo, row_inputs={"x": change(features_of(demo))})
    assert mdabench.cache_info().fits == 0


def test_a_file_without_names_cannot_follow_a_list_of_pairs():
    Path("links.csv").write_text("drug,target\n" + "".join(f"d{i % 11},t{i % 7}\n" for i in range(40)))
    np.save("features.npy", np.ones((11, 3)))
    with pytest.raises(MdabenchError, match="no order that it could follow"):
        run("degree", "5fcv", "links.csv", row_inputs={"x": "features.npy"})


MODELS = """
import pandas as pd

def product(rows, columns):
    return rows @ columns.T

class Reads:
    def fit(self, view, context):
        rows, columns = (pd.read_csv(f"{side}.csv", index_col=0) for side in ("rows", "columns"))
        return product(rows, columns).loc[list(view.rows.names), list(view.columns.names)]

class Declares:
    def fit(self, view, context):
        return product(view.rows.inputs["u"], view.columns.inputs["v"])

class Honest:
    needs = ("targets",)

    def fit(self, view, context):
        targets = view.rows.inputs["targets"]
        return targets @ targets.T @ view.labels
"""


def test_embeddings_of_all_links_get_no_rank_and_are_found_once_declared(hmdd2, cli):
    Path("mine.py").write_text(MODELS)
    left, values, right = np.linalg.svd(hmdd2.labels.astype(float), full_matrices=False)
    pd.DataFrame(left[:, :64] * values[:64], hmdd2.rows.names).to_csv("rows.csv")
    pd.DataFrame(right[:64].T, hmdd2.columns.names).to_csv("columns.csv")

    line = json.loads(cli("run", "--model", "mine.py:Reads", "--json", "--jobs", 1))
    assert (line["undeclared_inputs"], line["published_rank"]) == (["columns.csv", "rows.csv"], None)
    printed = cli("run", "--model", "mine.py:Reads", "--jobs", 1)
    assert all(text in printed for text in ("--row-input NAME=FILE", "Look for a leak", "depends-on-names"))
    assert "\n## unverified results" in Path(line["board"]).read_text().partition("mine.py:Reads")[0]
    assert "it is unverified" in cli("leaderboard", "verify", fails=True)
    assert "differ in unverified" in cli("compare", "mine.py:Reads", "stack", fails=True)
    assert "no-undeclared-input" in mdabench.check_plugin("mine.py:Reads")

    declared = "run", "--model", "mine.py:Declares", "--row-input", "u=rows.csv", "--column-input", "v=columns.csv"
    assert "It is label-derived" in cli(*declared, "--jobs", 1, fails=True)
    leaky = json.loads(cli(*declared, "--leak", "derived-input", "--json", "--jobs", 1))
    assert (leaky["leaks"], leaky["board"]) == (["derived-input"], None)
    assert leaky["metrics"]["auroc_warm"]["mean"] > 0.99


def test_an_honest_input_is_named_and_ranked_with_the_published_rows(mirror, cli):
    Path("mine.py").write_text(MODELS)
    declared = "--row-input", f"targets={mirror / 'mirtarbase/strong-evidence.csv'}"
    line = json.loads(cli("run", "--model", "mine.py:Honest", *declared, "--json", "--jobs", 1))
    assert (line["label"], line["undeclared_inputs"]) == ("mine.py:Honest (inputs: targets)", [])
    assert line["published_rank"]["of"] > 5
    assert line["inputs"][0]["verdict"] == "no trace found"
    assert "--row-input targets=strong-evidence.csv" in Path(line["board"]).read_text()
    assert mdabench.check_plugin("mine.py:Honest") == {}
    assert "list it in the model's `needs`" in mdabench.check_plugin("mine.py:Declares")["shape"]


@pytest.mark.usefixtures("skip_verification")
def test_an_input_is_part_of_the_cache_key_of_the_export_and_of_a_prediction(demo):
    Path("mine.py").write_text(MODELS)
    mdabench.import_dataset(demo, "kept")
    table = features_of(demo)
    first, second = (run("mine.py:Honest", "5fcv", "kept", row_inputs={"targets": x}) for x in (table, table**4))
    assert first.metrics != second.metrics
    assert first.table == run("degree", "5fcv", "kept").table
    folder = mdabench.export_splits("folds", "5fcv", "kept", row_inputs={"targets": table})[0]
    np.testing.assert_allclose(np.loadtxt(folder / "row_input_targets.csv", delimiter=","), table, atol=1e-6)
    options = {"model": "mine.py:Honest", "dataset": "kept", "row_inputs": {"targets": table}}
    assert mdabench.predict(demo.columns.names[0], **options).candidates


def test_a_record_never_makes_verify_read_an_input_file(demo):
    features_of(mdabench.load_dataset("demo")).to_csv("x.csv")
    record = run("kronrls", "5fcv", "demo")
    save_record(record.model_copy(update={"config": record.config.but(row_inputs={"x": "x.csv"})}), Path("record.json"))
    (checked,) = mdabench.verify_records(["record.json"], rerun=True, jobs=1)
    assert "its input x is not at hand" in checked.message


@pytest.mark.usefixtures("skip_verification")
def test_an_entry_names_only_the_inputs_that_its_model_read(demo):
    Path("mine.py").write_text(MODELS)
    inputs = {"targets": features_of(demo), "unread": features_of(demo)}
    assert run("mine.py:Honest", "5fcv", demo, row_inputs=inputs).label == "mine.py:Honest (inputs: targets)"
    with_inputs, plain = run("kronrls", "5fcv", demo, row_inputs=inputs), run("kronrls", "5fcv", demo)
    assert (with_inputs.label, with_inputs.inputs, with_inputs.relative_path) == ("kronrls", [], plain.relative_path)


@pytest.mark.usefixtures("skip_verification")
def test_input_files_of_one_name_give_two_entries(demo):
    Path("mine.py").write_text(MODELS)
    for directory, power in (("v1", 1), ("v2", 4)):
        Path(directory).mkdir()
        (features_of(demo) ** power).to_csv(f"{directory}/table.csv")
        run("mine.py:Honest", "5fcv", demo, row_inputs={"targets": f"{directory}/table.csv"}, out="out")
    board = Path("out/demo/5fcv.md").read_text()
    assert [board.count(f"| {prefix}/mine.py:Honest (inputs: targets) |") for prefix in ("v1", "v2")] == [1, 1]


HABITS = {
    "on import": "DATA = np.load('x.npy')\nclass M:\n    def fit(self, v, c): return DATA[0] * c.fit('degree', v)",
    "in the constructor": "class M:\n    def __init__(self): self.x = np.load('x.npy')\n"
    "    def fit(self, v, c): return self.x[0] * c.fit('degree', v)",
    "once, and kept": "KEPT = []\ndef load():\n    KEPT or KEPT.append(np.load('x.npy'))\n    return KEPT[0]\n"
    "class M:\n    def fit(self, v, c): return load()[0] * c.fit('degree', v)",
    "through a helper": "import helper\nclass M:\n    def fit(self, v, c): return helper.DATA[0] * c.fit('degree', v)",
}


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.usefixtures("skip_verification")
def test_a_file_is_found_however_it_is_read_and_is_part_of_the_cache_key(demo, habit, jobs):
    Path("helper.py").write_text("import numpy\nDATA = numpy.load('x.npy')")
    Path("m.py").write_text("import numpy as np\n" + HABITS[habit])
    aurocs = []
    for sign in (1, 1, -1):
        np.save("x.npy", [sign])
        record = run("m.py:M", "5fcv", demo, jobs=jobs)
        assert record.undeclared_inputs == ["x.npy"]
        aurocs.append(record.metrics["auroc"].mean)
    assert aurocs == pytest.approx([aurocs[0], aurocs[0], 1 - aurocs[0]])


@pytest.mark.usefixtures("skip_verification")
def test_the_same_relative_path_in_another_folder_is_another_file(demo, monkeypatch):
    (model := Path("m.py").resolve()).write_text("import numpy as np\n" + HABITS["in the constructor"])
    aurocs = []
    for sign in (1, -1):
        (folder := model.parent / str(sign)).mkdir()
        monkeypatch.chdir(folder)
        np.save("x.npy", [sign])
        aurocs.append(run(f"{model}:M", "5fcv", demo).metrics["auroc"].mean)
    assert sum(aurocs) == pytest.approx(1)


@pytest.mark.usefixtures("skip_verification")
def test_a_checkpoint_is_no_input_unless_another_fit_wrote_it(demo):
    class Checkpoints:
        def fit(self, view, context):
            scores = torch.tensor(context.fit("kronrls", view))
            np.save("own.npy", scores)
            time.sleep(0.02)  # it trains
            torch.save(scores, "best.pt")
            return torch.load("best.pt") + torch.tensor(np.load("own.npy"))

    class KeepsTheFirstFold:
        def fit(self, view, context):
            if not Path("first.npy").exists():
                np.save("first.npy", view.labels)
            return np.load("first.npy")

    assert run(Checkpoints, "5fcv", demo).undeclared_inputs == []
    assert run(KeepsTheFirstFold, "5fcv", demo).undeclared_inputs == ["first.npy"]


def test_no_built_in_model_has_an_undeclared_input():
    """In a new process, where each library is imported for the first time within a fit."""
    short = {key: value for model in installed_names("models") for key, value in quick(model).items()} | {"epochs": 2}
    command = [*MDABENCH, "run", "--model", "all", "--protocol", "temporal", "--json", *SMALL]
    command += [f"--set={key}={value}" for key, value in short.items()]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    assert [json.loads(line)["undeclared_inputs"] for line in lines] == [[]] * len(installed_names("models"))
