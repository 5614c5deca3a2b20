import csv
import json
import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import mdabench
from helpers import ROOT, run
from mdabench import MdabenchError, ModelSpec
from mdabench.leaderboard.admission import ROUNDING, check_record
from mdabench.leaderboard.publishing import save_on_board
from mdabench.presentation.latex import escape_latex
from mdabench.results.records import Estimate, Plugin
from mdabench_plugins.models.naive import Degree

OUT = Path("leaderboards")
FOLDER = OUT / "demo/records/5fcv"
HOSTILE = "=../../a|b <img src=x onerror=alert(1)> $\\input{x}$ %"


def add(model, **options):
    return run(model, "5fcv", "demo", out=OUT, **options)


def rows():
    return {row["model"]: row for row in csv.DictReader((OUT / "demo/5fcv.csv").read_text("utf-8-sig").splitlines())}


def resealed(record, name="copy.json", **fields):
    (path := FOLDER / name).write_text(record.model_copy(update=fields).to_json())
    return path


def test_build_writes_every_format_and_check_finds_any_drift(cli):
    kronrls = add("kronrls")
    assert "differs from the records" in cli("leaderboard", "build", "--check", fails=True)
    cli("leaderboard", "build")
    assert "up to date" in cli("leaderboard", "build", "--check")

    gap, row = mdabench.compare("kronrls", "degree").differences["auroc_warm"], rows()["kronrls"]
    assert float(row["auroc_warm"]) == kronrls.metrics["auroc_warm"].mean
    assert float(row["against_degree_low"]) == pytest.approx(gap.low, abs=1e-7)
    for file in ("demo/5fcv.md", "demo/5fcv.tex", "demo/5fcv.html", "models/kronrls.html", "index.html"):
        assert f"{gap.mean:+.4f}" in (OUT / file).read_text()
    plots = set(OUT.glob("demo/plots/*.svg"))
    assert len(plots) == (OUT / "demo/5fcv.md").read_text().count("](plots/") == 5

    page = OUT / "demo/5fcv.md"
    page.write_text(page.read_text().replace("0.8", "0.9", 1))
    assert f"{page} differs" in cli("leaderboard", "build", "--check", fails=True)
    add("neighbours")
    assert "](plots/" not in page.read_text()
    cli("leaderboard", "build")
    assert not plots & set(OUT.glob("demo/plots/*.svg"))


def test_a_check_needs_no_exports_but_refuses_outdated_ones(blank_plots):
    add("kronrls")
    mdabench.build_leaderboards()
    for export in (*OUT.rglob("*.html"), OUT / "demo/5fcv.csv"):
        export.unlink()
    assert mdabench.build_leaderboards(check=True).changed == []
    (OUT / "demo/5fcv.tex").write_text((OUT / "demo/5fcv.tex").read_text() + "old")
    assert mdabench.build_leaderboards(check=True).changed == [OUT / "demo/5fcv.tex"]


def test_rows_near_the_leader_are_marked(blank_plots):
    add("degree")
    add(ModelSpec("twin", "", Degree))
    mdabench.build_leaderboards()
    found = {name: (row["rank"], row["ties_with_leader"]) for name, row in rows().items()}
    assert found == {"degree": ("1", "False"), "twin": ("1", "True"), "random": ("3", "False")}


def test_the_command_of_a_row_remakes_it(cli, blank_plots):
    options = {"sampler": "kmeans", "ratio": 2, "seed": 3, "folds": 2, "test_negatives": 1}
    settings = {
        "epochs": 2,
        "views": ["gip", "primary"],
        "early_stopping": False,
        "sampler.clusters": 3,
        "dataset.rows": 40,
    }
    record = add("mgcnss", settings=settings, **options)
    mdabench.build_leaderboards()
    cli(*shlex.split(rows()[record.label]["command"])[1:], "--out", "again", "--jobs", 1, "--fresh")
    assert mdabench.read_record("again" / record.relative_path).metrics == record.metrics


