"""A held-out label reaching a model is the worst possible bug."""

import gc
import types
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mdabench
from helpers import (
    bare,
    experiment_for,
    full_view,
    installed_names,
    model_config,
    prepared_folds,
    quick,
    run,
    scores,
    with_stored_functional,
)
from mdabench import Fold, MdabenchError, Pairs
from mdabench.authoring.specimens import random_labels
from mdabench.evaluation.leaks import Leak
from mdabench.leaderboard.publishing import save_on_board

pytestmark = pytest.mark.usefixtures("skip_verification")


@pytest.mark.parametrize("protocol", ["5fcv", "new-disease", "temporal"])
@pytest.mark.parametrize("model", installed_names("models"))
def test_changing_only_hidden_labels_changes_no_score(demo, model, protocol):
    first = with_stored_functional(demo)
    experiment = experiment_for(protocol, first)
    fold = next(iter(experiment.folds()))
    # Move every tested link to some unknown pair.
    unknown = Pairs.where(experiment.prepare(fold).unknown).select(slice(None, None, 29))
    moved = Pairs(fold.grid[0][unknown.rows], fold.grid[1][unknown.columns]) if fold.grid else unknown
    labels, dates = first.labels.copy(), first.dates.copy()
    labels[fold.tested], labels[moved], dates[moved] = False, True, 2030
    second = with_stored_functional(replace(demo, labels=labels, dates=dates))
    other = experiment_for(protocol, second)

    one, two = experiment.prepare(fold), other.prepare(replace(fold, tested=moved))
    assert np.array_equal(scores(model, one, settings=quick(model)), scores(model, two, settings=quick(model)))


def reachable_arrays(*roots):
    seen, pending = set(), list(roots)
    while pending:
        item = pending.pop()
        if id(item) in seen or isinstance(item, type | types.ModuleType | types.FunctionType):
            continue
        seen.add(id(item))
        assert not isinstance(item, mdabench.Dataset | Fold)
        if isinstance(item, np.ndarray):
            yield item
            pending.append(item.base)
        else:
            pending += gc.get_referents(item)


@pytest.mark.parametrize("protocol", installed_names("protocols"))
def test_no_array_that_a_model_can_reach_holds_a_tested_link(dated_by_papers, protocol):
    dataset = with_stored_functional(dated_by_papers)
    prepared = prepared_folds(dataset, protocol)[0]
    context = model_config("mgcnss").context(prepared)
    assert context.validation.view.rows.integrated.any()
    arrays = list(reachable_arrays(prepared.view, context))
    grids = [array for array in arrays if array.shape == prepared.view.shape]
    assert grids
    assert not any(grid[prepared.tested].any() for grid in grids)
    assert not any(array is dataset.rows.primary.values for array in arrays)


def test_a_view_is_read_only(demo):
    view = prepared_folds(demo)[0].view
    for array in (
        view.labels,
        view.graph,
        view.links.rows,
        view.rows.gip,
        view.columns.primary,
        view.observed,
        view.dates,
    ):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


class Smoother:
    def fit(self, view, context):
        return view.graph + view.rows.gip @ view.graph / len(view.rows)


def test_random_labels_expose_a_leak():
    assert run(Smoother, "5fcv", random_labels()).metrics["auroc"].mean == pytest.approx(0.5, abs=0.04)
    assert run(Smoother, "5fcv", random_labels(), leaks=["full-graph"]).metrics["auroc"].mean > 0.9


def test_each_fit_gets_a_new_instance(demo):
    class Hoarder:
        def fit(self, view, context):
            self.seen = getattr(self, "seen", 0) + view.labels
            return self.seen

    for batch_size in (1, 5):
        assert run(Hoarder, "5fcv", demo, batch_size=batch_size).metrics["auroc"].mean == 0.5


def observed(dataset, leaks):
    experiment = experiment_for("5fcv", dataset, leaks=leaks, test_negatives=1)
    prepared = experiment.prepare(next(iter(experiment_for("5fcv", dataset).folds())))
    view, validation = prepared.view, model_config("mgcnss").context(prepared).validation
    return prepared, {
        "labels": view.labels,
        "graph": view.graph,
        "row gip": view.rows.gip,
        "column gip": view.columns.gip,
        "functional": view.rows.primary,
        "semantic": view.columns.primary,
        "validation": validation.positives.mask(view.shape),
        "candidates": prepared.candidates,
    }


@pytest.mark.parametrize(
    ("leak", "changed"),
    [
        ("stored-functional", {"functional"}),
        ("full-gip", {"row gip", "column gip"}),
        ("full-graph", {"graph"}),
        ("test-epoch", {"validation"}),
        ("selected-negatives", {"candidates"}),
    ],
)
def test_each_leak_changes_exactly_what_it_names(demo, leak, changed):
    dataset = with_stored_functional(demo)
    (_, clean), (prepared, leaky) = observed(dataset, []), observed(dataset, [leak])
    assert {name for name in clean if not np.array_equal(clean[name], leaky[name])} == changed

    everything = full_view(dataset)
    expected = {
        "stored-functional": ("functional", everything.rows.primary),
        "full-gip": ("row gip", everything.rows.gip),
        "full-graph": ("graph", dataset.labels),
        "test-epoch": ("validation", prepared.tested.mask(dataset.shape)),
    }
    if leak in expected:
        assert np.array_equal(leaky[expected[leak][0]], expected[leak][1])
    else:
        from mdabench_plugins.samplers.distance import find_likely_negatives

        assert (find_likely_negatives(everything) & dataset.unknown)[prepared.candidates].all()


