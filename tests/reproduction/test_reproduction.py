import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ttest_rel

import mdabench
from helpers import ROOT, run
from mdabench.prediction.cases import Case
from mdabench.reproduction.claims import Beats, Reaches, WinsMostParts, t_test
from mdabench.reproduction.paper import load_paper
from mdabench.reproduction.parts import NOT_RUN, Evaluation, Store
from mdabench.reproduction.report import store_of
from mdabench.results.records import Estimate

PAPERS = ["nimcgcn", "mgcnss"]
PUBLISHED = ROOT / "leaderboards"
QUIET = {"quick": True, "jobs": 1, "progress": False}


def small(name, experiments):
    """The paper with some of its experiments, and three epochs."""
    paper = load_paper(name)
    cuts = {"epochs": 3, "baselines": ["hdmp"], "protocol": {"folds": 2, "sample": 6, "disease": ["Melanoma"]}}
    return paper.model_copy(
        update={"experiments": paper.named(experiments), "quick": paper.quick.model_copy(update=cuts)}
    )


@pytest.mark.parametrize(
    ("name", "experiments", "plots"),
    [
        ("nimcgcn", ["ladder", "local-loocv", "diseases", "new-disease"], 4),
        ("mgcnss", ["ratio-1", "fusion-weights", "embedding-maps", "sampler-maps", "top-10"], 3),
    ],
)
def test_a_small_reproduction_from_end_to_end(mirror, name, experiments, plots):
    paper = small(name, experiments)
    first = mdabench.reproduce(paper, only=experiments[0], **QUIET)
    done = mdabench.reproduce(paper, missing=True, **QUIET)
    assert (first.failures, done.failures) == ([], [])
    assert 0 < first.stored < done.stored

    report = done.report.read_text()
    assert done.report == Path(f"leaderboards/reproductions/{name}-quick.md")
    assert "quick look" in report
    assert "**does not hold**" in report
    assert f"`{name}`" not in report.partition("## Not run")[2]
    assert len(list(done.report.with_suffix("").glob("*.svg"))) == report.count("\n![") == plots
    assert [path.name for path in Path("leaderboards").iterdir()] == ["reproductions"]

    mdabench.clear_cache()
    assert mdabench.reproduce(paper, missing=True, **QUIET).report.read_text() == report
    assert mdabench.cache_info().fits == 0


def test_a_damaged_result_is_named_and_run_again(mirror):
    paper, options = small("nimcgcn", ["ladder"]), QUIET | {"models": ["degree"], "missing": True}
    whole = mdabench.reproduce(paper, **options)
    path = next(whole.report.with_suffix("").glob("results/*.json"))
    path.write_text(path.read_text().replace('"mean":0.9', '"mean":0.8'))
    (failure,) = mdabench.reproduce(paper, **options, minutes=0).failures
    assert f"{path} was edited" in failure
    assert mdabench.reproduce(paper, **options) == whole


def test_results_of_the_earlier_grid_are_never_called_leak_free_or_paired_with_later_ones(mirror):
    paper = small("nimcgcn", ["5fcv"])
    done = mdabench.reproduce(paper, models=["degree", "hdmp"], **QUIET)
    for path in done.report.with_suffix("").glob("results/hdmp-*.json"):
        record = mdabench.read_record(path)
        path.write_text(record.model_copy(update={"table": record.table.model_copy(update={"grid": 1})}).to_json())
    again = mdabench.reproduce(paper, minutes=0, **QUIET)
    assert again.stored == done.stored - 1
    assert "| `hdmp` | 0.8342 | not run | not run |" in again.report.read_text()


