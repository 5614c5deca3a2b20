"""Predictability from own links, standardized columns, and the comparison with stored label-derived similarities."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.linear_model import Ridge

import mdabench
from mdabench import Dataset, Entities, Similarity
from mdabench.data.auditing.predictability import PREDICTABILITY_THRESHOLD, measure_predictability
from mdabench.data.auditing.traces import gip_share
from mdabench.data.auditing.verdicts import cosines, standardize_columns
from mdabench.data.similarity import gip

seeds = st.integers(0, 10_000)


def make_labels(rng, row_count, column_count, density=0.15):
    labels = rng.random((row_count, column_count)) < density
    labels[np.arange(row_count), rng.integers(column_count, size=row_count)] = True
    return labels


def make_dataset(labels, **build_entry_fields):
    drugs, targets = (
        [f"{prefix}{index}" for index in range(size)] for prefix, size in zip("dt", labels.shape, strict=True)
    )
    return Dataset(labels, Entities("drug", drugs, **build_entry_fields), Entities("target", targets))


def audit_rows(values, dataset):
    return mdabench.audit(values, dataset, side="rows")[0].audit


def measure_features(features, labels):
    return measure_predictability(cosines(features), labels, np.arange(len(labels)), features)


def compute_embeddings(labels, width):
    left, singular_values, _ = np.linalg.svd(labels.astype(float), full_matrices=False)
    return left[:, :width] * singular_values[:width]


@pytest.mark.parametrize(("column_count", "width"), [(8, 3), (30, 3), (8, 40)])
def test_predictability_equals_explicit_leave_one_out_refits(column_count, width):
    rng = np.random.default_rng(0)
    labels = make_labels(rng, 20, column_count, 0.3)
    features = labels @ rng.normal(size=(column_count, width)) + rng.normal(size=(20, width)) + 5
    errors = []
    for predictors in (labels * 1.0, labels / np.linalg.norm(labels, axis=1, keepdims=True)):
        centered = predictors - predictors.mean(axis=0)
        for penalty in np.array([0.003, 0.03, 0.3, 3]) * np.linalg.eigvalsh(centered @ centered.T).mean():
            predictions = [
                Ridge(penalty).fit(predictors[~held_out], features[~held_out]).predict(predictors[held_out])[0]
                for held_out in np.eye(20, dtype=bool)
            ]
            errors.append(np.square(features - predictions).sum())
    expected = 1 - min(errors) / np.square(features - features.mean(axis=0)).sum()
    assert expected > 0
    assert measure_features(features, labels) == pytest.approx(expected, abs=1e-9)


@given(seeds)
def test_nodes_without_links_or_without_the_input_change_nothing(seed):
    rng = np.random.default_rng(seed)
    labels = make_labels(rng, 90, 12)
    features = compute_embeddings(labels, 4) + 0.3 * rng.normal(size=(90, 4))
    labels[:10], features[10:20] = False, 0
    assert measure_features(features, labels) == pytest.approx(measure_features(features[20:], labels[20:]))
    assert not standardize_columns(features)[10:20].any()


def test_random_features_of_few_nodes_are_no_trace():
    rng, values = np.random.default_rng(0), []
    for _ in range(300):
        features = 1.0 + (rng.random((10, 1)) < 0.2)
        values.append(measure_features(features, make_labels(rng, 10, 6, 0.3)))
    assert None in values  # an R² above the threshold that the permutation test attributes to chance
    assert max(filter(None, values)) < PREDICTABILITY_THRESHOLD


def test_embeddings_of_few_nodes_are_a_trace():
    labels = make_labels(np.random.default_rng(0), 25, 12, 0.3)
    assert measure_features(compute_embeddings(labels, 3), labels) > 0.9


def test_two_chance_matches_with_gip_are_no_trace():
    labels = make_labels(np.random.default_rng(0), 12, 30, 0.3)
    kernel, similarity = gip(labels.astype(np.float32)), np.eye(12)
    similarity[0, 1:3] = similarity[1:3, 0] = kernel[0, 1:3]
    assert (gip_share(similarity, labels), gip_share(kernel, labels)) == (0, 1)


def test_twins_do_not_predict_each_other():
    rng = np.random.default_rng(0)
    labels, features = make_labels(rng, 40, 200).repeat(2, axis=0), rng.normal(size=(40, 8)).repeat(2, axis=0)
    assert measure_features(features, labels) > 0.9
    assert audit_rows(features, make_dataset(labels, identities=np.arange(80) // 2)).own_links_r_squared < 0.1


@pytest.mark.parametrize("width", [None, 8], ids=["labels", "embeddings"])
def test_a_large_scale_column_hides_no_other(width):
    rng = np.random.default_rng(0)
    labels = make_labels(rng, 80, 50)
    derived, positions = compute_embeddings(labels, width) if width else labels, rng.uniform(1e6, 1e8, size=80)
    dataset = make_dataset(labels)
    assert audit_rows(np.column_stack([positions, derived]), dataset).verdict == "label-derived"
    assert audit_rows(np.column_stack([positions, rng.permutation(derived)]), dataset).verdict == "no trace found"


def test_features_are_also_audited_as_given():
    rng = np.random.default_rng(0)
    labels = make_labels(rng, 80, 30)
    features = np.column_stack([compute_embeddings(labels, 4), 1e-3 * rng.normal(size=(80, 40))])
    assert measure_features(standardize_columns(features), labels) < 0.2
    assert audit_rows(features, make_dataset(labels)).own_links_r_squared > 0.9


def test_noisy_embeddings_are_a_trace_for_any_entity_types():
    rng = np.random.default_rng(0)
    labels = make_labels(rng, 120, 50)
    embeddings = compute_embeddings(labels, 6)
    embeddings += 0.1 * embeddings.std() * rng.normal(size=embeddings.shape)
    for values in (embeddings, embeddings @ embeddings.T):
        (trace,) = audit_rows(values, make_dataset(labels)).traces
        assert "own links" in trace
    assert mdabench.audit_similarity(embeddings @ embeddings.T, labels).verdict == "label-derived"


def test_a_stored_label_derived_similarity_is_found_after_filling_and_rescaling():
    rng = np.random.default_rng(0)
    labels = make_labels(rng, 90, 40)
    earlier_release, unrelated = (cosines(rng.random((90, 5))) for _ in range(2))
    covered = np.outer(*[np.arange(90) < 30] * 2)
    dataset = make_dataset(labels, primary=Similarity(earlier_release * covered, independent=False, source="old"))
    filled = np.where(covered, earlier_release**20, unrelated)
    assert audit_rows(filled, dataset).traces == [
        "it has a correlation of 1.00 with old, which the dataset marks as label-derived"
    ]
    assert audit_rows(unrelated, dataset).verdict == "no trace found"
    independent = make_dataset(labels, primary=Similarity(earlier_release * covered, independent=True))
    assert audit_rows(filled, independent).verdict == "no trace found"


def test_misim_is_found_only_by_its_stored_copy(hmdd2, mirror, cli):
    (finding,) = json.loads(cli("data", "audit", mirror / "hmdd2/misim.txt", "--json"))
    assert finding["verdict"] == "label-derived"
    assert finding["own_links_r_squared"] == pytest.approx(0.59, abs=0.01)
    assert finding["stored_correlations"] == {"MISIM": pytest.approx(1, abs=1e-3)}
    without_copy = replace(hmdd2, rows=replace(hmdd2.rows, primary=None))
    assert audit_rows(hmdd2.rows.primary.values, without_copy).verdict == "no trace found"


@pytest.mark.parametrize("name", ["enzyme", "ion-channel", "gpcr"])
def test_protein_similarities_stay_below_the_threshold(mirror, name):
    labels, similarity = (
        mdabench.read_matrix(mirror / f"drug-target/{name}-{part}.txt").values for part in ("links", "targets")
    )
    audit = mdabench.audit_similarity(similarity, labels > 0)
    assert audit.verdict == "no trace found"
    assert audit.own_links_r_squared == pytest.approx(0.555, abs=0.01)
