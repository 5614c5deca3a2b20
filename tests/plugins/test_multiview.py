"""Tests each multi-view network against a naive NumPy implementation of its equations."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.special import erf, expit, logsumexp, softmax
from test_learned_baselines import (
    apply_elu,
    apply_linear,
    apply_relu,
    assert_close,
    normalize_symmetrically,
    train_model,
)

import mdabench
from helpers import bare, full_view, prepared_folds, run
from mdabench_plugins.models.multiview import hgclamir, hypergraphs, mhclmda, mmgcn


@pytest.fixture(scope="module")
def small_dataset():
    return mdabench.load_dataset("demo", rows=16, columns=12, links=60)


@pytest.fixture(scope="module", params=["5fcv", "new-disease", "new-mirna"])
def prepared(request, small_dataset):
    return prepared_folds(small_dataset, request.param, leaks=["twins"])[0]


def build_convolution_matrix(incidence):
    nodes, edges = np.diag(incidence.sum(axis=1) ** -0.5), np.diag(1 / incidence.sum(axis=0))
    return nodes @ incidence @ edges @ incidence.T @ nodes


def compute_gates(w, name, channels):
    return expit(apply_linear(w, f"{name}.2", apply_relu(apply_linear(w, f"{name}.0", np.mean(channels, axis=(1, 2))))))


def compute_scaled_cosines(a, b, temperature):
    return (1 - cdist(a, b, "cosine")) / temperature


def compute_loss_without_dropout(network):
    return next(network.eval().losses()).item()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("k", [4, 50])
def test_hypergraphs_of_neighbors(metric, k):
    features = np.random.default_rng(0).random((20, 6))
    incidence = np.zeros((20, 20))
    for center, distances in enumerate(cdist(features, features, metric)):
        for node in np.argsort(distances)[:k]:
            incidence[node, center] = np.exp(-((distances[node] / distances.mean()) ** 2)) if metric == "cosine" else 1
    actual = getattr(hypergraphs, f"build_{metric}_hypergraph")(features, k)
    np.testing.assert_allclose(actual, build_convolution_matrix(incidence), atol=1e-6)


@pytest.mark.parametrize("build", [hypergraphs.build_euclidean_hypergraph, hypergraphs.build_cosine_hypergraph])
@pytest.mark.parametrize("value", [0, 1])
def test_a_node_is_in_its_own_hyperedge_even_if_all_nodes_are_equal(build, value):
    graph = build(np.full((6, 4), value), 2)
    assert np.isfinite(graph).all()
    assert graph.diagonal().all()


def test_there_are_no_more_clusters_than_distinct_nodes():
    membership = hgclamir.cluster_nodes(np.eye(2)[[0, 0, 1, 0]], clusters=9, seed=0)
    assert sorted(membership.tolist()) == [[0, 0, 1, 0], [1, 1, 0, 1]]


def with_sequences(data, sequences):
    return replace(data, rows=replace(data.rows, annotations={"sequence": sequences}))


def test_mmgcns_second_view_is_the_sequence_or_an_independent_similarity_and_never_gip():
    data = bare(np.eye(3, dtype=bool))
    assert len(mmgcn.select_similarities(full_view(data).rows)) == 1

    others = {name: mdabench.Similarity(np.eye(3) / 2 + 0.5, independent=True) for name in ("a", "b")}
    data = replace(data, rows=replace(data.rows, others=others))
    _, second = mmgcn.select_similarities(full_view(data).rows)
    np.testing.assert_allclose(second, others["a"].values)

    side = full_view(with_sequences(data, [["ACGU"], ["ACG", "UUU"], []])).rows
    order = np.argsort(side.names)
    expected = [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 0]]
    np.testing.assert_allclose(mmgcn.select_similarities(side)[1][np.ix_(order, order)], expected, atol=1e-6)


@pytest.mark.parametrize("protocol", ["5fcv", "new-disease", "new-mirna"])
def test_mmgcn(small_dataset, protocol, monkeypatch):
    rng = np.random.default_rng(0)
    data = with_sequences(small_dataset, [["".join(rng.choice(list("ACGU"), 22))] for _ in range(16)])
    prepared, features = prepared_folds(data, protocol, leaks=["twins"])[0], {n: torch.randn(n, 8) for n in (16, 12)}
    monkeypatch.setattr(torch, "randn", lambda nodes, width: features[nodes])
    (network, w, actual), view = train_model("mmgcn", prepared, width=8), prepared.view

    def embed(name, side):
        channels = []
        for v, similarity in enumerate(mmgcn.select_similarities(side)):
            graph = normalize_symmetrically(similarity + np.diag(similarity.diagonal() == 0))
            x = features[len(side)].numpy()
            for node in np.flatnonzero(side.new):
                if not np.delete(similarity[node], node).any():
                    graph[node] = graph[~side.new].mean(axis=0)
            for layer in (0, 1):
                x = apply_relu(
                    graph @ (x @ w[f"{name}.views.{v}.weights.{layer}"].T) + w[f"{name}.views.{v}.biases.{layer}"]
                )
                channels.append(x)
        weighted = apply_relu(compute_gates(w, f"{name}.gates", channels)[:, None, None] * channels)
        return apply_linear(w, f"{name}.mix", np.hstack(weighted))

    expected = embed("encoders.0", view.rows) @ embed("encoders.1", view.columns).T
    assert_close(actual, expected)
    error = np.square(expected - view.labels)[view.observed].mean()
    assert compute_loss_without_dropout(network) == pytest.approx(error, rel=1e-4)


def test_mmgcn_does_not_score_a_new_mirna_by_its_random_features(small_dataset):
    prepared = prepared_folds(with_sequences(small_dataset, [[]] * 16), "new-mirna", leaks=["twins"])[0]
    first, *others = train_model("mmgcn", prepared, width=8)[2][prepared.view.rows.new]
    assert np.ptp(first) > 0
    assert_close(np.array(others), np.tile(first, (len(others), 1)))


def apply_transformer(w, name, projected):
    """Apply the transformer to shape (nodes, views, features), with one softmax per node and head."""

    def apply_attention(*states):
        q, k, v = (array.reshape(-1, 2, 5, 20).swapaxes(1, 2) for array in states)
        energy = q @ k.swapaxes(2, 3) / np.sqrt(20)
        attention = softmax(energy / np.linalg.norm(energy, axis=3, keepdims=True), axis=3)
        return (attention @ v).swapaxes(1, 2).reshape(-1, 2, 100)

    def apply_residual(layer, state, update):
        x = state + apply_linear(w, f"{layer}.project", update)
        standardized = (x - x.mean(axis=2, keepdims=True)) / np.sqrt(x.var(axis=2, keepdims=True) + 1e-6)
        return standardized * w[f"{layer}.scale"].T + w[f"{layer}.shift"].T

    q, k, v = np.split(projected, 3, axis=2)
    x = apply_residual(f"{name}.attention_residual", v, apply_attention(q, k, v))
    for block in (f"{name}.blocks.0", f"{name}.blocks.1"):
        x = apply_residual(
            f"{block}.attention_residual",
            x,
            apply_attention(*(apply_linear(w, f"{block}.projections.{i}", x) for i in range(3))),
        )
        hidden = apply_linear(w, f"{block}.hidden", x)
        x = apply_residual(f"{block}.feedforward_residual", x, hidden * (1 + erf(hidden / np.sqrt(2))) / 2)
    return x


def test_hgclamir(prepared):
    (network, w, actual), view = train_model("hgclamir", prepared, k=4, clusters=3, lr=1e-3), prepared.view

    def embed(name, side, links):
        x = np.hstack([links, np.where(side.primary > 0, (side.primary + side.gip) / 2, side.gip)])
        graphs = (
            hypergraphs.build_euclidean_hypergraph(x, 4),
            build_convolution_matrix(getattr(network, name).membership.numpy().T),
        )
        views = []
        for graph, weight in zip(
            graphs, (w[f"{name}.node_convolution.weight"], w[f"{name}.cluster_convolution.weight"]), strict=True
        ):
            z = graph @ (x @ weight[:, :-1].T + weight[:, -1])
            views.append(np.maximum(z, z / 4))

        heads = [
            apply_linear(w, f"{name}.head_output", apply_elu(apply_linear(w, f"{name}.head_hidden", z))) for z in views
        ]
        contrast = 0
        for a, b in (heads, heads[::-1]):
            within, between = np.exp(compute_scaled_cosines(a, a, 0.5)), np.exp(compute_scaled_cosines(a, b, 0.5))
            denominator = within.sum(axis=1) - within.diagonal() + between.sum(axis=1)
            contrast -= np.log(between.diagonal() / denominator).sum() / 2

        weighted = apply_relu(compute_gates(w, f"{name}.gates", views)[:, None, None] * views)
        projected = np.stack([apply_linear(w, f"{name}.projections.{v}", weighted[v]) for v in (0, 1)], axis=1)
        z = apply_transformer(w, f"{name}.transformer", projected).swapaxes(1, 2).reshape(-1, 200)
        for layer in (0, 2, 4):
            z = apply_relu(apply_linear(w, f"{name}.output.{layer}", z))
        return z, contrast

    mirnas, mirna_contrast = embed("mirnas", view.rows, view.labels)
    diseases, disease_contrast = embed("diseases", view.columns, view.labels.T)
    expected = mirnas @ diseases.T
    assert_close(actual, expected)
    error = 0.89 * np.square(1 - expected[view.links]).sum()
    error += 0.11 * np.square(expected[view.observed & (view.labels == 0)]).sum()
    assert compute_loss_without_dropout(network) == pytest.approx(error + mirna_contrast + disease_contrast, rel=1e-5)


def test_mhclmda(prepared, monkeypatch):
    (network, w, actual), view = train_model("mhclmda", prepared, k=4), prepared.view
    monkeypatch.setattr(torch, "randn_like", lambda x: torch.full_like(x, 0.5))
    monkeypatch.setattr(mhclmda, "DROPOUT", 0)
    views, means, samples, contrast, divergence = [], [], [], 0, 0
    for s, (side, links) in enumerate(((view.rows, view.labels), (view.columns, view.labels.T))):
        name, identity = f"hypergraphs.{s}", np.eye(len(side))
        views.append([])
        for profile in (links, side.integrated, side.gip):
            graph = hypergraphs.build_cosine_hypergraph(profile, 4) + identity
            x = identity @ w[f"{name}.embedding"] + w[f"{name}.embedding_bias"]
            x = apply_linear(w, name, np.tanh(graph @ x + x))
            views[s].append(graph @ x + x)
        for other in views[s][1:]:
            logits = compute_scaled_cosines(views[s][0][~side.new], other[~side.new], 0.7)
            contrast += np.mean(logsumexp(logits, axis=1) - logits.diagonal())

        name = f"autoencoders.{s}"
        hidden = np.tanh(links @ w[f"{name}.hidden.weight"].T + (1 + s) * w[f"{name}.hidden.bias"])
        mean, log_std = (
            hidden @ w[f"{name}.{part}.weight"].T + 2 * w[f"{name}.{part}.bias"] for part in ("mean", "log_std")
        )
        means.append(mean)
        samples.append(mean + 0.5 * np.exp(log_std))
        divergence -= (1 + 2 * log_std - mean**2 - np.exp(log_std) ** 2).sum(axis=1).mean() / len(side)

    def compute_cross_entropy(logits):
        x, y = logits[view.observed], view.labels[view.observed]
        return np.mean((1 - y).sum() / y.sum() * y * np.logaddexp(0, -x) + (1 - y) * np.logaddexp(0, x))

    view_scores, decoded = [a @ b.T for a, b in zip(*views, strict=True)], means[0] @ means[1].T
    expected = 0.4 * decoded + 0.6 * np.mean(view_scores, axis=0)
    assert_close(actual, expected)
    autoencoder = 0.1 * divergence + compute_cross_entropy(decoded) + compute_cross_entropy(samples[0] @ samples[1].T)
    loss = sum(map(compute_cross_entropy, [*view_scores, expected])) + 0.7 * autoencoder + 0.3 * contrast
    assert compute_loss_without_dropout(network) == pytest.approx(loss, rel=1e-5)


def test_mhclmda_builds_a_hypergraph_from_declared_genes(small_dataset, monkeypatch):
    genes, widths = np.random.default_rng(0).random((16, 5)), []
    build = hypergraphs.build_cosine_hypergraph
    monkeypatch.setattr(mhclmda, "build_cosine_hypergraph", lambda x, k: widths.append(x.shape[1]) or build(x, k))
    run("mhclmda", "5fcv", small_dataset, folds=2, leaks=["twins"], row_inputs={"genes": genes}, settings={"epochs": 1})
    assert widths[:6] == [12, 16, 5, 16, 12, 12]


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("mmgcn", {"epochs": 15, "lr": 5e-3, "width": 32, "early_stopping": False}),
        ("hgclamir", {"epochs": 10, "lr": 1e-3}),
        ("mhclmda", {"epochs": 20}),
    ],
)
def test_they_rank_above_chance_in_reduced_precision(model, settings):
    """Constant scores have an AUROC of 0.5."""
    data = mdabench.load_dataset("demo", rows=40, columns=30, links=300)
    record = run(model, "5fcv", data, folds=2, precision="bfloat16", settings=settings)
    assert record.metrics["auroc"].mean > 0.6
