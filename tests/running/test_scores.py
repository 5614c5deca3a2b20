"""Saved scores, and the scores that the cache keeps."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import mdabench
from helpers import ROOT, SMALL, run
from mdabench import MdabenchError
from mdabench.registry.provenance import harness_digest

pytestmark = pytest.mark.usefixtures("skip_verification")

EMBEDS = """
import torch
from mdabench import Prediction

class Embeds:
    def fit(self, view, context):
        about = {"rows": torch.tensor(view.labels), "scores": view.rows.degree, "epochs": 3}
        return Prediction(view.rows.gip @ view.labels, about)
"""


@pytest.mark.parametrize(
    ("protocol", "options"),
    [("5fcv", {"jobs": 2}), ("5fcv", {"test_negatives": 2, "repeats": 2}), ("temporal", {"train_fraction": 0.5})],
)
def test_scikit_learn_returns_the_figures_from_saved_scores(demo, protocol, options):
    record = run("kronrls", protocol, demo, save_scores="scores", **options)
    folds = [np.load(path) for path in sorted(Path("scores/kronrls").iterdir())]
    assert len(folds) == record.fits
    for name, metric in (("auroc", roc_auc_score), ("aupr", average_precision_score)):
        judged = [np.isin(fold["role"], ["hidden", "unknown"]) for fold in folds]
        values = [
            metric(f["role"][among] == "hidden", f["scores"][among]) for f, among in zip(folds, judged, strict=True)
        ]
        weights = [(fold["role"] == "hidden").sum() for fold in folds]
        assert np.average(values, weights=weights) == pytest.approx(record.metrics[name].mean, abs=1e-7)
    cells = np.ix_(demo.rows.positions(folds[0]["row_names"]), demo.columns.positions(folds[0]["column_names"]))
    assert demo.labels[cells][np.isin(folds[0]["role"], ["training", "hidden"])].all()
    assert not demo.labels[cells][folds[0]["role"] == "unknown"].any()


def test_the_code_of_the_docs_gives_the_auroc(cli, capsys):
    cli("run", "--model", "kronrls", *SMALL, "--save-scores", "scores")
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/reporting.md").read_text(), re.DOTALL)[1])
    record = mdabench.read_record(next(Path("leaderboards").rglob("kronrls-*.json")))
    assert float(capsys.readouterr().out) == pytest.approx(record.metrics["auroc"].mean)


def test_arrays_are_saved_and_stay_out_of_the_record():
    Path("embeds.py").write_text(EMBEDS)
    run("embeds.py:Embeds", "5fcv", "demo")
    record = run("embeds.py:Embeds", "5fcv", "demo", save_scores="scores")
    assert record.diagnostics == [{"epochs": 3}] * 5
    fold = np.load("scores/embeds-py-Embeds/fold-1.npz")
    assert np.array_equal(fold["model_rows"], fold["role"] == "training")
    assert np.array_equal(fold["model_scores"], fold["model_rows"].sum(axis=1))


def test_other_candidates_and_an_export_need_no_refit(demo, monkeypatch):
    expected = run("neighbours", "5fcv", demo, test_negatives=1)
    mdabench.clear_cache()
    run("neighbours", "5fcv", demo)
    with monkeypatch.context() as patch:
        patch.setattr("mdabench.execution.fitting.fit_inputs", None)
        assert run("neighbours", "5fcv", demo, test_negatives=1, save_scores="scores").metrics == expected.metrics
    assert harness_digest() != harness_digest(with_judging=False)
    assert (mdabench.cache_info().scores, len(list(Path("scores/neighbours").iterdir()))) == (5, 5)


def test_a_fit_that_saw_its_candidates_is_not_reused(demo):
    for negatives in (1, 2):
        run("degree", "5fcv", demo, leaks=["test-epoch"], test_negatives=negatives)
    assert mdabench.cache_info().scores == 10


def test_kept_scores_stay_within_their_limits(demo, monkeypatch):
    run("degree", "loocv", demo)
    assert mdabench.cache_info().scores == 0
    monkeypatch.setattr("mdabench.execution.kept_scores.LIMIT_BYTES", 30_000)
    run("degree", "5fcv", demo)
    assert 0 < mdabench.cache_info().score_bytes <= 30_000


def test_no_file_is_overwritten_and_a_stopped_run_resumes(demo):
    class Stops:
        def fit(self, view, context):
            if fits.pop():
                raise ValueError("stopped")
            return view.labels

    fits = [False] * 5 + [True, False]
    with pytest.raises(MdabenchError, match="stopped"):
        run(Stops, "5fcv", demo, save_scores="scores")
    run(Stops, "5fcv", demo, save_scores="scores")
    assert [path.name for path in Path("scores").iterdir()] == ["Stops"]
    with pytest.raises(MdabenchError, match="is in use"):
        run(Stops, "5fcv", demo, save_scores="scores")
    with pytest.raises(MdabenchError, match="past the limit"):
        run("degree", "loocv", "demo", settings={"dataset.rows": 600, "dataset.columns": 500}, save_scores="many")