def test_bad_records_are_refused_by_name_and_the_rest_build(cli, blank_plots):
    record = add("kronrls")
    text, other = record.to_json(), record.config.but(model="other")
    (FOLDER / "cut.json").write_text(text[:500])
    (FOLDER / "renamed.json").write_text(text.replace('"kronrls"', '"mine"'))
    (FOLDER / "unsealed.json").write_text(json.dumps({k: v for k, v in json.loads(text).items() if k != "checksum"}))
    resealed(record, "raised.json", metrics=record.metrics | {"auroc_warm": Estimate(mean=0.99)})
    resealed(run("kronrls", "5fcv", "demo", leaks=["full-gip"]), "leaky.json")
    resealed(record, "stray.json", table=record.table.model_copy(update={"data": "other"}))
    resealed(run("kronrls", "new-disease", "demo"), "misplaced.json")
    resealed(record, "older.json", created="2020")
    halved = {
        a: {m: tuple([v / 2 for v in part] for part in both) for m, both in s.items()} for a, s in record.sums.items()
    }
    resealed(record, "fewer.json", config=other, sums=halved)
    reasons = {
        "cut": "is no valid record",
        "renamed": "was edited: it does not match its checksum",
        "unsealed": "was edited",
        "raised": "was edited: its auroc_warm is 0.990000",
        "leaky": "was run with leaks (full-gip)",
        "stray": "cannot be compared with the other rows: it differs from them in data",
        "misplaced": "is in the wrong folder",
        "older": "is the same row as kronrls-",
        "fewer": "cannot be compared with the other rows: it was tested on other links",
    }
    refused = "\n".join(mdabench.build_leaderboards().refused)
    assert [name for name, reason in reasons.items() if f"{name}.json {reason}" not in refused] == []
    assert set(rows()) == {"kronrls", "degree", "random"}
    assert "leaky.json" in cli("leaderboard", "build", "--check", fails=True)


def test_a_run_on_one_large_disease_is_not_taken_for_edited(blank_plots):
    data = mdabench.load_dataset("demo", rows=600, columns=40, links=4000)
    largest = data.columns.names[data.labels.sum(axis=0).argmax()]
    record = run("kronrls", "new-disease", data, disease=[largest], out=OUT)
    totals, weights = record.sums_of("auroc_warm")
    assert abs(totals.sum() / weights.sum() - record.metrics["auroc_warm"].mean) > ROUNDING
    assert mdabench.build_leaderboards().refused == []
    raised = record.metrics | {"auroc_warm": Estimate(mean=record.metrics["auroc_warm"].mean + 0.0001)}
    with pytest.raises(MdabenchError, match="was edited"):
        check_record(record.model_copy(update={"metrics": raised}), "it")


def test_a_record_from_elsewhere_merges_by_copying_even_if_reformatted(blank_plots):
    add("degree")
    theirs = run("kronrls", "5fcv", "demo").model_copy(update={"hardware": "another machine"})
    (FOLDER / "theirs.json").write_text(
        json.dumps(json.loads(theirs.to_json()), indent=4, sort_keys=True), newline="\r\n"
    )
    assert mdabench.build_leaderboards().refused == []
    assert rows()["kronrls"]["hardware"] == "another machine"


def test_build_touches_only_its_own_files(blank_plots):
    add("degree")
    (OUT / "README.md").write_text("mine")
    with pytest.raises(MdabenchError, match="would be lost"):
        mdabench.build_leaderboards()
    (OUT / "README.md").rename(OUT / "demo/notes.md")
    run("degree", "temporal", "demo", out=OUT)
    mdabench.build_leaderboards()
    shutil.rmtree(FOLDER)
    mdabench.build_leaderboards()
    assert {path.stem for path in OUT.glob("demo/*.*")} == {"temporal", "notes"}


