"""Tests each method against a naive implementation of its definition, or a published value."""

import re
from dataclasses import replace
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

import mdabench
from helpers import assert_scores, experiment_for, model_config, prepared_folds, run, scores
from mdabench_plugins.models.classic import lrsslmda
from mdabench_plugins.models.classic.incremental_svd import IncrementalSvd
from mdabench_plugins.models.classic.mdhgi import solve_low_rank_representation
from mdabench_plugins.models.classic.paths import compute_self_contribution, count_meta_paths

PUBLISHED_LEAKS = ["twins", "stored-functional"]


@pytest.fixture(scope="module")
def data():
    """Demo data with nine miRNAs in three clusters. All but two have loci, 20 kb apart on alternating chromosomes."""
    demo = mdabench.load_dataset("demo", rows=16, columns=12, links=60)
    clusters = [[f"cluster {node // 3}"] * (node < 9) for node in range(16)]
    loci = [[f"chr{node % 2}:{20_000 * node}-{20_000 * node + 80}"] * (node < 14) for node in range(16)]
    annotations = {**demo.rows.annotations, "cluster": clusters, "locus": loci}
    return replace(demo, rows=replace(demo.rows, annotations=annotations))


@pytest.fixture(scope="module")
def prepared(data):
    return prepared_folds(data)[0]


@pytest.fixture
def matrices(prepared):
    view = prepared.view
    arrays = view.labels, view.rows.primary, view.columns.primary, view.rows.integrated, view.columns.integrated
    return [np.array(matrix, dtype=float) for matrix in arrays]


def divide_or_zero(numerator, denominator):
    return np.divide(
        numerator, denominator, out=np.zeros(np.broadcast(numerator, denominator).shape), where=denominator != 0
    )


def find_neighbors(similarities, node, k):
    return sorted((other for other in range(len(similarities)) if other != node), key=lambda o: -similarities[o])[:k]


def test_rwrmda(prepared, matrices):
    a, fs, *_ = matrices
    p = seeds = divide_or_zero(a, a.sum(axis=0))
    for _ in range(200):
        p = 0.8 * (fs / fs.sum(axis=0)) @ p + 0.2 * seeds
    assert_scores("rwrmda", prepared, p * a.sum(axis=0))


def test_midp(prepared, matrices):
    a, fs, *_ = matrices
    p = seeds = divide_or_zero(a, a.sum(axis=0))
    onward = np.where(a > 0, 0.4, 0.1)
    for _ in range(100):
        p = (fs / fs.sum(axis=1, keepdims=True)).T @ (onward * p) + ((1 - onward) * p).sum(axis=0) * seeds
    assert_scores("midp", prepared, p * a.sum(axis=0))


def compute_group_link_rate(prepared, a, annotation):
    words = prepared.view.rows.annotations[annotation]
    return np.array(
        [
            a[[other_words == node_words for other_words in words]].mean(axis=0) * bool(node_words)
            for node_words in words
        ]
    )


def test_hdmp(prepared, matrices):
    a, fs, *_ = matrices
    weighted = (
        a
        * (1 + compute_group_link_rate(prepared, a, "family") / 4)
        * (1 + compute_group_link_rate(prepared, a, "cluster") / 4)
    )
    expected = np.array([sum(fs[i, u] * weighted[u] for u in find_neighbors(fs[i], i, 4)) for i in range(len(a))])
    assert_scores("hdmp", prepared, expected, k=4)


def test_rlsmda(prepared, matrices):
    from sklearn.kernel_ridge import KernelRidge

    a, fs, ss, *_ = matrices
    by_rows, by_columns = (KernelRidge(kernel="precomputed").fit(k, y).predict(k) for k, y in ((fs, a), (ss, a.T)))
    assert_scores("rlsmda", prepared, 0.9 * by_rows + 0.1 * by_columns.T)


def test_kronrls(prepared, matrices):
    a, fs, ss, *_ = matrices
    kernel = np.kron((fs + prepared.view.rows.gip) / 2, (ss + prepared.view.columns.gip) / 2)
    assert np.linalg.eigvalsh(kernel).min() > -1e-6
    assert_scores("kronrls", prepared, (kernel @ np.linalg.solve(kernel + np.eye(a.size), a.ravel())).reshape(a.shape))


