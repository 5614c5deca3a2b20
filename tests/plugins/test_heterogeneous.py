"""Tests MINIMDA, AGAEMD and RGCNMDA against naive implementations in NumPy or with PyTorch Geometric's layers."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import mdabench
from helpers import model_config, prepared_folds, quick, run, scores
from mdabench import Pairs
from mdabench.neural import Batch, Training, dropout_mask, load_pyg
from mdabench_plugins.models.common import sparse_graph
from mdabench_plugins.models.common.algebra import build_bipartite_adjacency
from mdabench_plugins.models.heterogeneous import latent_factors, link_attention, rgcnmda

MODELS = ["minimda", "agaemd", "rgcnmda"]


@pytest.fixture(scope="module")
def data():
    return mdabench.load_dataset("demo", rows=16, columns=12, links=60)


@pytest.fixture(scope="module", params=["5fcv", "new-disease", "new-mirna"])
def prepared(data, request):
    return prepared_folds(data, request.param, leaks=["twins"])[0]


def train_model(model, prepared, epochs=2, **settings):
    config = model_config(model, settings=settings)
    training = Training(config.build(), Batch([prepared.view], [config.context(prepared)]))
    for _ in range(epochs):
        training.train_epoch()
    return training


def assert_close(actual, expected, tolerance=1e-4):
    actual, expected = (torch.as_tensor(tensor).detach().double() for tensor in (actual, expected))
    assert expected.abs().max() > 0
    torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance * float(expected.abs().max()))


def assert_same_loss_and_gradients(network, expected):
    actual, parameters = next(network.train().losses()), list(network.parameters())
    assert_close(actual, expected)
    for actual_gradient, expected_gradient in zip(
        *(torch.autograd.grad(loss, parameters) for loss in (actual, expected)), strict=True
    ):
        assert_close(actual_gradient, expected_gradient, 1e-3)


def build_edge_index(graph):
    return torch.tensor(build_bipartite_adjacency(graph)).nonzero().T


def impute_new_nodes(vectors, view):
    imputed = vectors.clone()
    for nodes, side in ((np.arange(16), view.rows), (np.arange(16, 28), view.columns)):
        imputed[nodes[side.new]] = vectors[nodes[~side.new]].mean(dim=0)
    return imputed


@pytest.mark.parametrize("settings", [{}, {"running_statistics": True}])
def test_minimda_equals_its_equations(prepared, settings):
    training, view = train_model("minimda", prepared, k=3, **settings), prepared.view
    w = {name: value.double().numpy() for name, value in training.network.state_dict().items()}

    def apply_branch(name, graph, x):
        scale = graph.sum(axis=1).clip(min=1) ** -0.5
        for layer, weight in enumerate([w[f"{name}.first"], w[f"{name}.second"]]):
            total = x @ weight
            for _ in range(4):
                x = scale[:, None] * (graph @ (scale[:, None] * x))
                total += x @ weight
            norm = f"{name}.norms.{layer}"
            mean, variance = total.mean(axis=0), total.var(axis=0)
            if settings:
                mean, variance = w[f"{norm}.running_mean"], w[f"{norm}.running_var"]
            gain, bias = w[f"{norm}.weight"], w[f"{norm}.bias"]
            x = np.maximum((total - mean) / np.sqrt(variance + 1e-5) * gain + bias, 0)
        return x

    by_similarity, projected = [], []
    for index, side in enumerate([view.rows, view.columns]):
        graph = np.eye(len(side))
        for i, row in enumerate(side.integrated):
            others = [j for j in np.argsort(-row, kind="stable") if j != i and row[j] > 0 and not side.new[j]]
            graph[i, others[:3]] = graph[others[:3], i] = 1
        by_similarity.append(apply_branch(f"similarity_branches.{index}", graph, side.integrated))
        projected.append(side.integrated @ w[f"inputs.{index}.weight"].T)
    nodes = np.hstack(
        [
            np.vstack(by_similarity),
            apply_branch("link_branch", build_bipartite_adjacency(view.graph), np.vstack(projected)),
        ]
    )
    pairs = np.array([[np.concatenate([mirna, disease]) for disease in nodes[16:]] for mirna in nodes[:16]])
    hidden = pairs @ w["hidden.weight"].T + w["hidden.bias"]
    assert_close(training.scores()[0], hidden @ w["output.weight"][0] + w["output.bias"])


def test_minimda_trains_all_weights_except_its_convolutions(prepared):
    before, after = (train_model("minimda", prepared, epochs).network.state_dict() for epochs in (0, 2))
    unchanged = {name.rpartition(".")[2] for name in before if torch.equal(before[name], after[name])}
    assert unchanged == {"first", "second"}


def compute_agaemd_reference(network, view, scoring=False):
    x = torch.tensor(np.block([[view.rows.primary, view.graph], [view.graph.T, view.columns.primary]]))
    features = impute_new_nodes(x.fill_diagonal_(0), view) if scoring else x.fill_diagonal_(0).clone()
    has_similarities = x[16:].any(dim=1)  # a new disease keeps its similarities, and a new miRNA has none
    features[16:, 16:][has_similarities] = x[16:, 16:][has_similarities]
    outputs = [functional.linear(features, network.skip.weight, network.skip.bias)]
    for layer in network.layers:
        reference_layer = load_pyg().nn.GATv2Conv(x.shape[1], 8, heads=6, share_weights=True, add_self_loops=False)
        weights = {"lin_l.weight": layer.weight.T, "lin_l.bias": layer.bias, "att": layer.attention[None]}
        heads = torch.func.functional_call(reference_layer, weights, (x, build_edge_index(view.graph)))
        x = functional.elu(heads).view(-1, 6, 8).mean(dim=1)
        outputs.append(impute_new_nodes(x, view) if scoring else x)
    mirnas, diseases = torch.cat(outputs, dim=1).split(view.shape)
    return mirnas @ diseases.T


def get_supervised_pairs(network):
    return Pairs(network.examples.targets.numpy(), network.examples.sources.numpy())


def test_agaemd_scores_with_all_links_and_trains_without_the_supervised_ones(prepared):
    training, view = train_model("agaemd", prepared, width=8, dropout=0), prepared.view
    network = training.network
    with torch.no_grad():  # the initial weights are so small that deep layers would attend uniformly
        for layer in network.layers:
            layer.weight *= 4
    assert_close(training.scores()[0], compute_agaemd_reference(network, view, scoring=True))

    pairs = get_supervised_pairs(network)
    targets = torch.tensor(view.labels[pairs])
    assert targets.sum() == (1 - targets).sum() == np.ceil(view.links.size / 4)
    assert view.observed[pairs].all()
    logits = compute_agaemd_reference(network, view.hide(pairs))[pairs.rows, pairs.columns]
    assert_same_loss_and_gradients(network, functional.binary_cross_entropy_with_logits(logits, targets))


@pytest.mark.parametrize("sparse", [False, True])
def test_attention_with_dropout_equals_dense_masks(prepared, sparse, monkeypatch):
    masks = []

    def record_mask(*arguments):
        masks.append(dropout_mask(*arguments))
        return masks[-1]

    monkeypatch.setattr(sparse_graph, "dropout_mask", record_mask)
    monkeypatch.setattr(link_attention, "dropout", lambda x, rate: x * record_mask(x.shape, rate))
    graph = link_attention.LinkGraph(prepared.view.graph, torch.device("cpu"))
    linked = torch.tensor(build_bipartite_adjacency(prepared.view.graph) > 0)[graph.nodes][:, graph.nodes]
    with torch.random.fork_rng():
        torch.manual_seed(0)
        x, layer = 4 * torch.randn(len(linked), 9).relu(), link_attention.LinkAttention(9, 5, 0.6)
        actual = layer(sparse_graph.SparseMatrix(x) if sparse else x, graph)

    feature_mask, edge_mask = masks
    assert 0.5 < (edge_mask == 0).float().mean() < 0.7
    dropped = x * (torch.zeros_like(x).masked_scatter(x != 0, feature_mask) if sparse else feature_mask)
    heads = (dropped @ layer.weight + layer.bias).view(-1, 6, 5)
    energies = torch.einsum("ijhf,hf->ihj", functional.leaky_relu(heads[:, None] + heads, 0.2), layer.attention)
    coefficients = energies.masked_fill(~linked[:, None], -torch.inf).softmax(dim=2)
    coefficients = coefficients * torch.zeros_like(energies).masked_scatter(linked[:, None], edge_mask)
    expected = functional.elu(torch.einsum("ihj,jhf->ihf", coefficients, heads)).mean(dim=1)
    assert_close(actual, expected)
    gradients = (torch.autograd.grad(tensor.sin().sum(), list(layer.parameters())) for tensor in (actual, expected))
    for actual_gradient, expected_gradient in zip(*gradients, strict=True):
        assert_close(actual_gradient, expected_gradient)


@pytest.mark.parametrize(("lr", "epochs"), [(0, 5), (1e-3, 9)])
def test_agaemd_stops_when_its_loss_no_longer_falls(prepared, lr, epochs):
    config = model_config("agaemd", settings={"width": 4, "dropout": 0, "lr": lr, "loss_patience": 3, "epochs": 9})
    assert config.build().fit(prepared.view, config.context(prepared)).diagnostics["epochs"] == epochs


def test_agaemd_ranks_popular_diseases_first_for_a_new_mirna():
    prepared = prepared_folds(mdabench.load_dataset("demo", rows=60, columns=40, links=500), "new-mirna")[0]
    view, actual = prepared.view, train_model("agaemd", prepared, 60, width=16, lr=0.005).scores()[0]
    assert np.corrcoef(actual[view.rows.new.argmax()], view.columns.degree)[0, 1] > 0.3


def compute_rgcnmda_reference(network, view):
    edges, x = build_edge_index(view.graph), network.features
    from_disease = (edges[0] >= len(view.rows)).long()
    for index, layer in enumerate(network.layers):
        relations = torch.stack([layer.to_diseases.weight.T, layer.to_mirnas.weight.T])
        weights = {"weight": relations, "root": layer.root.weight.T, "bias": layer.root.bias}
        reference_layer = load_pyg().nn.RGCNConv(*relations.shape[1:], num_relations=2)
        x = torch.func.functional_call(reference_layer, weights, (x.relu() if index else x, edges, from_disease))
    branches = [x + network.residual(network.features), network.factor_branch(network.features[:, -46:])]
    mixed = torch.einsum("nb,bnf->nf", network.gate(torch.cat(branches, dim=1)), torch.stack(branches))
    mirnas, diseases = impute_new_nodes(network.norm(mixed), view).split(view.shape)
    u, v = torch.broadcast_tensors(mirnas[:, None], diseases)
    first, second, last = network.first, network.second, network.last
    return last(second(first(torch.cat([u, v, (u - v).abs(), u * v], dim=2)).relu()).relu())[:, :, 0]


def test_rgcnmda_equals_rgcnconv_and_a_decoder_of_whole_pairs(prepared, monkeypatch):
    monkeypatch.setattr(rgcnmda, "_PAIRS_PER_CHUNK", 25)
    training = train_model("rgcnmda", prepared, width=50, dropout=0, iterations=5)
    expected = compute_rgcnmda_reference(training.network, prepared.view)
    assert_close(training.scores()[0], expected)
    rows, columns, targets = training.network.examples
    loss = functional.binary_cross_entropy_with_logits(expected[rows, columns], targets)
    assert_same_loss_and_gradients(training.network, loss)


def test_rgcnmdas_fused_dropout_equals_the_two_steps():
    x, results = torch.linspace(-1, 2, 200, requires_grad=True), []
    for function in (
        lambda: rgcnmda._ReluDropout.apply(x + 0, 0.3),
        lambda: x.relu() * dropout_mask([200], 0.3),
    ):
        with torch.random.fork_rng():
            torch.manual_seed(0)
            y = function()
        results.append(torch.cat([y, *torch.autograd.grad(y.square().sum(), x)]))
    assert_close(*results)


@pytest.mark.parametrize("links_per_batch", [2, 50])
def test_batched_sgd_matches_per_link_sgd(data, links_per_batch, monkeypatch):
    monkeypatch.setattr(latent_factors, "_NODE_LINKS_PER_BATCH", links_per_batch)
    rng = np.random.default_rng(0)
    start = rng.normal(scale=1 / 46, size=(28, 46))
    u, v = np.split(start.copy(), [16])
    for _ in range(150):
        for i, j in rng.permutation(np.argwhere(data.labels)):
            error = 1 - u[i] @ v[j]
            u[i] += 0.002 * (2 * error * v[j] - 0.02 * u[i])
            v[j] += 0.002 * (2 * error * u[i] - 0.02 * v[j])
    assert (u @ v.T)[data.labels].mean() > 0.3
    assert_close(latent_factors.factorize_links(data.labels, 150, np.random.default_rng(0)), np.vstack([u, v]), 0.03)


def test_sweeps_do_not_overshoot_where_nodes_have_hundreds_of_links():
    factors = latent_factors.factorize_links(np.ones((320, 320)), 15, np.random.default_rng(0))
    assert_close(factors[:320] @ factors[320:].T, np.ones((320, 320)), 0.05)


def test_refining_is_adam_on_the_observed_cells_and_both_kernels(prepared):
    view = prepared.view
    start = np.random.default_rng(0).normal(scale=0.2, size=(28, 46)).astype(np.float32)
    factors, mean, square = start.astype(float), 0, 0
    for step in range(1, 167):
        u, v = np.split(factors, [16])
        errors = 2 * (u @ v.T - view.graph) * view.observed / view.observed.sum()
        gradient = np.vstack([errors @ v, errors.T @ u])
        for part, x, side in ((gradient[:16], u, view.rows), (gradient[16:], v, view.columns)):
            residual = x @ x.T - side.gip
            part += 0.0274 * (x / np.linalg.norm(x) + 2 * residual @ x / np.linalg.norm(residual))
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        factors -= 2.69e-4 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    assert_close(latent_factors.refine_factors(torch.tensor(start), view).numpy() - start, factors - start, 0.01)


def test_principal_components_of_a_small_side_are_padded(prepared):
    side = prepared.view.rows
    actual, centered = latent_factors.compute_principal_components(side, 0), side.gip - side.gip.mean(axis=0)
    assert actual.shape == (16, 64)
    assert_close(abs(actual[:, 0]), abs(centered @ np.linalg.eigh(centered.T @ centered)[1][:, -1]))
    assert not actual[:, 16:].any()


@pytest.mark.parametrize("model", MODELS)
def test_the_full_graph_leak_changes_the_scores(data, model):
    settings = quick(model) | {"epochs": 2, "early_stopping": False}
    fair, leaky = (prepared_folds(data, leaks=leaks)[0] for leaks in ([], ["full-graph"]))
    assert not np.allclose(scores(model, fair, settings=settings), scores(model, leaky, settings=settings))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("device", ["cpu", *(["cuda"] if torch.cuda.is_available() else [])])
def test_they_rank_above_chance_on_every_device_and_at_either_precision(model, precision, device):
    """Constant scores have an AUROC of 0.5."""
    data = mdabench.load_dataset("demo", rows=40, columns=30, links=300)
    settings = quick(model) | {"epochs": 15, "lr": 2e-3 if model == "agaemd" else 5e-3, "early_stopping": False}
    record = run(model, "5fcv", data, folds=2, precision=precision, device=device, settings=settings)
    assert record.metrics["auroc"].mean > 0.6
