"""A row says the same about itself in HTML, markdown, LaTeX and CSV."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup

import mdabench
from helpers import run
from mdabench import ModelSpec
from mdabench.evaluation.statistics import compute_difference
from mdabench.leaderboard.figures import compute_colour
from mdabench.leaderboard.marks import marks_of
from mdabench.leaderboard.standings import boards_of
from mdabench.presentation.latex import escape_latex
from mdabench.results.records import Plugin, save_record
from mdabench_plugins.models.naive import Degree

OUT = Path("leaderboards")


class WithTargets:
    def fit(self, view, context):
        return view.rows.gip @ view.labels + view.rows.inputs["targets"][:, :1] / 100


def test_every_format_has_the_marks_the_verdicts_and_the_order(demo, blank_plots):
    def add(model, **options):
        return run(model, "5fcv", demo, out=OUT, folds=2, **options)

    for model in ("mirai", "kronrls", ModelSpec("twin", "", Degree)):
        plain = add(model)
    add("kronrls", settings={"penalty": 10}, name="mine")
    add(WithTargets, row_inputs={"targets": np.random.default_rng(0).random((demo.shape[0], 2))})
    # The marks come from a record's fields, so these slow cases need no fits of their own.
    for name, changes, collapsed in (("stack", {}, 0), ("stack", {"tune": 20}, 1)):
        fields = {"config": plain.config.but(model=name, **changes), "collapsed_fits": collapsed}
        record = plain.model_copy(update=fields | {"model": Plugin(name=name, distribution="mdabench")})
        save_record(record, OUT / record.relative_path)
    mdabench.build_leaderboards()

    expected = {
        "stack": ["ours, developed on hmdd2, hmdd32 and in part hmdd4"],
        "stack (tune=20)": [
            "ours, developed on hmdd2, hmdd32 and in part hmdd4",
            "tuned, 20 trials",
            "collapsed to a constant score in 1 of 2 fits",
        ],
        "kronrls": ["reconstruction"],
        "mine": ["reconstruction", "changed settings"],
        "mirai": ["variant, not the published method"],
        "WithTargets (inputs: targets)": ["extra inputs: targets"],
        "twin": [],
        "degree": ["control"],
        "random": ["control"],
    }
    markdown, latex, html, table = (
        (OUT / f"demo/5fcv.{kind}").read_text("utf-8-sig") for kind in ("md", "tex", "html", "csv")
    )
    fields = {row["model"]: row for row in csv.DictReader(table.splitlines())}
    assert [int(row["rank"]) for row in fields.values()] == sorted(int(row["rank"]) for row in fields.values())
    assert (fields["twin"]["verdict"], fields["random"]["verdict"]) == ("level", "worse")
    in_html = BeautifulSoup(html, "html.parser").select("tbody tr")
    in_markdown = [line.split(" | ") for line in markdown.splitlines() if line.startswith("|")][2:]
    in_latex = [line for line in latex.splitlines() if "parbox" in line]
    labels = [cells[1] for cells in in_markdown]
    assert sorted(labels) == sorted(expected)
    parents = {"mine": "kronrls", "stack (tune=20)": "stack"}
    assert {label: labels[labels.index(label) - 1] for label in parents} == parents
    for label, row, cells, line in zip(labels, in_html, in_markdown, in_latex, strict=True):
        marks, verdict = "; ".join(expected[label]), fields[label]["verdict"]
        assert [mark.text for mark in row.select(".mark")] == expected[label]
        assert marks == cells[2] == fields[label]["marks"]
        assert rf"{escape_latex(label)}\par\tiny {escape_latex(marks)}\strut" in line
        assert fields[label]["stands_under"] == parents.get(label, "")
        assert ["under" in row["class"], "↳" in cells[0], "hookrightarrow" in line] == [label in parents] * 3
        for text in (row.text, cells[5], line):
            assert "".join(word for word in ("better", "worse", "level") if f"{word} " in text) == verdict
    assert all("mirai runs as a variant" in text for text in (markdown, latex, html))


def test_only_the_built_in_stack_is_ours(demo):
    assert marks_of(run(ModelSpec("stack", "", Degree), "5fcv", demo, folds=2)) == []


@pytest.mark.parametrize(("rivals", "verdict"), [(1, "better"), (2, "level")])
def test_the_verdict_is_that_of_the_corrected_test(demo, rivals, verdict):
    degree = run("degree", "5fcv", demo, folds=2)
    totals, weights = degree.sums["columns"]["auroc_warm"]
    # Ahead in five diseases and equal in the rest: significant alone, but not when a second test doubles p.
    ahead = np.array(totals)
    ahead[np.flatnonzero(weights)[:5]] += 0.1
    assert 0.025 < compute_difference((ahead, weights), (totals, weights)).p_value < 0.05
    sums = {"columns": degree.sums["columns"] | {"auroc_warm": (ahead.tolist(), weights)}}
    others = [degree.model_copy(update={"sums": sums, "config": degree.config.but(name=str(n))}) for n in range(rivals)]
    (board,) = boards_of([degree, *others])
    assert [row.verdict for row in board.tables[0].rows] == [verdict] * rivals + [""]


def test_a_model_keeps_its_colour_in_every_plot_and_page(demo):
    record = run("kronrls", "5fcv", demo, out=OUT, folds=2)
    changed = run("kronrls", "temporal", replace(demo, name="other"), out=OUT, settings={"penalty": 3})
    mdabench.build_leaderboards()
    assert compute_colour(changed) == compute_colour(record) != compute_colour(run("neighbours", "temporal", demo))
    files = [*OUT.rglob("*.svg"), *OUT.glob("[do]*/*.html"), OUT / "index.html", OUT / "models/kronrls.html"]
    assert [compute_colour(record) in file.read_text() for file in files] == [True] * 14