def test_neighbours(prepared, matrices):
    a, _, _, sm, sd = matrices

    def compute_votes(links, s):
        return np.array(
            [
                divide_or_zero(s[i, neighbors] @ links[neighbors], s[i, neighbors].sum())
                for i in range(len(s))
                for neighbors in [find_neighbors(s[i], i, 3)]
            ]
        )

    assert_scores("neighbours", prepared, (compute_votes(a, sm) + compute_votes(a.T, sd).T) / 2, k=3)


def test_bnpmda(prepared, matrices):
    a, _, _, sm, sd = matrices

    def project(links, similarity):
        cluster = fcluster(linkage(squareform(1 - similarity, checks=False), "ward"), 1.1, "distance")
        assert len(set(cluster)) > 1
        rating, result = np.zeros(links.shape), np.zeros(links.shape)
        for i, j in np.argwhere(links):
            rating[i, j] = links[i, cluster == cluster[j]].sum() / links[i].sum()
        for i, j in np.argwhere(links):
            resource = rating[i, j] / rating[i, links[i] > 0].mean()
            for k in np.flatnonzero(links[:, j]):
                result[i] += resource * rating[k, j] / rating[:, j].sum() * rating[k] / rating[k].sum()
        return result

    assert_scores("bnpmda", prepared, (project(a, sd) + project(a.T, sm).T) / 2)


def test_pbmda_equals_a_search_of_all_paths(prepared, matrices):
    a, _, _, sm, sd = matrices
    weights = np.block([[sm * (sm >= 0.5), a], [a.T, sd * (sd >= 0.5)]])
    graph, expected = nx.from_numpy_array(weights), np.zeros(a.shape)
    for i, j in np.argwhere(a == 0):
        for path in nx.all_simple_paths(graph, i, len(a) + j, cutoff=3):
            expected[i, j] += np.prod([weights[edge] for edge in pairwise(path)]) ** (2.26 * (len(path) - 1))
    assert_scores("pbmda", prepared, expected, a == 0)


def test_katz_and_the_features_of_its_learned_weights(prepared, matrices):
    a, fs, ss, *_ = matrices
    joint = np.block([[fs, a], [a.T, ss]])
    expected = sum(np.linalg.matrix_power(0.1 * joint, length) for length in (1, 2, 3))[: len(a), len(a) :]
    assert_scores("katz", prepared, expected, beta=0.1)
    link = prepared.view.links.select(slice(7, 8))
    with_link, without_link = (
        np.array([p[link] for p in count_meta_paths(labels, fs, ss)]).T for labels in (a, a - link.mask(a.shape))
    )
    np.testing.assert_allclose(with_link - compute_self_contribution(link, a, fs, ss), without_link, atol=1e-9)
    assert run("katz", "5fcv", "demo", settings={"weights": "learned"}).metrics["auroc"].mean > 0.75


def test_maxflow_equals_networkx(prepared, matrices):
    a, fs, ss, *_ = matrices
    links = (
        10
        * a
        * (1 + compute_group_link_rate(prepared, a, "family") / 3 + compute_group_link_rate(prepared, a, "cluster") / 5)
    )
    capacity = np.rint(1000 * np.block([[fs * (fs >= 0.4), links], [links.T, ss * (ss >= 0.1)]]))
    actual = scores("maxflow", prepared, settings={"gain": 10})
    assert actual.min() == 0
    assert not actual[a > 0].any()
    for j in range(a.shape[1]):
        graph = nx.from_numpy_array(capacity, create_using=nx.DiGraph, edge_attr="capacity")
        graph.add_edges_from((i, "sink") for i in np.flatnonzero(a[:, j] == 0))
        assert actual[:, j].sum() == pytest.approx(nx.maximum_flow_value(graph, len(a) + j, "sink"), abs=5)


def fit_naive_imc(prepared, targets, sm, sd):
    rng = model_config("imcmda").context(prepared).rng
    u, v = rng.random((len(sm), 3)), rng.random((len(sd), 3))
    for _ in range(30):
        q = sd @ v
        u = u * (sm.T @ targets @ q) / (sm.T @ sm @ u @ q.T @ q + u)
        p = sm @ u
        v = v * (sd.T @ targets.T @ p) / (sd.T @ sd @ v @ p.T @ p + v)
    return sm @ u @ v.T @ sd.T


def test_imcmda(prepared, matrices):
    a, _, _, sm, sd = matrices
    assert_scores("imcmda", prepared, fit_naive_imc(prepared, a, sm, sd), rank=3, iterations=30)


