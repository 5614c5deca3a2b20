"""Tests each method against a naive implementation of its definition, or against PyTorch Geometric."""

import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn.linear_model import Ridge
from test_classic_baselines import find_neighbors, shrink_singular_values

import mdabench
from helpers import assert_scores, bare, full_view, model_config, prepared_folds, run
from mdabench.neural import Batch, load_pyg
from mdabench_plugins.models.common.algebra import build_bipartite_adjacency
from mdabench_plugins.models.recommenders.lightgcn import RankingPairSampler
from mdabench_plugins.models.recommenders.nrlmf import PENALTIES


@pytest.fixture(scope="module")
def data():
    return mdabench.load_dataset("demo", rows=24, columns=18, links=70)


@pytest.fixture(scope="module")
def prepared(data):
    return prepared_folds(data)[0]


def fit_model(model, prepared, **settings):
    config = model_config(model, settings=settings)
    return config.build().fit(prepared.view, config.context(prepared))


def test_ease_regresses_each_mirna_on_the_others(prepared):
    a = prepared.view.labels.astype(float)
    others = [np.delete(a, i, axis=0).T for i in range(len(a))]
    expected = [Ridge(3, fit_intercept=False).fit(x, y).predict(x) for x, y in zip(others, a, strict=True)]
    assert_scores("ease", prepared, np.array(expected), penalty=3)


@pytest.mark.parametrize("protocol", ["5fcv", "new-disease", "new-mirna"])
def test_nrlmf_maximizes_its_posterior_without_the_new_nodes(data, protocol):
    prepared = prepared_folds(data, protocol)[0]
    sides, rng = (prepared.view.rows, prepared.view.columns), model_config("nrlmf").context(prepared).rng
    a = torch.tensor(prepared.view.without_new.labels).double()
    u, v = factors = [torch.tensor(rng.normal(0, 0.5, (size, 4)), requires_grad=True) for size in a.shape]
    graphs = []
    for side in sides:
        s = side.integrated[np.ix_(~side.new, ~side.new)]
        graphs.append(
            torch.tensor([[s[i, k] * (k in find_neighbors(s[i], i, 3)) for k in range(len(s))] for i in range(len(s))])
        )

    def compute_log_posterior():
        fit = (5 * a * (u @ v.T) - (1 + 4 * a) * torch.log1p(torch.exp(u @ v.T))).sum()
        smoothness = [
            (g * (x[:, None] - x).square().sum(dim=2)).sum() / 4 for g, x in zip(graphs, factors, strict=True)
        ]
        return fit - 0.5 / 2 * (u.square().sum() + v.square().sum()) - 0.25 * smoothness[0] - 0.125 * smoothness[1]

    optimizers = [torch.optim.Adagrad([tensor], lr=0.5, maximize=True) for tensor in factors]
    for optimizer in optimizers * 20:
        optimizer.zero_grad()
        compute_log_posterior().backward()
        optimizer.step()

    def impute_factors(factor, side):
        imputed, s = np.zeros((len(side), 4)), side.integrated
        imputed[~side.new] = factor.detach()
        for i in np.flatnonzero(side.degree == 0):
            neighbors = [k for k in find_neighbors(s[i], i, len(s)) if side.degree[k]][:3]
            imputed[i] = s[i, neighbors] @ imputed[neighbors] / (s[i, neighbors].sum() or 1)
        return imputed

    assert any((side.degree == 0).any() for side in sides)
    expected = impute_factors(u, sides[0]) @ impute_factors(v, sides[1]).T
    actual = fit_model("nrlmf", prepared, rank=4, k=3, penalty=0.5, iterations=20).scores
    np.testing.assert_allclose(expit(actual), expit(expected), atol=1e-4)


def test_nrlmf_chooses_its_penalty_on_the_inner_split(prepared):
    context = model_config("nrlmf").context(prepared)
    validation = context.validation
    aurocs = {
        penalty: validation.auroc(context.fit("nrlmf", validation.view, penalty=penalty)) for penalty in PENALTIES
    }
    prediction = fit_model("nrlmf", prepared)
    assert aurocs[prediction.diagnostics["penalty"]] == max(aurocs.values()) > min(aurocs.values())
    assert np.array_equal(
        prediction.scores, fit_model("nrlmf", prepared, penalty=prediction.diagnostics["penalty"]).scores
    )


