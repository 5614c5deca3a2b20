from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

import mdabench
from helpers import SMALL, model_config, prepared_folds, run
from mdabench.authoring.specimens import random_labels

pytestmark = pytest.mark.usefixtures("skip_verification")

pytest.importorskip("optuna", reason="needs the tune extra")


class Signed:
    search: ClassVar = {"sign": (1,), "noise": (0.0, 1e3)}
    views: ClassVar = []

    def __init__(self, sign=-1, noise=10.0):
        self.sign, self.noise = sign, noise

    def fit(self, view, context):
        self.views.append(view.labels)
        return self.sign * context.fit("degree", view) + self.noise * context.rng.random(view.shape)


def test_trials_see_the_inner_view_alone_and_the_best_is_refitted(demo):
    prepared, tuned = prepared_folds(demo)[0], model_config(Signed, tune=20)
    context = tuned.context(prepared)
    Signed.views.clear()
    prediction = tuned.build().fit(prepared.view, context)
    *tried, final = Signed.views
    assert 1 < len(tried) <= 6
    assert all(np.array_equal(labels, context.validation.view.labels) for labels in tried)
    assert np.array_equal(final, prepared.view.labels)
    assert prediction.diagnostics["tuned"]["sign"] == 1
    assert prediction.diagnostics["tuned"]["noise"] < 1e3


def test_one_trial_is_the_defaults_and_a_set_parameter_is_not_tuned(demo):
    assert run(Signed, "5fcv", demo, tune=1).metrics == run(Signed, "5fcv", demo).metrics
    record = run(Signed, "5fcv", demo, tune=5, settings={"sign": -1})
    assert (record.label, record.searched) == ("Signed (sign=-1, tune=5)", ["noise"])
    assert record.metrics["auroc"].mean < 0.6


def test_tuning_gains_nothing_on_random_labels():
    class Lottery:
        search: ClassVar = {"ticket": tuple(range(50))}

        def __init__(self, ticket=0):
            self.ticket = ticket

        def fit(self, view, context):
            return np.random.default_rng(self.ticket).random(view.shape)

    record = run(Lottery, "5fcv", random_labels(), tune=30)
    assert np.mean([fit["tuned_auroc"] for fit in record.diagnostics]) > 0.53
    assert record.metrics["auroc"].mean == pytest.approx(0.5, abs=0.02)


def test_the_budget_and_the_fidelity_are_on_the_board(cli):
    for tune in (0, 3):
        cli("run", "--model", "kronrls", "--model", "degree", "--tune", tune, *SMALL)
    board = Path("leaderboards/demo/5fcv.md").read_text()
    assert [board.count(text) for text in ("| kronrls |", "| kronrls (tune=3) |", "| degree", "reconstruction")] == [
        1,
        1,
        1,
        2,
    ]


def test_every_search_space_is_valid_and_only_the_naive_models_lack_one():
    specs = [spec for spec in mdabench.list_plugins("models") if spec.distribution == "mdabench"]
    assert {spec.name for spec in specs if not any(p.search for p in spec.parameters)} == {"degree", "random", "recent"}
    for parameter in (parameter for spec in specs for parameter in spec.parameters):
        assert tuple(map(parameter.parse, parameter.search)) == parameter.search