def test_the_twins_leak_leaves_twins_in_training(demo_with_twins, demo):
    def twins_left(prepared):
        nodes = np.ix_(
            demo.rows.positions(prepared.view.rows.names), demo.columns.positions(prepared.view.columns.names)
        )
        entities = np.arange(demo.labels.size).reshape(demo.shape)[nodes]
        return np.isin(entities[prepared.tested], entities[prepared.view.links]).sum()

    assert sum(map(twins_left, prepared_folds(demo_with_twins))) == 0
    assert sum(map(twins_left, prepared_folds(demo_with_twins, leaks=["twins"]))) > 0


@pytest.mark.parametrize("leak", Leak)
def test_a_leaky_run_reaches_no_leaderboard(demo, leak):
    options = {"leaks": [leak], "test_negatives": 1, "row_inputs": {"links": demo.labels}, "out": "boards"}
    record = run("degree", "5fcv", with_stored_functional(demo), **options)
    assert f"LEAKS: {leak}" in record.conditions
    with pytest.raises(MdabenchError, match="enters no board"):
        save_on_board([record], Path("boards"))
    assert not Path("boards").exists()


def test_a_leaky_record_copied_in_is_left_off_the_board(demo):
    leaky = run(Smoother, "5fcv", demo, leaks=["full-graph"])
    path = Path("boards", leaky.relative_path)
    path.parent.mkdir(parents=True)
    path.write_text(leaky.to_json())
    run("degree", "5fcv", demo, out="boards")
    assert "Smoother" not in Path("boards/demo/5fcv.md").read_text()


@pytest.mark.parametrize("protocol", ["5fcv", "temporal"])
def test_the_inner_split_gives_nothing_for_finding_empty_rows(protocol):
    prepared = prepared_folds(mdabench.load_dataset("demo", rows=150, columns=60, links=400), protocol)[0]
    inner = model_config("mgcnss").context(prepared).validation
    empty = (inner.view.rows.degree == 0)[:, None] | (inner.view.columns.degree == 0)
    assert empty[prepared.view.links].any()
    assert inner.auroc(empty.astype(float)) == 0.5


def test_the_inner_split_of_local_cv_judges_the_order_within_a_disease_alone(demo):
    inner = model_config("mgcnss").context(prepared_folds(demo, "local-cv")[0]).validation
    right = inner.positives.mask(demo.shape).astype(float)
    offsets = np.random.default_rng(0).permutation(demo.shape[1]) * 10
    assert [inner.auroc(offsets + sign * right) for sign in (1, 0, -1)] == [1, 0.5, 0]
    assert set(inner.negatives.columns) <= set(inner.positives.columns)


def test_data_too_sparse_for_a_warm_link_still_has_an_inner_split():
    prepared = prepared_folds(bare(np.eye(30, dtype=bool)))[0]
    inner = model_config("mgcnss").context(prepared).validation
    assert (inner.positives.size, inner.negatives.size) == (2, 20)


@pytest.mark.parametrize("protocol", ["5fcv", "by-paper", "new-disease", "new-mirna", "new-family", "temporal"])
def test_the_inner_split_mirrors_the_protocol(demo, dated_by_papers, protocol):
    demo = dated_by_papers if protocol == "by-paper" else demo
    prepared = prepared_folds(demo, protocol)[0]
    view, inner = prepared.view, model_config("mgcnss").context(prepared).validation
    hidden = view.labels > inner.view.labels
    warm = np.outer(*((side.degree > 0) | side.new for side in (inner.view.rows, inner.view.columns)))
    assert np.array_equal(inner.positives.mask(view.shape), hidden & warm)
    assert warm[inner.negatives].all()
    assert not view.labels[inner.negatives].any()
    assert np.array_equal(inner.view.labels, view.labels * ~hidden)
    assert not np.array_equal(inner.view.rows.gip, view.rows.gip)
    if protocol == "new-disease":
        assert not inner.view.columns.degree[inner.positives.columns].any()
        assert set(inner.negatives.columns) <= set(inner.positives.columns)
    elif protocol == "new-mirna":
        assert not inner.view.rows.degree[inner.positives.rows].any()
    elif protocol == "new-family":
        families = np.array(view.rows.annotations["family"])
        assert not np.isin(families[inner.positives.rows], families[inner.view.links.rows]).any()
    elif protocol == "by-paper":
        assert not np.isin(view.dates[inner.positives], inner.view.dates).any()
    else:
        assert hidden.sum() / view.links.size == pytest.approx(0.1, abs=0.02)
    if protocol == "temporal":
        dates = demo.dates[np.ix_(*prepared.fold.grid)]
        assert dates[inner.positives].min() >= np.quantile(dates[inner.view.links], 0.95)