@pytest.mark.parametrize("name", PAPERS)
def test_the_committed_report_is_that_of_its_results(name):
    shutil.copytree(PUBLISHED / "reproductions", "copy/reproductions")
    done = mdabench.reproduce(name, minutes=0, out="copy", progress=False)
    assert done.failures == []
    assert done.report.read_text() == (PUBLISHED / "reproductions" / f"{name}.md").read_text()

    paper, store = load_paper(name), store_of(PUBLISHED, name)
    work = paper.work(paper.experiments, paper.setup())
    assert set(store.folder.iterdir()) <= set(map(store.path, work))
    for each in work:
        if isinstance(each, Evaluation) and (record := store.record(each)):
            # A setting that the model did not have yet is one that its published procedure fixes.
            known = {key: value for key, value in each.run.settings.model.items() if key in record.model.parameters}
            asked = each.run.with_settings(model=known).but(ratio=each.run.ratio if record.sampler else 1.0)
            assert record.config.identity == asked.identity


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nimcgn"], "Did you mean 'nimcgcn'"),
        (["mgcnss", "--only", "leader"], "Did you mean 'ladder'"),
        (["mgcnss", "--model", "hdmp"], "Unknown model in this plan"),
        (["mgcnss"], "The mirror has no file"),
    ],
)
def test_mistakes(cli, arguments, message):
    assert message in cli("reproduce", *arguments, fails=True)
    assert not Path("leaderboards").exists()


def test_claims_are_judged_by_the_figures(demo):
    records = {model: run(model, "5fcv", demo) for model in ("degree", "kronrls", "random")} | {"absent": None}
    for rule, kind in (("beats", Beats), ("wins-most", WinsMostParts)):
        assert kind(rule=rule, text="", row="kronrls", over=["random"]).judge(records).startswith("**holds**")
        assert kind(rule=rule, text="", row="random", over=["kronrls"]).judge(records).startswith("**does not hold**")
    partial = Beats(rule="beats", text="", row="kronrls").judge(records)
    assert partial == "**holds so far**: ahead, beyond noise (1 of 2 were run)"
    assert Beats(rule="beats", text="", row="absent").judge(records) == "not run"
    tie = Beats(rule="beats", text="", row="a").judge(dict.fromkeys("ab", records["degree"]))
    assert tie == "**does not hold**: behind, within noise, `b`"

    def reaches(value, *, sampled):
        table = records["degree"].table.model_copy(update={"sampled": sampled})
        fields = {"table": table, "metrics": {"auroc": Estimate(mean=0.9, low=0.85, high=0.95)}}
        claim = Reaches(rule="reaches", text="", row="a", value=value)
        return claim.judge({"a": records["degree"].model_copy(update=fields)}).split("**")[1]

    assert [reaches(value, sampled=False) for value in (0.909, 0.911)] == ["holds", "does not hold"]
    assert [reaches(value, sampled=True) for value in (0.86, 0.909, 0.94)] == ["holds", "holds", "undecided"]
    assert [reaches(value, sampled=True) for value in (0.84, 0.96)] == ["does not hold"] * 2

    folds = [[part["auroc"] for part in records[model].parts.values()] for model in ("kronrls", "degree")]
    expected = ttest_rel(*np.array(folds), alternative="greater").pvalue
    assert t_test(records["kronrls"], records["degree"], "auroc") == pytest.approx(expected)


def test_a_top_list_leads_only_so_far_until_every_baseline_has_one(tmp_path):
    paper = load_paper("mgcnss")
    (part,), setup, store = paper.named(["top-10"]), paper.setup(), Store(tmp_path)
    works = {work.model: work for work in part.work(setup) if not work.run.leaks}

    def verdict_with(confirmed):
        for model, count in confirmed.items():
            top = {"top": [f"{model}-{n}" for n in range(50)], "is_confirmed": [n < count for n in range(50)]}
            rest = {"disease": part.disease, "data": "", "as_new": False, "leaks": [], "confirmed": {}, "chance": {}}
            store.save(works[model], Case(model=model, **top, **rest))
        return part.section(setup, store).verdicts[-1].by_procedure["leak-free"].partition(":")[0]

    assert verdict_with({"mgcnss": 30}) == NOT_RUN
    assert verdict_with({"svm": 29}) == "**holds so far**"
    assert verdict_with(dict.fromkeys(part.models, 29)) == "**holds**"
    assert verdict_with({"svm": 30}) == "**does not hold**"
