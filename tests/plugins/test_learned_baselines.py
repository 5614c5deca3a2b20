"""Tests each classifier against its library on explicit features, and each network against its equations in NumPy."""

import numpy as np
import pytest
import torch
from scipy.linalg import block_diag
from scipy.special import expit, softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC
from test_tree_baselines import build_pair_table

import mdabench
from helpers import installed_names, model_config, prepared_folds, quick, run, scores
from mdabench import Pairs, labelled_pairs
from mdabench.authoring.specimens import random_labels
from mdabench.neural import Batch, Training, load_pyg
from mdabench_plugins.models.common.algebra import build_bipartite_adjacency
from mdabench_plugins.models.common.graph_layers import GraphAttention, GraphConvolution
from mdabench_plugins.models.learned import amhmda, classifiers, dticnn, dtigat, gatmda, msgcl


@pytest.fixture(scope="module")
def prepared():
    return prepared_folds(mdabench.load_dataset("demo", rows=16, columns=12, links=60), leaks=["twins"])[0]


def train_model(model, prepared, **settings):
    """Train for two epochs, and return the network, its weights as NumPy arrays, and its scores."""
    config = model_config(model, settings=settings)
    training = Training(config.build(), Batch([prepared.view], [config.context(prepared)]))
    for _ in range(2):
        training.train_epoch()
    weights = {name: value.double().numpy() for name, value in training.network.state_dict().items()}
    return training.network, weights, training.scores()[0].numpy()


def assert_close(actual, expected):
    assert np.ptp(expected) > 0
    np.testing.assert_allclose(actual, expected, atol=1e-3 * np.ptp(expected))


def apply_relu(x):
    return np.maximum(x, 0)


def apply_elu(x):
    return np.where(x > 0, x, np.expm1(np.minimum(x, 0)))


def normalize_symmetrically(graph):
    return graph / np.sqrt(np.outer(graph.sum(axis=1), graph.sum(axis=1)))


def apply_linear(w, name, x):
    return x @ w[f"{name}.weight"].T + w.get(f"{name}.bias", 0)


def apply_batch_norm(w, name, x):
    return (x - w[f"{name}.running_mean"]) / np.sqrt(w[f"{name}.running_var"] + 1e-5) * w[f"{name}.weight"] + w[
        f"{name}.bias"
    ]


def apply_layer_norm(w, name, x):
    standardized = (x - x.mean(axis=-1, keepdims=True)) / np.sqrt(x.var(axis=-1, keepdims=True) + 1e-5)
    return standardized * w[f"{name}.weight"] + w[f"{name}.bias"]


def apply_attention(w, name, x, graph):
    source, target = (w[f"{name}.att_{end}"].reshape(w[f"{name}.att_{end}"].shape[-2:]) for end in ("src", "dst"))
    heads = []
    for h, a, b in zip(np.split(apply_linear(w, f"{name}.lin", x), len(source), axis=1), target, source, strict=True):
        energy = np.add.outer(h @ a, h @ b)
        heads.append(softmax(np.where(graph > 0, np.maximum(energy, 0.2 * energy), -np.inf), axis=1) @ h)
    return np.hstack(heads) + w[f"{name}.bias"]


@pytest.mark.parametrize("model", ["svm", "svm on too many pairs to store their kernel", "rf", "xgboost"])
def test_classifiers_equal_their_library_on_the_explicit_table(prepared, model, monkeypatch):
    if " " in model:
        monkeypatch.setattr(classifiers, "_MAX_PRECOMPUTED_PAIRS", 10)
        model = "svm"
    view, context = prepared.view, model_config(model).context(prepared)
    pairs, targets = labelled_pairs(view, context.negatives())
    table, all_pairs = build_pair_table(view, pairs), build_pair_table(view, Pairs.where(np.ones(view.shape)))
    if model == "svm":
        expected = SVC().fit(table, targets).decision_function(all_pairs)
    else:
        library = pytest.importorskip("xgboost").XGBClassifier if model == "xgboost" else RandomForestClassifier
        expected = library(random_state=context.seed).fit(table, targets).predict_proba(all_pairs)[:, 1]
    assert_close(scores(model, prepared).ravel(), expected)


@pytest.mark.parametrize("seed", range(3))
def test_the_svm_finds_the_same_solution_from_a_working_set(monkeypatch, seed):
    prepared = prepared_folds(mdabench.load_dataset("demo", rows=60, columns=40, links=400, seed=seed))[0]
    pairs, targets = labelled_pairs(prepared.view, model_config("svm").context(prepared).negatives())
    reference = SVC().fit(build_pair_table(prepared.view, pairs), targets)
    limit, sizes = (len(reference.support_) + pairs.size) // 2, []

    class RecordingSvc(SVC):
        def fit(self, table, targets):
            sizes.append(len(targets))
            return super().fit(table, targets)

    monkeypatch.setattr(classifiers, "_MAX_PRECOMPUTED_PAIRS", limit)
    monkeypatch.setattr(classifiers, "SVC", RecordingSvc)
    all_pairs = build_pair_table(prepared.view, Pairs.where(np.ones(prepared.view.shape)))
    assert_close(scores("svm", prepared).ravel(), reference.decision_function(all_pairs))
    assert max(sizes) == limit < pairs.size


