"""Where the variance over seeds comes from, and the verdicts that follow."""

import csv
import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import mdabench
from helpers import SMALL, run
from mdabench.evaluation.statistics import Variance, compute_difference, compute_repeat_variance
from mdabench.leaderboard import paired_tests
from mdabench.leaderboard.admission import RECORD_FILES, read_records
from mdabench.leaderboard.exports import export_csv, export_latex
from mdabench.leaderboard.folders import published_folder
from mdabench.leaderboard.paired_tests import PairedTester
from mdabench.leaderboard.standings import AGAINST, boards_of

pytestmark = pytest.mark.usefixtures("skip_verification")

METRIC = "auroc_warm"
NOISY_MODEL = """
class Noisy:
    def fit(self, view, context):
        return view.rows.gip @ view.labels + context.rng.random((view.shape[0], 1))
"""


class Noisy:
    def fit(self, view, context):
        return view.rows.gip @ view.labels + context.rng.random((view.shape[0], 1))


@pytest.fixture(scope="module")
def published_records():
    return list(read_records(published_folder().glob(RECORD_FILES))[0].values())


def run_with_unknown_seeds(model, protocol, dataset, **options):
    return run(model, protocol, dataset, **options).model_copy(update={"stochastic": None})


def test_published_models_rarely_differ_from_their_own_seeds(published_records):
    """The variance never comes from the two repeats that are compared: it would grow with their difference."""
    significant = {"nodes only": [], "third repeat": [], "other protocols": []}
    for record in published_records:
        if record.protocol.name != "temporal" or len(record.repeats) != 3:
            continue
        totals, weights = record.sums_of(METRIC)
        means = totals.sum(axis=1) / weights.sum(axis=1)
        if np.ptp(means) < 1e-6:
            continue
        summaries = paired_tests._load_published_summaries(record.model.name)
        summaries = [summary for summary in summaries if summary.protocol != "temporal"]
        single = record.model_copy(update={"fits": 1, "positives": record.positives // 3})
        borrowed = paired_tests._select_variance(single, METRIC, summaries)
        for first, second in combinations(range(3), 2):
            # For normal noise this contrast is independent of the difference between `first` and `second`.
            contrast = means[3 - first - second] - (means[first] + means[second]) / 2
            sources = {"nodes only": Variance(0, 1), "third repeat": Variance(contrast**2 / 1.5, 1)}
            for name, variance in (sources | ({"other protocols": borrowed} if borrowed else {})).items():
                sums = [(totals[index], weights[index]) for index in (first, second)]
                significant[name].append(compute_difference(*sums, [variance, variance]).is_significant)
    assert min(map(len, significant.values())) >= 90
    assert np.mean(significant["nodes only"]) > 0.2
    assert np.mean(significant["third repeat"]) <= 0.07
    assert np.mean(significant["other protocols"]) <= 0.07


def test_verdicts_and_intervals_agree_on_all_published_boards(published_records):
    verdicts = []
    for board in boards_of(published_records):
        rows = [row for table in board.tables for row in table.rows]
        for row, fields in zip(rows, csv.DictReader(export_csv(board).decode("utf-8-sig").splitlines()), strict=True):
            if row.against_degree is None:
                continue
            verdicts.append(row.verdict)
            displayed = re.fullmatch(r"(\w+) \S+ \[(.+), (.+)\], p [<=] (.+)", row.cell(AGAINST).text).groups()
            exported = fields["verdict"], *(fields[f"against_degree_{part}"] for part in ("low", "high", "p_value"))
            for verdict, low, high, p_value in (displayed, exported):
                assert verdict == ("better" if float(low) > 0 else "worse" if float(high) < 0 else "level")
                assert (float(p_value) < 0.05) == (verdict != "level")
            displayed = re.search(r"\[(.+), (.+)\], p [<=] (.+)", row.cell("auroc_matched").text).groups()
            exported = (fields[f"auroc_matched_{part}"] for part in ("low", "high", "p_value"))
            for low, high, p_value in (map(float, displayed), map(float, exported)):
                assert (p_value < 0.05) == (not low <= 0.5 <= high)
    assert len(verdicts) > 500
    assert set(verdicts) == {"better", "level", "worse"}


def test_one_repeat_gets_no_verdict_until_the_advice_is_followed(cli):
    Path("noisy.py").write_text(NOISY_MODEL)
    command = ["run", "--model", "noisy.py:Noisy", *SMALL, "--folds", "2"]
    assert "no verdict: needs --repeats 3" in cli(*command)
    assert "no verdict: needs --repeats 3" in cli("compare", "noisy.py:Noisy", "degree")
    difference = json.loads(cli("compare", "noisy.py:Noisy", "degree", "--json"))["differences"][METRIC]
    assert [difference[key] for key in ("low", "high", "p_value")] == [None] * 3
    board, _ = mdabench.read_leaderboard("demo")
    (row,) = (row for row in board.tables[0].rows if row.record.label == "noisy.py:Noisy")
    assert (row.verdict, row.ties_with_leader) == ("", False)
    assert row.cell(AGAINST).text.endswith("no verdict: needs --repeats 3")
    assert re.search(rb"& no verdict \$?[+-]0\.\d{4}\$? &", export_latex(board))

    assert "no verdict" not in cli(*command, "--repeats", "3")
    assert "no verdict" not in cli(*command)
    board, _ = mdabench.read_leaderboard("demo")
    verdicts = [row.verdict for table in board.tables for row in table.rows if row.record.label == "noisy.py:Noisy"]
    assert len(verdicts) == 2
    assert all(verdicts)

    Path("noisy.py").write_text(NOISY_MODEL.replace("+ context", "+ 2 * context"))
    assert "no verdict" in cli(*command), "the repeats are those of other code"


def test_the_first_repeat_takes_its_variance_from_the_whole_record(demo):
    repeated, degree = run(Noisy, "temporal", demo, repeats=3), run("degree", "temporal", demo)
    difference = mdabench.compare(repeated, degree).differences[METRIC]
    assert difference.variances[1:] == (compute_repeat_variance(repeated.sums_of(METRIC)),)
    assert difference.variances[1].value > 0


@pytest.mark.parametrize(
    ("model", "options", "variance_count"),
    [
        ("kronrls", {}, 1),
        ("kronrls", {"settings": {"penalty": 3}}, 1),
        ("random", {}, 2),
        ("katz", {"settings": {"weights": "learned"}}, 0),
        (Noisy, {}, 0),
    ],
)
def test_published_repeats_show_determinism_or_supply_the_variance(demo, model, options, variance_count):
    record = run_with_unknown_seeds(model, "temporal", demo, **options)
    difference = PairedTester().compare(record, run("degree", "temporal", demo), METRIC)
    assert len(difference.variances) == variance_count
    assert difference.is_tested == (variance_count > 0)


def test_a_record_that_is_measured_as_deterministic_needs_no_repeats(demo):
    record, degree = run(Noisy, "temporal", demo), run("degree", "temporal", demo)
    for stochastic, tune, expected in ((False, 0, True), (True, 0, False), (False, 5, False)):
        changed = record.model_copy(update={"stochastic": stochastic, "config": record.config.but(tune=tune)})
        assert PairedTester().compare(changed, degree, METRIC).is_tested == expected


@pytest.mark.parametrize(
    ("protocol", "options"), [("loocv", {"sample": 30}), ("local-cv", {"folds": 2}), ("new-disease", {"folds": "all"})]
)
def test_fits_that_each_test_one_node_need_no_repeats(demo, protocol, options):
    record, degree = (run_with_unknown_seeds(model, protocol, demo, **options) for model in (Noisy, "degree"))
    assert PairedTester().compare(record, degree, METRIC).is_tested


def test_the_advice_suits_a_protocol_without_repeats(demo):
    class FirstLinks:
        def folds(self, dataset, seed):
            return [mdabench.Fold(dataset.links.select(np.arange(dataset.links.size) % 5 == 0))]

    record, degree = (run_with_unknown_seeds(model, FirstLinks, demo) for model in (Noisy, "degree"))
    assert PairedTester().compare(record, degree, METRIC).untested_reason == "needs a protocol that has --repeats"


def test_sweeps_and_reports_say_which_tests_are_missing(demo, monkeypatch):
    monkeypatch.setattr("mdabench.reporting.figures.render_figures", lambda *_, **__: [])  # drawing is slow
    options = {"jobs": 1, "progress": False, "folds": 2}
    study = mdabench.sweep(Noisy, {"seed": [0]}, dataset=demo, out=None, **options)
    assert "p " not in " ".join(study.rows[0])
    assert "needs --repeats 3" in study.remark
    table = mdabench.report(Noisy, ["kronrls"], datasets=demo, output="paper", **options).table
    (block,) = table.blocks.values()
    assert {cell.mark for row in block[1:] for cell in row[1:]} == {"\N{DOUBLE DAGGER}"}
    assert "needs --repeats 3" in table.caption
