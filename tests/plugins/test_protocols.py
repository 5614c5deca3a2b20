from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import mdabench
from helpers import (
    bare,
    design,
    experiment_for,
    full_view,
    generated,
    installed_names,
    model_config,
    named,
    prepared_folds,
    quick,
    run,
)
from mdabench import MdabenchError, NotApplicable
from mdabench.data.grid import make_grid

pytestmark = pytest.mark.usefixtures("skip_verification")

PROTOCOLS = installed_names("protocols")
seeds = st.integers(0, 10_000)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@settings(max_examples=10)
@given(seed=seeds)
def test_no_tested_link_is_in_training_under_any_name_and_each_is_tested_once(protocol, seed):
    source, counts = generated(seed), Counter()
    data, options = make_grid(source), design(protocol, source, seed)
    assert data.shape == (len(set(source.rows.twins)), len(set(source.columns.twins)))
    for prepared in prepared_folds(source, protocol, **options):
        grid = np.ix_(*prepared.fold.grid) if prepared.fold.grid else ...
        assert not prepared.view.labels[prepared.tested].any()
        assert not (prepared.candidates & data.labels[grid]).any()
        if protocol == "new-disease":
            assert not prepared.view.columns.degree[prepared.tested.columns].any()
        if protocol in ("new-mirna", "new-family"):
            assert not prepared.view.rows.degree[prepared.tested.rows].any()
        if protocol == "new-family":
            families = prepared.view.rows.annotations["family"]
            hidden, visible = (
                {f for row in p.rows for f in families[row]} for p in (prepared.tested, prepared.view.links)
            )
            assert not hidden & visible
        if protocol == "by-paper":
            assert not np.isin(data.dates[prepared.tested], prepared.view.dates).any()
        assert np.array_equal(prepared.view.dates, data.dates[grid] * (prepared.view.labels > 0))
        if protocol == "temporal":
            assert data.dates[grid][prepared.view.links].max() <= data.cutoff
        else:
            assert prepared.view.links.size == data.links.size - prepared.tested.size
        counts.update(named(data, prepared.fold.tested))

    expected = data.labels.copy()
    if protocol == "local-cv":
        expected &= np.arange(len(data.columns)) == data.columns.positions(options["disease"])
    if protocol == "temporal":
        early = data.labels & (data.dates <= data.cutoff)
        expected &= np.outer(early.any(axis=1), early.any(axis=0)) & ~early
    assert counts == Counter(named(data, expected.nonzero()))


@pytest.mark.parametrize("protocol", PROTOCOLS)
@settings(max_examples=4)
@given(seed=seeds)
def test_ranking_empty_nodes_first_gains_nothing_warm(protocol, seed):
    class EmptyFirst:
        def fit(self, view, context):
            rows, columns = view.rows.degree[:, None], view.columns.degree
            return (rows + 1) * (columns + 1) + 1e4 * (rows == 0) + 1e4 * (columns == 0)

    data = generated(seed)
    baseline, adversarial = (
        run(model, protocol, data, **design(protocol, data, seed)) for model in ("degree", EmptyFirst)
    )
    assert adversarial.metrics["auroc_warm"].mean == baseline.metrics["auroc_warm"].mean
    if protocol == "loocv" and baseline.warm_positives < baseline.positives:
        assert adversarial.metrics["auroc"].mean > baseline.metrics["auroc"].mean


def test_repeats_and_seeds_draw_new_folds_of_even_size(demo):
    folds = [named(demo, prepared.tested) for prepared in prepared_folds(demo, folds=4, repeats=2, leaks=["twins"])]
    assert set(Counter(pair for fold in folds for pair in fold).values()) == {2}
    assert len({frozenset(fold) for fold in folds}) == 8
    assert max(map(len, folds)) - min(map(len, folds)) <= 1
    assert named(demo, prepared_folds(demo, seed=1)[0].tested) != named(demo, prepared_folds(demo)[0].tested)


def test_folds_never_change_between_versions():
    prepared = prepared_folds(bare(np.eye(10)))[0]
    assert named(prepared.view, prepared.tested) == {("r6", "c6"), ("r7", "c7")}


def test_a_sample_is_the_start_of_the_full_run_and_is_labelled(demo):
    full = [named(demo, fold.tested) for fold in experiment_for("loocv", demo).folds()]
    assert [named(demo, prepared.tested) for prepared in prepared_folds(demo, "loocv", sample=7)] == full[:7]
    record = run("degree", "loocv", demo, sample=40)
    assert record.conditions == ["synthetic data", "sampled: 40 fits"]
    assert record.metrics["auroc"].low < record.metrics["auroc"].mean < record.metrics["auroc"].high
    assert "aupr" not in record.metrics