@pytest.mark.parametrize("model", ["gcn", "gat"])
def test_graph_autoencoders(prepared, model):
    (_, w, actual), view = train_model(model, prepared), prepared.view
    graph = build_bipartite_adjacency(view.labels) + np.eye(28)
    x = block_diag(view.rows.integrated, view.columns.integrated)
    if model == "gcn":
        hidden = apply_relu(normalize_symmetrically(graph) @ apply_linear(w, "first.lin", x) + w["first.bias"])
        z = normalize_symmetrically(graph) @ apply_linear(w, "second.lin", hidden) + w["second.bias"]
    else:
        z = apply_attention(w, "second", apply_elu(apply_attention(w, "first", x, graph)), graph)
    assert_close(actual, z[:16] @ z[16:].T)


def test_dtigat_with_the_statistics_of_its_final_weights_on_the_training_pairs(prepared):
    (network, w, actual), view = train_model("dtigat", prepared), prepared.view

    def compute_logits(rows, columns, norm):
        def apply_norms(name, first, x):
            return apply_layer_norm(w, f"{name}.{first + 1}", norm(w, f"{name}.{first}", x))

        sides = enumerate((view.rows, view.columns))
        z = np.vstack(
            [
                apply_norms(f"inputs.{k}", 2, apply_relu(apply_linear(w, f"inputs.{k}.0", s.integrated)))
                for k, s in sides
            ]
        )
        z = apply_norms("before", 0, z)
        for layer in (0, 1):
            z = apply_elu(apply_attention(w, f"attention.{layer}", z, network.graph.numpy()))
        z = apply_norms("after", 0, z)
        x = z[rows] * z[16 + columns]
        for block in range(3):
            x = norm(w, f"decoder.{block}.3", apply_relu(apply_linear(w, f"decoder.{block}.1", x)))
        return apply_linear(w, "decoder.4", x)[..., 0]

    def measure(w, name, x):
        w[f"{name}.running_mean"], w[f"{name}.running_var"] = x.mean(axis=0), x.var(axis=0)
        normalized = apply_batch_norm(w, name, x)
        # torch normalizes with the biased variance, and stores the unbiased one
        w[f"{name}.running_var"] = x.var(axis=0, ddof=1)
        return normalized

    compute_logits(*(indices.numpy() for indices in network.examples[:2]), measure)
    assert_close(actual, compute_logits(*np.indices(view.shape), apply_batch_norm))


def test_dtigats_graph_joins_nodes_with_more_than_three_shared_partners():
    links = np.array([[1, 1, 1, 1, 0], [1, 1, 1, 1, 0], [1, 1, 1, 0, 0]], dtype=float)
    graph = dtigat.build_partner_graph(links, np.zeros_like(links))
    assert graph[:3, :3].tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]
    assert np.array_equal(graph[3:], np.hstack([links.T, np.eye(5)]))


def test_dticnn(prepared):
    (network, w, actual), side = train_model("dticnn", prepared), prepared.view.columns
    walks = []
    for similarity in (side.primary, side.gip):
        q = np.eye(12)
        for _ in range(40):
            q = 0.5 * (similarity / similarity.sum(axis=0)) @ q + 0.5 * np.eye(12)
        walks.append(np.log(1 + 12 * q))
    x = np.hstack(walks)
    assert_close(dticnn.compute_diffusion_features(side), (x - x.mean(axis=0)) / x.std(axis=0))

    def compute_logit(j):
        sequence = np.concatenate([[0], network.codes[0][3], network.codes[1][j], [0, 0]])
        filters = zip(w["classifier.0.weight"][:, 0], w["classifier.0.bias"], strict=True)
        pooled = [
            apply_relu(np.correlate(sequence, kernel) + bias).reshape(-1, 2).max(axis=1) for kernel, bias in filters
        ]
        return apply_linear(w, "classifier.4", apply_relu(apply_linear(w, "classifier.2", np.concatenate(pooled))))[0]

    assert_close(actual[3], np.array([compute_logit(j) for j in range(12)]))