def test_iimcmp(prepared, matrices):
    a, _, _, sm, sd = matrices

    def fill(links, s):
        rows = []
        for i in range(len(s)):
            neighbors = [u for u in find_neighbors(s[i], i, len(s)) if links[u].any()][:5]
            rows.append(
                divide_or_zero(sum(0.7**t * s[i, u] * links[u] for t, u in enumerate(neighbors)), s[i, neighbors].sum())
            )
        return np.array(rows)

    targets = np.maximum(a, (fill(a, sm) + fill(a.T, sd).T) / 2)
    assert_scores("iimcmp", prepared, fit_naive_imc(prepared, targets, sm, sd), rank=3, iterations=30)


def shrink_singular_values(matrix, threshold):
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    return u * np.maximum(s - threshold, 0) @ vt


def test_mcmda(prepared, matrices):
    a, dual, steps = matrices[0], 0 * matrices[0], 0
    while steps < 20:
        completed = shrink_singular_values(dual, 5 * np.sqrt(a.size))
        dual, steps = dual + 1.5 * a * (a - completed), steps + completed.any()
    assert_scores("mcmda", prepared, completed, iterations=20)


def test_mdhgi(prepared, matrices):
    a, fs, ss, *_ = matrices
    n, mu = a.shape[1], 1e-4
    x, y2, e, y1 = np.zeros((n, n)), np.zeros((n, n)), 0 * a, 0 * a
    for _ in range(400):
        j = shrink_singular_values(x + y2 / mu, 1 / mu)
        x = np.linalg.solve(a.T @ a + np.eye(n), a.T @ (a - e) + j + (a.T @ y1 - y2) / mu)
        q = a - a @ x + y1 / mu
        e = q * np.maximum(0, 1 - divide_or_zero(0.3 / mu, np.linalg.norm(q, axis=0)))
        y1, y2, mu = y1 + mu * (a - a @ x - e), y2 + mu * (x - j), min(1.1 * mu, 1e10)
    np.testing.assert_allclose(solve_low_rank_representation(a, 0.3), x, atol=1e-4)

    def blend(profiles, s):
        kernel = np.exp(-np.square(profiles[:, None] - profiles).sum(axis=2) * len(s) / np.square(profiles).sum())
        known = (s - np.eye(len(s))).any(axis=1)
        mixed = np.where(np.outer(known, known), (s + kernel) / 2, kernel)
        return mixed / np.sqrt(np.outer(mixed.sum(axis=1), mixed.sum(axis=1)))

    p = f = a @ solve_low_rank_representation(a, 0.3)
    for _ in range(50):
        f = 0.4 * blend(p, fs) @ f @ blend(p.T, ss) + 0.6 * p
    assert_scores("mdhgi", prepared, f, sparsity=0.3)


@pytest.mark.parametrize("with_targets", [False, True])
def test_mirai(data, with_targets):
    from sklearn.decomposition import TruncatedSVD
    from sklearn.metrics.pairwise import cosine_similarity
    from sklearn.preprocessing import MultiLabelBinarizer

    experiment = experiment_for("5fcv", data)
    genes = np.random.default_rng(0).random((experiment.dataset.shape[0], 9 * with_targets)) < 0.3
    experiment.inputs["rows"] = {"mirtarbase": genes.astype(np.float32)} if with_targets else {}
    prepared = experiment.prepare(experiment.folds()[0])
    a, ss, words = prepared.view.labels, prepared.view.columns.primary, prepared.view.rows.annotations

    def compute_proximity(locus, other_locus):
        (chromosome, start), (other_chromosome, other_start) = (
            re.split("[:-]", text)[:2] for text in (locus, other_locus)
        )
        gap = max(abs(int(start) - int(other_start)) - 80, 0)
        return (chromosome == other_chromosome) / (1 + np.exp(2e-4 * (gap - 60_000)))

    loci = words["locus"]
    proximity = [
        [max((compute_proximity(x, y) for x in node_loci for y in other_locus), default=0) for other_locus in loci]
        for node_loci in loci
    ]
    propagated = (
        genes
        @ np.diag(divide_or_zero(1, genes.sum(axis=0)))
        @ genes.T
        @ np.diag(divide_or_zero(1, genes.sum(axis=1)))
        @ genes
    )
    table = np.hstack(
        [(a[:, None] * ss).max(axis=2), MultiLabelBinarizer().fit_transform(words["family"]), proximity, propagated]
    )
    svd = TruncatedSVD(4, algorithm="arpack", random_state=0).fit(table)
    assert_scores("mirai", prepared, cosine_similarity(svd.transform(table), svd.components_.T[: len(ss)]), rank=4)


