import json
from pathlib import Path

import numpy as np
import pytest

import mdabench
from helpers import design, installed_names, run
from mdabench import Fold, MdabenchError
from mdabench.evaluation.statistics import interval
from mdabench.leaderboard.admission import check_record
from mdabench.results.repeats import cut_to, interval_of

pytestmark = pytest.mark.usefixtures("skip_verification")

REPEATED = [name for name in installed_names("protocols") if "loocv" not in name]


@pytest.mark.parametrize("protocol", REPEATED)
def test_the_first_repeats_of_a_record_are_the_shorter_run(dated_by_papers, protocol):
    options = design(protocol, dated_by_papers, 0)
    one, two, three = (run("random", protocol, dated_by_papers, repeats=count, **options) for count in (1, 2, 3))
    for short in (one, two):
        cut = cut_to(three, short.table)
        assert (cut.config, cut.relative_path, cut.fits) == (short.config, short.relative_path, short.fits)
        assert (cut.curves, cut.strata) == (short.curves, short.strata)
        for name in ("auroc_warm", "auroc_matched", "aupr"):
            assert cut.metrics[name] == short.metrics[name]
            np.testing.assert_array_equal(cut.sums_of(name), short.sums_of(name))
    assert cut_to(one, three.table) is None
    means = [repeat.metrics["auroc"].mean for repeat in three.repeats]
    assert three.metrics["auroc"].repeat_sd == pytest.approx(np.std(means, ddof=1), abs=1e-8)
    assert three.metrics["auroc"].repeat_sd > 0
    assert one.metrics["auroc"].repeat_sd is None


def test_under_temporal_a_repeat_changes_only_the_models_seed(demo):
    assert run("degree", "temporal", demo, repeats=3).metrics["auroc"].repeat_sd == 0


def test_repeats_may_test_other_nodes(demo):
    class Holdout:
        def __init__(self, repeats=1):
            self.repeats = repeats

        def folds(self, dataset, seed):
            places = (mdabench.shuffle(dataset, dataset.links, (seed, each)) for each in range(self.repeats))
            return [Fold(dataset.links.select(place < 30), repeat=each) for each, place in enumerate(places)]

    one, three = (run("kronrls", Holdout, demo, repeats=count) for count in (1, 3))
    assert cut_to(three, one.table).sums == one.sums
    assert three.sums_of("auroc")[1].shape[1] > one.sums_of("auroc")[1].shape[1]
    check_record(three, "three")


def test_intervals_cover_the_truth_when_seeds_move_all_diseases_together():
    rng, weights, covered, pooled = np.random.default_rng(0), np.ones((3, 80)), 0, 0
    for _ in range(200):
        values = 0.8 + rng.normal(0, 0.05, 80) + rng.normal(0, 0.02, (3, 1))
        low, high = interval((values, weights))
        covered += low <= 0.8 <= high
        low, high = interval((values.sum(axis=0), weights.sum(axis=0)))
        pooled += low <= 0.8 <= high
    assert covered / 200 >= 0.93
    assert pooled / 200 < 0.8


def test_an_interval_stays_within_the_range_of_its_metric():
    sums = np.array([[0.99], [0.05], [0.98]]) * np.ones(10), np.ones((3, 10))
    assert interval(sums)[0] < 0 < 1 < interval(sums)[1]
    assert interval_of("auroc", sums) == (0, 1)
    assert interval_of("mcc", sums) == (interval(sums)[0], 1)


@pytest.mark.parametrize(("repeats", "shared"), [(1, 1), (2, 2), (5, 3)])
def test_any_number_of_repeats_is_ranked_among_three_published_ones(monkeypatch, cli, repeats, shared):
    quiet = {"dataset": "demo", "jobs": 1, "progress": False}
    mdabench.run("kronrls", repeats=3, out="published", **quiet)
    for module in ("publishing", "comparison", "building"):
        monkeypatch.setattr(f"mdabench.leaderboard.{module}.published_folder", lambda: Path("published"))
    placing = mdabench.run("neighbours", repeats=repeats, **quiet).placings["neighbours"]
    assert (placing.of, placing.repeats) == (4, shared)
    comparison = mdabench.compare("neighbours", "kronrls")
    assert comparison.second.metrics["auroc"] == run("kronrls", "5fcv", "demo", repeats=shared).metrics["auroc"]
    if repeats <= 3:
        rows = json.loads(cli("leaderboard", "show", "--dataset", "demo", "--json"))
        table = next(row["table"] for row in rows if row["model"] == "neighbours")
        assert next(row["rank"] for row in rows if row["model"] == "neighbours") == placing.rank
        assert len([row for row in rows if row["table"] == table]) == 4


def test_repeats_are_shown_verified_and_guarded(cli):
    printed = cli("run", "--model", "kronrls", "--dataset", "demo", "--jobs", "1", "--repeats", "3")
    record = mdabench.read_record(next(Path("leaderboards").rglob("kronrls-*.json")))
    shown = f"{record.metrics['auroc'].mean:.4f} \N{PLUS-MINUS SIGN} {record.metrics['auroc'].repeat_sd:.4f} ["
    assert shown in printed
    assert shown in Path("leaderboards/demo/5fcv.md").read_text()
    assert all(each.passed for each in mdabench.verify_records(rerun=True, jobs=1, progress=False))
    first, *others = record.repeats
    raised = first.model_copy(update={"metrics": first.metrics | {"auroc": others[0].metrics["auroc"]}})
    with pytest.raises(MdabenchError, match="Repeat 1 of it was edited"):
        check_record(record.model_copy(update={"repeats": [raised, *others]}), "it")