def test_neodti(prepared):
    (network, w, actual), view = train_model("neodti", prepared, width=8), prepared.view
    sm, sd = (side.integrated * (1 - np.eye(len(side))) for side in (view.rows, view.columns))
    em, ed = w["embeddings.0"], w["embeddings.1"]

    def compute_message(r, relation, senders):
        return (
            relation
            / (relation.sum(axis=1, keepdims=True) + 1e-12)
            @ apply_relu(senders @ w[f"messages.{r}"] + w["biases"][r])
        )

    received = (
        compute_message(0, sm, em) + compute_message(1, view.labels, ed),
        compute_message(2, sd, ed) + compute_message(3, view.labels.T, em),
    )
    zm, zd = (
        apply_relu(np.hstack(blocks) @ w["mixer.0"] + w["biases"][4]) for blocks in zip(received, (em, ed), strict=True)
    )
    zm, zd = (z / np.linalg.norm(z, axis=1, keepdims=True) for z in (zm, zd))
    g = [w[f"projections.{k}"] for k in range(4)]
    expected = zm @ g[2] @ (zd @ g[3]).T
    assert_close(actual, expected)
    pairs, targets = labelled_pairs(view, network.context.negatives())
    errors = expected[pairs] - targets, zm @ g[0] @ (zm @ g[0]).T - sm, zd @ g[1] @ (zd @ g[1]).T - sd
    loss = sum(np.square(e).sum() for e in errors) + sum(np.square(v).sum() / 2 for k, v in w.items() if k != "biases")
    assert next(network.losses()).item() == pytest.approx(loss, rel=1e-4)


def test_msgcl(prepared, monkeypatch):
    view, batch = prepared.view, Batch([prepared.view], [model_config("msgcl").context(prepared)])
    torch.manual_seed(0)
    learner = msgcl.GraphLearner(batch, k=3)
    assert ((learner.edge_logits == 0).sum(dim=1) == 4).all()
    u = apply_elu(learner.edge_logits.detach().numpy()) + 1
    graph = normalize_symmetrically((u + u.T) / 2)
    assert_close(learner.compute_learned_graph().detach(), graph)

    x = block_diag(*(np.hstack([side.primary, side.gip]) for side in (view.rows, view.columns)))
    predictor = msgcl.Predictor(batch, torch.tensor(graph).float()).eval()
    for gcn in (learner.encoder.eval(), predictor.gcn):
        w = {name: value.numpy() for name, value in gcn.state_dict().items()}
        expected = graph @ apply_linear(w, "second", apply_relu(graph @ (x @ w["first.weight"] + w["first.bias"])))
        assert_close(gcn(predictor.graph.matmul).detach(), expected)
    assert_close(predictor()[0].detach(), (expected + expected.T)[:16, 16:] / 2)
    monkeypatch.setattr(msgcl, "dropout", lambda x, *_: x)
    known = ~np.concatenate([view.rows.new, view.columns.new])
    error = np.square(expected - build_bipartite_adjacency(view.labels)) * np.outer(known, known)
    assert next(predictor.losses()).item() == pytest.approx(error.mean(), rel=1e-4)

    a, b = torch.randn(2, 6, 3)
    c = np.exp(torch.cosine_similarity(a[:, None], b, dim=2).numpy() / 0.2)
    terms = [np.log(c[u, u] / (c[u].sum() - c[u, u])) + np.log(c[u, u] / (c[:, u].sum() - c[u, u])) for u in range(6)]
    assert msgcl.compute_contrastive_loss(a, b).item() == pytest.approx(-np.mean(terms) / 2, rel=1e-4)


def test_msgcl_stops_at_the_first_checkpoint_that_is_no_better(prepared, monkeypatch):
    monkeypatch.setattr(msgcl, "FIRST_CHECKPOINT", 1)
    aurocs = iter([0.6, 0.7, 0.8, 0.75, 0.9])
    monkeypatch.setattr(mdabench.Validation, "auroc", lambda self, scores: next(aurocs))
    config = model_config("msgcl", settings={"epochs": 2})
    assert config.build().fit(prepared.view, config.context(prepared)).diagnostics == {"epochs": 4}


