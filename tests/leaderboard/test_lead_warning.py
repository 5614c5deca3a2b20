"""The warning about a result far above the published ones."""

import pytest

from helpers import run
from mdabench.leaderboard.publishing import warnings_about
from mdabench.results.records import Estimate


@pytest.fixture
def make_record():
    template = run("degree", "5fcv", "demo", folds=2)

    def make_record(name, **means):
        metrics = {metric: Estimate(mean=mean) for metric, mean in means.items()}
        return template.model_copy(
            update={"config": template.config.model_copy(update={"name": name}), "metrics": metrics}
        )

    return make_record


@pytest.mark.parametrize(
    ("metric", "best_value", "leader"), [("auroc_warm", 0.9, "a"), ("auroc_matched", 0.7, "b"), ("aupr", 0.4, "c")]
)
def test_each_metric_is_compared_with_its_own_best_published_value(make_record, metric, best_value, leader):
    published = [
        make_record("a", auroc_warm=0.9, auroc_matched=0.6, aupr=0.2),
        make_record("b", auroc_warm=0.8, auroc_matched=0.7, aupr=0.3),
        make_record("c", auroc_warm=0.7, aupr=0.4),
    ]
    ordinary = {"auroc_warm": 0.91, "auroc_matched": 0.71, "aupr": 0.41}
    assert warnings_about(make_record("mine", **ordinary), published) == []
    (warning,) = warnings_about(make_record("mine", **ordinary | {metric: best_value + 0.03}), published)
    assert warning.startswith(f"mine is 0.030 above the published leader in {metric}, {leader}. Look for a leak")


def test_a_metric_that_one_side_lacks_is_skipped(make_record):
    record, published = (
        make_record("mine", auroc_warm=0.9, aupr=0.9),
        make_record("a", auroc_warm=0.9, auroc_matched=0.1),
    )
    assert warnings_about(record, [published]) == warnings_about(record, []) == []