def test_verify_checks_intervals_fingerprints_and_reruns(cli):
    record = add("kronrls")
    assert cli("leaderboard", "verify", "--rerun", "--jobs", 1).count("a rerun gives the same figures") == 3
    narrow = record.metrics["auroc"].model_copy(update={"low": record.metrics["auroc"].mean})
    forgeries = {
        "the interval of its auroc": {"metrics": record.metrics | {"auroc": narrow}},
        "its folds are not": {
            "config": record.config.but(seed=1),
            "table": record.table.model_copy(update={"seed": 1}),
        },
        "a rerun gives au": {"config": record.config.but(model="random"), "model": Plugin(name="random")},
        "evil.py:Model is no installed model": {"config": record.config.but(model="evil.py:Model")},
        "is no installed dataset": {"config": record.config.but(dataset="file")},
    }
    Path("evil.py").write_text("open('ran', 'w')")
    for message, fields in forgeries.items():
        assert message in cli("leaderboard", "verify", resealed(record, **fields), "--rerun", "--jobs", 1, fails=True)
    assert not Path("ran").exists()


def test_a_tuned_record_is_rerun_with_its_search():
    pytest.importorskip("optuna", reason="needs the tune extra")
    add("kronrls", tune=4, folds=2, settings={"gip_share": 0.5})
    (checked,) = mdabench.verify_records(models=["kronrls"], rerun=True, jobs=1)
    assert "a rerun gives the same figures" in checked.message


def test_fill_resumes_keeps_to_its_limits_and_lists_the_rest(cli, monkeypatch, blank_plots):
    OUT.mkdir()
    (OUT / "plan.toml").write_text(
        'headline_models = ["kronrls"]\ntables = [{dataset = "demo", protocol = "5fcv"}, '
        '{dataset = "demo", protocol = "loocv", sample = 9, seconds = 0, always = ["kronrls"]}]'
    )
    fill = "leaderboard", "fill", "--model", "kronrls", "--model", "hdmp", "--jobs", 1
    cli(*fill)
    names = {
        folder.name: {path.name.partition("-")[0] for path in folder.glob("*.json")}
        for folder in FOLDER.parent.iterdir()
    }
    controls = {"degree", "random", "recent"}
    assert names == {"5fcv": {*controls, "kronrls", "hdmp"}, "loocv": {*controls, "kronrls"}}
    monkeypatch.setattr("mdabench.studies.filling.records_of", None)
    cli(*fill)

    Path("page.md").write_text("before\n<!-- mdabench: headline -->\nold\n<!-- end -->\nafter\n")
    cli("leaderboard", "build", "--embed", "page.md")
    assert "**demo: loocv, 9 fits**: hdmp (0." in (OUT / "demo/loocv.md").read_text()
    assert "<b>demo: loocv, 9 fits</b>: hdmp (0." in (OUT / "demo/loocv.html").read_text()
    assert "hdmp" not in (OUT / "demo/5fcv.md").read_text().split("## Not run")[1]
    page = Path("page.md").read_text()
    row = rows()["kronrls"]
    assert (
        f"| kronrls | {float(row['auroc_warm']):.4f} / {float(row['auroc_matched']):.4f} ({row['rank']} of 5) |" in page
    )
    assert (page.split()[0], "old" in page, page.split()[-1]) == ("before", False, "after")


def test_hostile_names_stay_text_in_every_format(demo):
    for model in ("kronrls", ModelSpec(HOSTILE, "", Degree)):
        run(model, "5fcv", replace(demo, name=HOSTILE), out="deep/out")
    mdabench.build_leaderboards("deep/out")
    assert [path.name for path in Path("deep").iterdir()] == ["out"]
    (table,), (latex,) = (list(Path("deep").rglob(f"*.{suffix}")) for suffix in ("csv", "tex"))
    assert {row["dataset"] for row in csv.DictReader(table.read_text("utf-8-sig").splitlines())} == {"'" + HOSTILE}
    assert escape_latex("$\\input{x}$ %") == r"\$\textbackslash{}input\{x\}\$ \%"
    assert escape_latex(HOSTILE) in latex.read_text()
    assert "\\input" not in latex.read_text()
    pages = [page.read_text() for page in Path("deep").rglob("*.html")]
    assert [("<img src=x" in page, "&lt;img src=x" in page) for page in pages] == [(False, True)] * 6
    (plot,) = Path("deep").rglob("*-intervals.svg")
    assert any(node.text.startswith(HOSTILE[:45]) for node in ElementTree.parse(plot).iterfind(".//{*}text"))