def test_amhmda(prepared):
    (network, w, actual), view = train_model("amhmda", prepared), prepared.view

    def encode(k, side):
        name, layers = f"encoders.{k}", [[], []]
        weights, biases = w[f"{name}.weights"], w[f"{name}.biases"]
        for v, similarity in enumerate((side.primary, side.gip)):
            layers[0].append(apply_relu(network.encoders[k].propagated[v].numpy() @ weights[0, v] + biases[0, v]))
            layers[1].append(
                apply_relu(normalize_symmetrically(similarity) @ layers[0][v] @ weights[1, v] + biases[1, v])
            )
        channels = np.array(layers[0] + layers[1])
        gates = expit(
            apply_linear(
                w, f"{name}.gates.2", apply_relu(apply_linear(w, f"{name}.gates.0", channels.mean(axis=(1, 2))))
            )
        )
        return apply_linear(w, f"{name}.mix", apply_relu(gates[:, None, None] * channels).transpose(1, 2, 0))[:, :, 0]

    def compute_logit(mirna, disease):
        states = [np.vstack([mirna, disease, w["hypernodes"]])]
        unit = states[0] / np.linalg.norm(states[0], axis=1, keepdims=True)
        graph = np.maximum(unit @ unit.T, 0.01 * unit @ unit.T)
        for _ in range(2):
            states.append(
                states[-1] + apply_relu(apply_linear(w, "convolution", normalize_symmetrically(graph) @ states[-1]))
            )
        ends = []
        for k in (0, 1):
            q, keys, v = np.split(apply_linear(w, f"attention.{k}.project", np.array(states)[:, k]), 3, axis=1)
            ends.append(apply_linear(w, f"attention.{k}.mix", (softmax(q @ keys.T / np.sqrt(128), axis=0) @ v).T)[:, 0])
        return apply_batch_norm(w, "output.1", apply_linear(w, "output.0", ends[0] * ends[1]))[0]

    mirnas, diseases = encode(0, view.rows), encode(1, view.columns)
    assert_close(actual[3], np.array([compute_logit(mirnas[3], disease) for disease in diseases]))


def test_amhmda_trains_the_function_that_it_scores_with(prepared, monkeypatch):
    network, _, _ = train_model("amhmda", prepared)
    monkeypatch.setattr(amhmda, "dropout_mask", lambda shape, *_: torch.ones(shape))
    ends = torch.randn(5, 2, amhmda.WIDTH, generator=torch.Generator().manual_seed(0))
    for actual, expected in zip(
        network._apply_first_layer_for_scoring(ends), network._apply_first_layer(ends), strict=True
    ):
        torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("heads", [None, 1, 3])
def test_graph_layers_have_the_values_and_gradients_of_pytorch_geometrics(heads):
    torch.manual_seed(0)
    graph = torch.rand(20, 20) < 0.15
    graph = (graph | graph.T).float().fill_diagonal_(1)
    layer, reference = GraphConvolution(graph, 9, 4), load_pyg().nn.GCNConv(9, 4)
    if heads:
        layer, reference = GraphAttention(graph, 9, 4, heads), load_pyg().nn.GATConv(9, 4, heads)
    weights = dict(reference.named_parameters())
    layer.load_state_dict({name: weights[name].view_as(parameter) for name, parameter in layer.named_parameters()})
    blocks = torch.randn(12, 5), torch.randn(8, 4)
    actual, expected = layer(*blocks), reference(torch.block_diag(*blocks), graph.nonzero().T)
    torch.testing.assert_close(actual, expected)
    (actual.sin().sum() + expected.sin().sum()).backward()
    for name, parameter in layer.named_parameters():
        torch.testing.assert_close(parameter.grad, weights[name].grad.view_as(parameter))


def test_gatmdas_attention_equals_gatconv(prepared):
    rng, graph = np.random.default_rng(0), build_bipartite_adjacency(prepared.view.labels)
    graph[5], x = 0, rng.normal(size=(28, 6))
    projection, halves = gatmda.initialize_head(x, 4, rng)
    layer = load_pyg().nn.GATConv(6, 4, add_self_loops=False).double()
    layer.lin.weight.data = torch.tensor(projection.T)
    layer.att_dst.data, layer.att_src.data = torch.tensor(halves).view(2, 1, 1, 4)
    expected = layer(torch.tensor(x), torch.tensor(graph).T.nonzero().T).detach().numpy()
    expected[~graph.any(axis=1)] = (x @ projection).mean(axis=0)
    assert_close(gatmda.apply_attention(x, graph, projection, halves), apply_elu(expected))


def test_gatmda_uses_lncrna_links_where_there_are_any_and_says_so_otherwise(hmdd2, demo):
    prepared = prepared_folds(hmdd2)[0]
    context = model_config("gatmda").context(prepared)
    assert [features.shape for features in gatmda.compute_linear_features(prepared.view, context)] == [
        (489, 34),
        (362, 34),
    ]
    assert not context.trace.notes
    assert "variant" in run("gatmda", "temporal", demo, settings={"trees": 2}).notes[0]


@pytest.mark.parametrize("model", installed_names("models"))
def test_every_model_runs_on_a_bare_pair_list(demo, model, tmp_path):
    (tmp_path / "links.txt").write_text("".join(f"a{i} b{j}\n" for i, j in zip(*demo.links, strict=True)))
    record = run(model, "5fcv", "links.txt", folds=2, settings=quick(model))
    if model == "recent":
        assert "when each link was reported" in record.not_applicable
    else:
        assert record.metrics
        assert not record.warning


def test_training_a_plain_network_preserves_the_global_rng_state():
    before = torch.get_rng_state()
    run("gcn", "5fcv", random_labels(20, 15, 80), folds=2, settings={"epochs": 2})
    assert torch.equal(torch.get_rng_state(), before)
