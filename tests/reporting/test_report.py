import csv
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from markdown_it import MarkdownIt

import mdabench
from helpers import SMALL, run
from mdabench import MdabenchError
from mdabench.evaluation.statistics import adjust_p_values
from mdabench.reporting.bibliography import as_bibtex

HOSTILE = r"=1+1 \input{x} $a_b^c% & <b>#</b> | β 中 ą"
MODEL = """
class Vote:
    def __init__(self, power: float = 2.0):
        self.power = power

    def fit(self, view, context):
        return view.rows.integrated**self.power @ view.labels
"""


def report(model="kronrls", against=("neighbours",), **options):
    return mdabench.report(model, against, **{"datasets": "demo", "output": "paper", "jobs": 1} | options)


def rows_of(table):
    return list(csv.DictReader(Path(f"paper/tables/{table}.csv").read_text(encoding="utf-8-sig").splitlines()))


def compiled(folder):
    """The text of the PDF, and the logs."""
    if not all(map(shutil.which, ("pdflatex", "bibtex", "pdftotext"))):
        (pytest.fail if os.environ.get("MDABENCH_REQUIRE_DATA") else pytest.skip)("needs LaTeX and poppler")
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report"]
    for command in (latex, ["bibtex", "report"], latex, latex):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
    assert not re.search("undefined|Overfull|too large", done.stdout)
    text = subprocess.run(["pdftotext", "report.pdf", "-"], cwd=folder, capture_output=True, text=True, check=True)
    return " ".join(text.stdout.split())


def test_a_whole_report_compiles_and_names_stay_text(demo):
    data = replace(demo, name=HOSTILE)
    done = report(
        datasets=[data, "demo"],
        protocols=["5fcv", "new-disease"],
        name=HOSTILE,
        test_negatives=1,
        repeats=2,
        ablations={HOSTILE: {"gip_share": 0}},
        sensitivity={"penalty": [1, 10]},
        train_fractions=[0.5, 1],
    )
    text = compiled(done.folder)
    for shown in (r"=1+1 \input{x}", "U+4E2D", "Gaussian interaction profile kernels", "mcc"):
        assert shown in text
    assert f"{done.records[0].metrics['auroc'].mean:.4f}" in text
    assert rows_of("main")[0]["model"] == f"'{HOSTILE}"
    book = openpyxl.load_workbook("paper/tables/ablations.xlsx")
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    assert book["Table"]["B3"].value == HOSTILE
    page = MarkdownIt("commonmark").enable("table").render(Path("paper/README.md").read_text(encoding="utf-8"))
    assert "<b>" not in page
    assert all(Path("paper", image).exists() for image in re.findall(r'src="(.*?)"', page))
    kinds = {"roc", "pr", "matched", "strata", "penalty", "train_fraction"}
    assert {path.stem.rpartition("-")[2] for path in Path("paper/figures").glob("*.pdf")} == kinds