def test_mirai_notes_its_missing_feature_blocks(data, demo):
    assert "not the published model, since it lacks: abstracts, targets." in run("mirai", "5fcv", data).notes[-1]
    genes = {"mirtarbase": [(name, f"gene {index % 7}") for index, name in enumerate(demo.rows.names)]}
    assert "lacks: abstracts, genomic neighbours." in run("mirai", "5fcv", demo, row_inputs=genes).notes[-1]


@pytest.mark.parametrize(("iterations", "always_invert", "tolerance"), [(8, True, 1e-8), (200, False, 1e-3)])
def test_lrsslmda(prepared, matrices, monkeypatch, iterations, always_invert, tolerance):
    inverses, invert = [], lrsslmda.invert_positive_definite
    monkeypatch.setattr(lrsslmda, "invert_positive_definite", lambda matrix: inverses.append(1) or invert(matrix))
    if always_invert:
        monkeypatch.setattr(lrsslmda, "_REINVERSION_TOLERANCE", 0)
    a, _, _, sm, sd = matrices
    model = model_config("lrsslmda", settings={"iterations": iterations, "k": 3, "mu": 0.5}).build()
    z, laplacians = model.build_inputs(a, sm, sd)
    assert all(np.allclose(matrix.sum(axis=1), 0) and matrix.diagonal().min() >= 3 for matrix in laplacians)
    g, w = np.split(np.random.default_rng(0).random((sum(p.shape[1] for p in z), len(sd))), [18]), np.ones(3) / 3
    for _ in range(iterations):
        p = np.linalg.inv(sum(v**2 * matrix for v, matrix in zip(w, laplacians, strict=True)) + 2 * np.eye(len(a)))
        r = p @ (a + 0.5 * (z[0] @ g[0] + z[1] @ g[1]))
        for k in (0, 1):
            c = z[k].T @ (0.5 * np.eye(len(a)) - 0.25 * p) @ z[k] + 1
            b = 0.5 * z[k].T @ p @ a + 0.25 * z[k].T @ p @ z[1 - k] @ g[1 - k]
            g[k] = g[k] * np.sqrt((b.clip(0) + (-c).clip(0) @ g[k]) / ((-b).clip(0) + c.clip(0) @ g[k]))
        w = np.array([1 / np.trace(r.T @ matrix @ r) for matrix in laplacians])
        w /= w.sum()
    actual = model.solve(a, z, laplacians, np.random.default_rng(0), prepared.view.rows.new)
    np.testing.assert_allclose(actual, w[0] * z[0] @ g[0] + w[1] * z[1] @ g[1], atol=tolerance)
    assert len(inverses) == iterations if always_invert else len(inverses) < iterations / 2


def test_incremental_svd_tracks_a_matrix_whose_rank_changes():
    rng = np.random.default_rng(0)
    matrix, svd = rng.random((70, 50)) * (rng.random((70, 50)) < 0.2), IncrementalSvd((70, 50), rng)
    for threshold in (5, 3, 2, 0.1, 4):
        matrix = matrix * rng.uniform(0.9, 1.1, matrix.shape)
        left, values, right = svd.decompose(csr_array(matrix), threshold)
        np.testing.assert_allclose(
            left * (values - threshold) @ right.T, shrink_singular_values(matrix, threshold), atol=1e-6
        )


@pytest.mark.parametrize("model", ["rwrmda", "midp", "hdmp", "bnpmda", "mcmda"])
@pytest.mark.parametrize("protocol", ["new-disease", "new-mirna"])
def test_methods_that_need_seeds_are_not_applicable_to_new_nodes(demo, model, protocol):
    assert run(model, protocol, demo, folds=2).not_applicable


def test_rwrmda_matches_its_published_local_auroc(hmdd2):
    assert run("rwrmda", "local-loocv", hmdd2, leaks=PUBLISHED_LEAKS).metrics["auroc"].mean == pytest.approx(
        0.789, abs=2e-4
    )


@pytest.mark.parametrize(
    ("model", "leaks", "published"),
    [
        ("hdmp", [], 0.8342),
        ("rlsmda", [], 0.8569),
        ("bnpmda", ["full-gip"], 0.8980),
        ("pbmda", [], 0.9172),
        ("edtmda", [], 0.9192),
    ],
)
def test_published_five_fold_aurocs(hmdd2, model, leaks, published):
    assert run(model, "5fcv", hmdd2, leaks=PUBLISHED_LEAKS + leaks).metrics["auroc"].mean == pytest.approx(
        published, abs=0.015
    )