@pytest.mark.parametrize(
    ("protocol", "options", "message"),
    [
        ("5fcv", {"folds": 9999}, "too few for folds=9999"),
        ("5fcv", {"sample": 3}, "--sample does not apply to 5fcv. It is for: local-loocv, loocv"),
        ("new-disease", {"folds": 45}, "41 linked diseases"),
        ("local-cv", {"disease": "synthetic disease 3", "folds": 59}, r"Synthetic disease 3 has \d+ links"),
        ("local-cv", {"disease": "Synthetic diseese 3"}, "Did you mean 'Synthetic disease 3'"),
        ("temporal", {"settings": {"protocol.cutoff": 1990}}, "cutoff=1990 leaves no link to train on.*2005 to 2020"),
        ("temporal", {"settings": {"protocol.cutoff": 2030}}, "cutoff=2030 leaves no later link"),
        ("by-paper", {}, "needs the PMID that first reported each link"),
        ("loocv", {"test_negatives": 1}, "--test-negatives does not apply"),
        ("5fcv", {"test_negatives": 500}, "Ask for fewer"),
        ("5fcv", {"leaks": ["selected-negatives"]}, "add --test-negatives"),
        ("5fcv", {"leaks": ["stored-functional"]}, "no stored label-derived similarity"),
    ],
)
def test_invalid_options_raise(demo, protocol, options, message):
    with pytest.raises(MdabenchError, match=message):
        run("degree", protocol, demo, **options)


def test_new_family_needs_families():
    with pytest.raises(MdabenchError, match="no miRNA of custom has one"):
        run("degree", "new-family", bare(np.eye(9)))


def test_recent_weighs_links_by_their_age_and_their_paper():
    dates = np.array([[20_001, 0, 0], [20_002, 20_002, 0], [0, mdabench.UNDATED, 0]])
    view = full_view(replace(bare(dates > 0), dates=dates))
    weights = np.select([view.dates == date for date in np.unique(dates)], [0, 0.5**1.5, 0.5**0.5 / 2**0.5, 1])
    expected = np.outer(weights.sum(axis=1) + 0.3, weights.sum(axis=0) + 0.3)
    np.testing.assert_allclose(model_config("recent").build().fit(view, None), expected)
    assert "when each link was reported" in run("recent", "5fcv", bare(np.eye(9))).not_applicable


def test_recent_is_a_control_for_temporal_splits_and_pmid_dates(demo, dated_by_papers):
    for protocol, data, expected in (("5fcv", demo, False), ("temporal", demo, True), ("5fcv", dated_by_papers, True)):
        controls = mdabench.run("degree", protocol, data, jobs=1, progress=False).baselines
        assert ("recent" in [record.label for record in controls]) == expected


def test_temporal_needs_dates():
    with pytest.raises(MdabenchError, match="has no dates"):
        run("degree", "temporal", bare(np.eye(9)))


def test_a_model_that_cannot_score_a_new_disease_is_not_applicable(demo):
    class ConstantForNewNodes:
        def fit(self, view, context):
            return view.rows.gip @ view.labels

    class RaisesNotApplicable:
        def fit(self, view, context):
            raise NotApplicable("it needs a seed link")

    for model, reason in (
        (ConstantForNewNodes, "all pairs of a new disease one score"),
        (RaisesNotApplicable, "it needs a seed link"),
    ):
        result = mdabench.run(model, "new-disease", demo, jobs=1, progress=False)
        assert reason in result.records[0].not_applicable
        assert not result.records[0].metrics
        assert f"{reason} | n/a" in result.board.read_text()


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("model", ["nimcgcn", "mgcnss"])
def test_the_main_models_run_under_every_protocol(dated_by_papers, model, protocol):
    demo = dated_by_papers
    options = {"sample": 3} if "loocv" in protocol else {} if protocol == "temporal" else {"folds": 2}
    record = run(model, protocol, demo, settings=quick(model), **options, **design(protocol, demo, 0))
    assert not record.warning
    assert len(record.diagnostics) == record.fits


@pytest.mark.parametrize(
    ("leaks", "unknown", "positives", "expected"),
    [
        ([], 171_620, (5398, 5185), [0.917989, 0.933047, 0.834067, 0.848767]),
        (["twins"], 184_155, (5430, 5199), [0.919335, 0.935261, 0.835298, 0.852468]),
    ],
)
def test_reference_values_of_degree(hmdd2, leaks, unknown, positives, expected):
    """The expected values were computed by scripts that share no code with mdabench."""
    assert prepared_folds(hmdd2, leaks=leaks)[0].unknown.sum() == unknown
    record = run("degree", "loocv", hmdd2, leaks=leaks)
    assert (record.positives, record.warm_positives) == positives
    actual = [
        record.metrics["auroc"].mean,
        record.metrics["auroc_warm"].mean,
        run("degree", "local-loocv", hmdd2, leaks=leaks).metrics["auroc"].mean,
        run("degree", "new-disease", hmdd2, leaks=leaks, folds="all").metrics["auroc"].mean,
    ]
    assert actual == pytest.approx(expected, abs=1e-6)
    assert record.metrics["auroc_matched"].mean == 0.5


def test_reference_values_of_the_temporal_split(hmdd32):
    view = prepared_folds(hmdd32, "temporal", leaks=["twins"])[0].view
    assert (view.shape, view.links.size) == ((690, 408), 7648)
    record = run("degree", "temporal", hmdd32, leaks=["twins"])
    assert record.positives == 7624
    assert [record.metrics[name].mean for name in ("auroc", "aupr")] == pytest.approx([0.805937, 0.147991], abs=1e-6)


def test_local_cv_defaults_to_the_benchmark_or_highest_degree_diseases(mirror, demo):
    parts = run("degree", "local-cv", "hmdd2-577").parts
    assert len(parts) == 15
    assert "Leukemia, Myeloid, Acute" in parts
    assert "Carcinoma Hepatocellular" in run("degree", "local-cv", "hmdd2", disease="carcinoma, hepatocellular").parts
    assert demo.columns.names[demo.labels.sum(axis=0).argmax()] in run("degree", "local-cv", demo).parts
