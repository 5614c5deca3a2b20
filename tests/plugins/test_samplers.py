import numpy as np
import pytest
from sklearn.cluster import KMeans

import mdabench
from helpers import full_view, installed_names, model_config, prepared_folds, published_view, run
from mdabench.training.context import sample
from mdabench_plugins.samplers.distance import find_likely_negatives
from mdabench_plugins.samplers.kmeans import initialize_centers, run_lloyd
from mdabench_plugins.samplers.pair_space import PairSpace


def build_pair_table(view):
    vectors = [np.concatenate([view.rows.integrated[i], view.columns.integrated[j]]) for i, j in np.ndindex(view.shape)]
    return np.array(vectors, dtype=float), view.labels.ravel() == 0


@pytest.mark.parametrize("seed", range(4))
def test_distance_equals_a_naive_version(seed):
    view = full_view(mdabench.load_dataset("demo", rows=25, columns=18, seed=seed))
    table, is_zero = build_pair_table(view)
    zeros = table[is_zero]

    def compute_cosines(center):
        return zeros @ center / np.linalg.norm(zeros, axis=1) / np.linalg.norm(center)

    negative = compute_cosines(zeros.mean(axis=0)) > compute_cosines(table[~is_zero].mean(axis=0))
    for _ in range(100):
        negative_distances, positive_distances = (
            np.linalg.norm(zeros - zeros[group].mean(axis=0), axis=1) for group in (negative, ~negative)
        )
        negative = negative_distances < positive_distances
    assert np.array_equal(find_likely_negatives(view).ravel()[is_zero], negative)
    assert find_likely_negatives(view)[sample(model_config("mgcnss").sampler, view, 20, seed)].all()


@pytest.mark.parametrize("seed", range(4))
def test_kmeans_equals_scikit_learn_and_draws_evenly(seed):
    view = full_view(mdabench.load_dataset("demo", rows=25, columns=18, seed=seed))
    (table, is_zero), space = build_pair_table(view), PairSpace(view)
    centers = initialize_centers(space, view.labels == 0, 5, np.random.default_rng(seed))
    cluster = run_lloyd(space, view.labels == 0, centers)
    assert np.array_equal(cluster.ravel()[is_zero], KMeans(5, init=centers, n_init=1).fit(table[is_zero]).labels_)
    sampler = model_config("mgcnss", sampler="kmeans", settings={"sampler.clusters": 5}).sampler
    assert np.bincount(cluster[sample(sampler, view, 25, seed)]).tolist() == [5] * 5


def test_uniform_draws_every_zero_equally_often_hidden_links_included(demo):
    prepared, sampler = prepared_folds(demo)[0], model_config("degree").sampler
    counts = sum(sample(sampler, prepared.view, 500, seed).mask(demo.shape).astype(int) for seed in range(300))
    expected = 300 * 500 / (prepared.view.labels == 0).sum()
    assert counts[prepared.tested].mean() == pytest.approx(expected, rel=0.05)
    assert counts[prepared.view.labels == 0].std() < 1.1 * np.sqrt(expected)


@pytest.mark.parametrize("ratio", [0.25, 1, 4, 100])
@pytest.mark.parametrize("sampler", installed_names("samplers"))
def test_any_ratio(demo, sampler, ratio):
    prepared = prepared_folds(demo)[0]
    context = model_config("mgcnss", sampler=sampler, ratio=ratio).context(prepared)
    links = prepared.view.links.size
    assert context.negatives().size == min(round(ratio * links), prepared.view.labels.size - links)
    assert bool(context.trace.notes) == (ratio == 100)


def test_a_sampler_is_in_the_label_only_if_the_model_draws_from_it(demo):
    assert run("degree", "5fcv", demo, sampler="kmeans", ratio=3).label == "degree"
    record = run("mgcnss", "temporal", demo, sampler="uniform", ratio=3, settings={"epochs": 2})
    assert record.label == "mgcnss (epochs=2, sampler=uniform, ratio=3)"


def test_reference_counts_of_likely_negatives(hmdd2):
    assert find_likely_negatives(published_view(hmdd2)).sum() == 92_797
    assert find_likely_negatives(published_view(hmdd2, "stored-functional")).sum() == 116_813