def test_every_built_in_citation_compiles():
    citations = {each for spec in mdabench.list_plugins() for each in spec.citations}
    assert all(each.title and each.venue and each.year for each in citations)
    uncited = {spec.name for spec in mdabench.list_plugins("models") if not spec.citations}
    assert uncited == {spec.name for spec in mdabench.list_plugins("models") if spec.fidelity == "original"}
    Path("references.bib").write_bytes(as_bibtex([*citations, mdabench.Citation("a b", HOSTILE, kind="misc")]))
    body = r"\sloppy\nocite{*}\bibliographystyle{unsrt}\bibliography{references}"
    Path("report.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    assert f"[{len(citations) + 1}]" in compiled(".")


def test_a_long_table_goes_on_over_pages(monkeypatch):
    monkeypatch.setattr("mdabench.presentation.latex._LINES_PER_FULL_WIDTH_FLOAT", 3)
    assert "Table 2: Table 1, continued." in compiled(report().folder)


def test_the_table_has_the_runs_figures_and_corrected_tests():
    done = report("neighbours", ["kronrls", "rwrmda"])
    own, *rivals = done.records
    assert own.metrics == run("neighbours", "5fcv", "demo").metrics
    gaps = [mdabench.compare(own, rival).differences["aupr"] for rival in rivals]
    corrected = adjust_p_values([gap.p_value for gap in gaps])
    assert [float(row["aupr_p_holm"]) for row in rows_of("main")[1:]] == pytest.approx(corrected)
    cells = [row[-1] for row in done.table.blocks["demo, 5fcv"]]
    marks = ["" if p >= 0.05 else "*" if gap.mean > 0 else "†" for gap, p in zip(gaps, corrected, strict=True)]
    assert [cell.mark for cell in cells] == ["", *marks]
    assert "*" in marks
    best = np.argmax([record.metrics["aupr"].mean for record in done.records])
    assert [cell.bold for cell in cells] == [number == best for number in range(len(cells))]
    for figure, metric in (("roc", "auroc"), ("pr", "aupr")):
        drawn = Path(f"paper/figures/demo-5fcv-{figure}.svg").read_text()
        assert all(f">{r.label} ({r.metrics[metric].mean:.4f})<" in drawn for r in done.records if r.label != "random")
        assert 'width="241.2pt"' in drawn


def test_a_model_keeps_its_colour():
    report(against=["neighbours", "rwrmda"], protocols=["5fcv", "new-mirna"])
    colours = {
        re.findall(r"stroke: (#\w+)", path.read_text().partition(">rwrmda")[0])[-1]
        for path in Path("paper/figures").glob("*-[rps]*.svg")
        if "matched" not in path.name and ">rwrmda" in path.read_text()
    }
    assert len(colours) == 1


def test_published_rows_are_taken_and_the_cost_comes_first(mirror, capsys):
    done = report(against=(), datasets="hmdd2", case_study="lymphoma", settings={"penalty": 3}, name="Mine")
    said = capsys.readouterr().err.splitlines()
    assert {"stack", "nimcgcn", "mgcnss", "degree"} <= {record.label for record in done.records}
    assert "taken from records" in said[0]
    assert "to run, 5 fits each" in said[1]
    assert {path.name.partition("-")[0] for path in (mdabench.cache_folder() / "scores").iterdir()} == {"kronrls"}
    assert [row["Model"] for row in rows_of("case-study")] == ["Mine", "degree", "random candidates"]
    listed = rows_of("candidates")
    assert [bool(row["PubMed IDs"]) for row in listed] == ["HMDD v3.2" in row["Confirmed by"] for row in listed]
    assert any(row["PubMed IDs"] for row in listed)
    assert {"hmdd2", "kronrls", "nimcgcn", "mgcnss", "dbdemc"} <= set(
        re.findall(r"@\w+\{(.*),", Path("paper/references.bib").read_text(encoding="utf-8"))
    )


def test_bad_rivals_are_named_and_the_rest_is_written(demo):
    class Broken:
        def fit(self, view, context):
            raise ValueError("oops")

    run("neighbours", "new-disease", "demo", seed=5, name="elsewhere", out="leaderboards")
    run("neighbours", "new-disease", "demo", repeats=2, name="saved", out="leaderboards")
    against = ["nosuch", "rwrmda", "elsewhere", "absent.json", Broken, "saved"]
    done = report(against=against, protocols=["new-disease", "by-paper"])
    assert [record.label for record in done.records] == ["kronrls", "saved", "degree", "random"]
    page = Path("paper/README.md").read_text(encoding="utf-8")
    for reason in ("Unknown model 'nosuch'", "rwrmda is not applicable", "other folds", "absent.json", "oops", "PMID"):
        assert reason in " ".join(done.notes)
        assert reason in page


def test_the_methods_do_not_vouch_for_an_undeclared_input():
    np.save("own.npy", np.ones(3))
    Path("mine.py").write_text(
        "import numpy as np\n"
        + MODEL.replace("return", "return np.load('own.npy')[0] * view.rows.inputs['noise'].max() *")
    )
    done = report(
        "mine.py:Vote", settings={"power": 3}, row_inputs={"noise": np.random.default_rng(0).random((160, 2))}
    )
    methods = Path("paper/methods.md").read_text(encoding="utf-8")
    for fact in ("could not be ensured for mine.py:Vote", "power=3.0", "input noise", "folds=5", "152 miRNAs"):
        assert fact in methods
    assert rows_of("main")[0]["model"].endswith("(unverified)")
    assert "<put here the ndarray" in (done.folder / "remake.py").read_text()


def test_the_script_remakes_the_folder_and_no_file_of_the_users_is_lost(cli):
    Path("vote.py").write_text(MODEL)
    asked = ["report", "vote.py:Vote", *SMALL, "--ablation", "Flat, simple: power=1", "--output", "paper"]
    table = json.loads(cli(*asked, "--against", "kronrls", "neighbours", "--json"))["table"]
    assert {row["model"] for row in table} == {"vote.py:Vote", "kronrls", "neighbours", "degree", "random"}
    assert [row["model"] for row in rows_of("ablations")] == ["Full model", "Flat, simple"]
    main = Path("paper/tables/main.tex")
    before = main.read_text()
    main.unlink()
    Path("paper/figures/mine.svg").write_text("mine")
    subprocess.run([sys.executable, "remake.py"], cwd="paper", check=True)
    assert main.read_text() == before

    cli(*asked[:-4], "--output", "paper")
    assert not Path("paper/tables/ablations.tex").exists()
    assert Path("paper/figures/mine.svg").read_text() == "mine"
    for path in (Path("paper/tables/main.md"), main):
        path.write_text("edited")
        assert f"{path} is yours or was edited" in cli(*asked, fails=True)
        assert path.read_text() == "edited"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ablations": {"a": {"penalti": 1}}}, "Did you mean 'penalty'"),
        ({"ablations": {"a": {"protocol.folds": 3}}}, "would change the folds"),
        ({"sensitivity": {"penalty": [1, "much"]}}, "must be a valid number"),
        ({"train_fractions": [2]}, "from 0.001 to 1"),
        ({"leaks": ["full-gip"]}, "always leak-free"),
        ({"datasets": ["demo", "nosuch"]}, "Unknown dataset"),
        ({"protocols": "by-paper"}, "needs the PMID"),
        ({"output": "README.md"}, "is a file"),
        ({"output": "."}, "README.md is yours"),
    ],
)
def test_mistakes_cost_no_fit(options, message):
    Path("README.md").write_text("mine")
    with pytest.raises(MdabenchError, match=message):
        report(**options)
    assert mdabench.cache_info().fits == 0