def test_a_new_model_is_placed_among_the_published_ones(mirror, cli):
    Path("mine.py").write_text(
        "class Mine:\n    def fit(self, view, context):\n        return view.rows.gip @ view.labels\n"
    )
    printed = cli("run", "--model", "mine.py:Mine", "--jobs", 1)
    board = [row for row in json.loads(cli("leaderboard", "show", "--json")) if row["table"] == "Default settings"]
    (own,) = (row for row in board if row["model"] == "mine.py:Mine")
    assert len(board) == 1 + len(list((ROOT / OUT).glob("hmdd2/records/5fcv/*.json"))) > 5
    ranked = [row for row in board if row["rank"]]
    assert f"ranks {own['rank']} of {len(ranked)} with the published results" in printed
    assert "stack" in cli("leaderboard", "show")
    assert json.loads(cli("compare", "mine.py:Mine", "nimcgcn", "--json"))["differences"]["auroc"]["p_value"] < 0.05
    assert mdabench.cache_info().fits == 15
    assert "--dataset hmdd32 --protocol temporal" in cli("leaderboard", "show", "--protocol", "temporal", fails=True)


def test_the_wheel_carries_the_published_records():
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        wheel.extractall("site")
    carried = {path.name for path in Path("site/mdabench/published").rglob("*.*")}
    assert carried == {path.name for path in (ROOT / OUT).glob("*/records/*/*.json")}
    templates = "mdabench/leaderboard/site/templates"
    packed, own = ({path.name for path in Path(root, templates).iterdir()} for root in ("site", ROOT / "bench"))
    assert packed == own
    code = "import mdabench as m; print(m.__file__, m.compare('stack', 'degree', dataset='hmdd2', protocol='5fcv'))"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": "site"}, capture_output=True, text=True
    )
    assert done.stdout.startswith(str(Path.cwd() / "site")), done.stderr


@pytest.mark.parametrize(("limit", "timed_on", "expected"), [(0, "cpu", {0}), (300, "cpu", {0, 2}), (300, "cuda", {0})])
def test_fill_tunes_the_models_that_are_cheap_enough_on_this_device(limit, timed_on, expected):
    pytest.importorskip("optuna", reason="needs the tune extra")
    OUT.mkdir()
    (OUT / "plan.toml").write_text(
        f'tables = [{{dataset = "demo", protocol = "5fcv", tune = 2, seconds_tuned = {limit}}}]'
    )
    save_on_board([run("kronrls", "5fcv", "demo").model_copy(update={"device": timed_on})], OUT)
    assert not mdabench.fill_leaderboards(models=["kronrls"], jobs=1, device="cpu", progress=False)
    trials = {mdabench.read_record(path).config.tune for path in FOLDER.glob("kronrls-*.json")}
    assert trials == expected


def test_fill_does_not_tune_a_model_that_is_not_applicable():
    OUT.mkdir()
    (OUT / "plan.toml").write_text('tables = [{dataset = "demo", protocol = "new-disease", tune = 2}]')
    assert not mdabench.fill_leaderboards(models=["hdmp"], jobs=1, progress=False)
    assert len([*OUT.glob("demo/records/new-disease/hdmp-*.json")]) == 1
    assert "hdmp" not in (OUT / "demo/new-disease.md").read_text().split("## Not run")[1]