def test_bnnr_equals_admm_with_full_svds():
    labels = mdabench.load_dataset("demo", rows=24, columns=18, links=70).labels
    prepared = prepared_folds(bare(np.vstack([labels, *[np.eye(18, dtype=bool)[:2]] * 4])))[0]
    view = prepared.view
    target = np.block([[view.rows.integrated, view.labels], [view.labels.T, view.columns.integrated]]).astype(float)
    assert len(np.unique(target, axis=0)) < len(target)
    known, x, y, changes, steps = target != 0, target, target, [1], []
    while changes[-1] > 2e-3 or abs(changes[-1] - changes[-2]) > 1e-5:
        w = ((2 * target + y + 10 * x) / (2 * known + 10)).clip(0, 1)
        x, previous = shrink_singular_values(w - y / 10, 1 / 10), x
        y = y + 10 * (x - w)
        steps.append(w)
        changes.append(np.linalg.norm(x - previous) / np.linalg.norm(previous))
    in_float64, iterations = (
        model_config("bnnr", settings={"alpha": 2}).build().solve_admm(target, np.ones(target.shape))
    )
    assert iterations == len(steps)
    np.testing.assert_allclose(in_float64, steps[-1], atol=1e-9)
    # In float32, rounding may trigger the stopping rule one iteration early or late.
    actual = fit_model("bnnr", prepared, alpha=2, iterations=iterations)
    assert actual.diagnostics["iterations"] >= iterations - 1
    expected = steps[actual.diagnostics["iterations"] - 1][: view.shape[0], view.shape[0] :]
    np.testing.assert_allclose(actual.scores, expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["disease", "any"])
def test_lightgcn_has_the_scores_the_loss_and_the_gradient_of_pytorch_geometric(prepared, kind):
    config, (m, n) = model_config("lightgcn", settings={"penalty": 0.1, "rivals": kind}), prepared.view.shape
    network = config.build().network(Batch([prepared.view], [config.context(prepared)]))
    oracle = load_pyg().nn.LightGCN(m + n, 64, 3)
    edges = torch.tensor(build_bipartite_adjacency(prepared.view.graph)).nonzero().T
    oracle.embedding.weight.data = network.embeddings.detach().clone()
    mirnas, diseases = oracle.get_embedding(edges).split([m, n])
    torch.testing.assert_close(network()[0], mirnas @ diseases.T)

    cells = torch.from_numpy(network.pair_sampler.draw())
    links, negatives = (oracle(edges, torch.stack([indices // n, m + indices % n])) for indices in cells)
    nodes = torch.cat([cells.flatten() // n, m + (cells.flatten() if kind == "any" else cells[0]) % n])
    # PyTorch Geometric's penalty omits the authors' factor of 1/2.
    expected = oracle.recommendation_loss(links, negatives, node_id=nodes, lambda_reg=0.1 / 2)
    actual = network.compute_ranking_loss(cells)
    (expected + actual).backward()
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(network.embeddings.grad, oracle.embedding.weight.grad, atol=1e-7, rtol=1e-4)


@pytest.mark.parametrize("negative_scope", ["disease", "any"])
@pytest.mark.parametrize("protocol", ["5fcv", "new-disease", "new-mirna"])
def test_lightgcn_ranks_links_above_the_zeros_of_linked_nodes(data, protocol, negative_scope):
    view = prepared_folds(data, protocol)[0].view
    sampler = RankingPairSampler(view, negative_scope, np.random.default_rng(0))
    links, zeros = np.hstack([sampler.draw() for _ in range(300)])
    assert set(links) == set(np.flatnonzero(view.labels))
    linked = np.outer(view.labels.any(axis=1), view.labels.any(axis=0))
    assert not linked.all()
    assert set(zeros) <= set(np.flatnonzero(linked & (view.labels == 0)))
    assert np.array_equal(links % view.shape[1], zeros % view.shape[1]) == (negative_scope == "disease")


def test_lightgcn_scores_a_node_without_links_as_zero(prepared):
    labels = prepared.view.labels
    actual = fit_model("lightgcn", prepared, epochs=5, early_stopping=False).scores
    assert np.array_equal(actual != 0, np.outer(labels.any(axis=1), labels.any(axis=0)))


@pytest.mark.parametrize("negative_scope", ["disease", "any"])
def test_lightgcn_draws_no_pair_if_the_linked_nodes_have_no_zero(negative_scope):
    view = full_view(bare(np.pad(np.ones((3, 3), dtype=bool), (0, 2))), leaks=["twins"])
    assert RankingPairSampler(view, negative_scope, np.random.default_rng(0)).draw().shape == (2, 0)


@pytest.mark.parametrize(("model", "settings"), [("ease", {}), ("lightgcn", {"epochs": 2})])
@pytest.mark.parametrize("protocol", ["new-disease", "new-mirna"])
def test_models_of_the_links_alone_are_not_applicable_to_new_nodes(data, model, settings, protocol):
    assert run(model, protocol, data, settings=settings).not_applicable
