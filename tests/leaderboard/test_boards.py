import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import mdabench
from helpers import ROOT, SMALL, run
from mdabench import MdabenchError, ModelSpec
from mdabench.results.records import save_record
from mdabench_plugins.models.naive import Degree

pytestmark = pytest.mark.usefixtures("skip_verification")


class Vote:
    def __init__(self, power=1.0):
        self.power = power

    def fit(self, view, context):
        return view.rows.gip**self.power @ view.labels


def tables(board):
    sections = Path(board).read_text().split("\n## ")[1:]
    return {
        section.splitlines()[0]: [line.split(" | ")[1] for line in section.splitlines() if line.startswith("|")][2:]
        for section in sections
    }


def test_rows_share_a_table_only_on_the_same_folds_and_a_rerun_replaces_its_row(demo):
    for options in ({}, {}, {"settings": {"power": 2}}, {"seed": 1}, {"test_negatives": 1}):
        run(Vote, "5fcv", demo, out="out", **options)
    found = tables("out/demo/5fcv.md")
    assert list(found) == ["synthetic data", "synthetic data, seed 1", "synthetic data, test negatives 1:1"]
    assert sorted(found["synthetic data"]) == ["Vote", "Vote (power=2.0)", "degree", "random"]
    assert all(len(rows) >= 3 and rows[-1] == "random" for rows in found.values())


def test_a_sample_has_a_table_of_its_own(demo):
    for sample in (None, 10):
        run("degree", "loocv", demo, out="out", sample=sample)
    assert list(tables("out/demo/loocv.md")) == ["synthetic data", "synthetic data, sampled: 10 fits"]


def test_a_record_round_trips_and_names_no_node_or_path(demo):
    record = run(Vote, "loocv", demo, out="out", sample=20)
    path = Path("out", record.relative_path)
    assert mdabench.read_record(path) == record
    assert not any(text in path.read_text() for text in ("syn-mir", "Synthetic disease", str(Path.cwd())))


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_record_of_each_format_opens(version):
    record = mdabench.read_record(ROOT / "tests/stored" / f"record-{version}.json")
    assert (record.label, record.fits) == ("mgcnss (epochs=3)", 2)
    assert record.config.command.startswith(
        "mdabench run --model mgcnss --protocol 5fcv --dataset demo --folds 2 --set"
    )
    assert mdabench.compare(record, record).differences["auroc"].mean == 0


def test_verify_passes_no_record_that_it_cannot_check(demo):
    record = run(Vote, "5fcv", "demo")
    records = {
        "passed": record,
        "fingerprints cannot be checked": run("degree", "5fcv", mdabench.Dataset(demo.labels, demo.rows, demo.columns)),
        "predates verification": record.model_copy(update={"verification": None}),
    }
    for expected, stored in records.items():
        Path("record.json").write_text(stored.to_json())
        (outcome,) = mdabench.verify_records(["record.json"])
        assert outcome.passed if expected == "passed" else (not outcome.passed and expected in outcome.message)


def test_a_damaged_or_newer_record_is_named_and_the_rest_still_build(cli):
    cli("run", "--model", "degree", *SMALL)
    folder = Path("leaderboards/demo/records/5fcv")
    good = next(folder.glob("degree-*.json")).read_text()
    (folder / "cut.json").write_text(good[:200])
    (folder / "newer.json").write_text(good.replace('"format": 4', '"format": 5'))
    cli("run", "--model", "degree", *SMALL)
    assert list(tables("leaderboards/demo/5fcv.md").values()) == [["degree", "random"]]
    assert "cut.json is no valid record" in cli("compare", folder / "cut.json", "degree", fails=True)
    assert "Upgrade mdabench" in cli("compare", folder / "newer.json", "degree", fails=True)


def test_names_stay_text_and_inside_the_folder(demo):
    from dataclasses import replace

    name = "../../a|b <img src=x> [c](http://d) *e* `f`\n# _g_ \x1b[31m"
    result = mdabench.run(ModelSpec(name, "", Degree), "5fcv", replace(demo, name=name), out="out/deep", jobs=1)
    assert {path.parts[:2] for path in Path("out").rglob("*")} == {("out", "deep")}
    page = MarkdownIt("commonmark").enable("table").render(result.board.read_text())
    assert "<td>../../a|b &lt;img src=x&gt; [c](http://d) *e* `f` # _g_  [31m</td>" in page
    assert not any(tag in page for tag in ("<img", "<a ", "<em>"))


def test_compare_by_name_and_by_file(demo, cli):
    degree = run("degree", "5fcv", demo, out="leaderboards")
    vote = run(Vote, "5fcv", demo).model_copy(update={"stochastic": False})
    save_record(vote, Path("leaderboards", vote.relative_path))
    run(Vote, "5fcv", demo, out="leaderboards", settings={"power": 3})
    by_name = json.loads(cli("compare", "vote", "degree", "--json"))
    assert by_name == json.loads(cli("compare", Path("leaderboards", vote.relative_path), "degree", "--json"))
    for name, difference in by_name["differences"].items():
        assert difference["mean"] == pytest.approx(vote.metrics[name].mean - degree.metrics[name].mean, abs=1e-6)
        assert difference["low"] < difference["mean"] < difference["high"]
    assert mdabench.compare("degree", "random").differences["auroc_warm"].p_value < 0.001
    assert "Vote (power=3.0)" in cli("compare", "Vote (power=3.0)", "degree")


def test_compare_refuses_what_is_not_comparable(demo):
    first, second = (run("degree", "5fcv", demo, out="leaderboards", test_negatives=n) for n in (1, 5))
    with pytest.raises(MdabenchError, match="differ in test negatives"):
        mdabench.compare(first, second)
    with pytest.raises(MdabenchError, match="Several records fit"):
        mdabench.compare("degree", "random")
    run("degree", "temporal", demo, out="leaderboards")
    with pytest.raises(MdabenchError, match="--protocol temporal"):
        mdabench.compare("degree", "random")
    assert mdabench.compare("degree", "random", protocol="temporal").first.fits == 1
    with pytest.raises(MdabenchError, match="Did you mean 'degree'"):
        mdabench.compare("degre", "random")
