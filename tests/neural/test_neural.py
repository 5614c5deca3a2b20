import warnings
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from torch_geometric.nn import GCNConv
from torch_geometric.utils import dense_to_sparse

import mdabench
from benchmarks import edge_list
from helpers import model_config, prepared_folds, quick, run, scores
from mdabench import MdabenchError
from mdabench.authoring.specimens import random_labels, with_empty_nodes
from mdabench.execution import devices
from mdabench.neural import Batch, load_pyg, products, trainer
from mdabench.neural.replay import Replay
from mdabench.neural.stopping import BatchAuroc, batch_auroc
from mdabench.neural.trainer import Training
from mdabench_plugins.models import association_graph
from mdabench_plugins.models.common.graph_layers import normalize_gcn_adjacency
from mdabench_plugins.models.dense_gcn import FoldGCNConv

MAIN = ["nimcgcn", "mgcnss"]
CPU = torch.device("cpu")
needs_dgl = pytest.mark.skipif(not association_graph.load_dgl(CPU), reason="DGL is not installed")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def prepared(model, folds, device="cpu", **settings):
    chosen = replace(model_config(model, settings=settings), device=device)
    return chosen.build(), [fold.view for fold in folds], [chosen.context(fold) for fold in folds]


def assert_close(ours, theirs, tolerance=1e-4):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * float(theirs.detach().abs().max()))


def test_the_dense_gcn_layer_equals_gcnconv_on_an_awkward_graph(demo):
    torch.manual_seed(0)
    weights = torch.rand(9, 9) * (torch.rand(9, 9) < 0.6)  # directed, with and without self-loops
    weights[4], weights[:, 4] = 0, 0
    fast, plain = FoldGCNConv(Batch(*prepared("nimcgcn", prepared_folds(demo)[:1])[1:]), 5, 3), GCNConv(5, 3)
    plain.lin.weight.data = fast.lin.weight.data[0].T
    features = torch.randn(9, 5)
    assert_close(
        fast(features[None], normalize_gcn_adjacency(weights[None]))[0], plain(features, *dense_to_sparse(weights))
    )


@pytest.mark.parametrize(
    ("model", "shape", "settings"),
    [
        ("nimcgcn", (30, 20), {}),
        ("nimcgcn", (20, 30), {"gcn_layers": 3}),
        pytest.param("mgcnss", (30, 20), {}, marks=needs_dgl),
        pytest.param("mgcnss", (20, 30), {"layers": 3, "paths": "1,3", "restart": 0.2}, marks=needs_dgl),
    ],
)
def test_each_model_equals_its_edge_list_version_in_output_and_gradients(model, shape, settings):
    built, views, contexts = prepared(model, prepared_folds(with_empty_nodes(*shape))[:1], **settings)
    network, forward = getattr(edge_list, model)(built, views[0], contexts[0])
    fast, plain = network(), forward()
    assert_close(fast, plain)
    gradients = (torch.autograd.grad(network.loss(each).sum(), list(network.parameters())) for each in (fast, plain))
    for ours, theirs in zip(*gradients, strict=True):
        assert theirs.any()
        assert_close(ours, theirs)


def test_the_losses_equal_their_definitions(demo):
    fold, predicted = prepared_folds(demo)[0], torch.randn(1, *demo.shape, generator=torch.Generator().manual_seed(0))
    labels = torch.tensor(fold.view.labels)
    built, views, contexts = prepared("nimcgcn", [fold])
    free = predicted.clone().requires_grad_()
    expected = (torch.where(labels > 0, 0.6, 0.4) * (free - labels) ** 2).sum()
    found = built.network(Batch(views, contexts)).loss(free)
    assert found.item() == pytest.approx(expected.item(), rel=1e-5)
    assert_close(*(torch.autograd.grad(3 * loss, free)[0] for loss in (found, expected)))
    built, views, contexts = prepared("mgcnss", [fold])
    probability = predicted[0].sigmoid().numpy()
    expected = -np.log(probability[fold.view.links]).mean() - np.log(1 - probability[contexts[0].negatives()]).mean()
    assert built.network(Batch(views, contexts)).loss(predicted).item() == pytest.approx(expected, rel=1e-5)


def test_the_trainer_equals_torch_adam(demo):
    built, views, contexts = prepared("nimcgcn", prepared_folds(demo)[:1], epochs=5, weight_decay=0.1)
    network = built.network(Batch(views, contexts))
    optimiser = torch.optim.Adam(network.parameters(), lr=1e-3, weight_decay=0.1)
    after_each_epoch = []
    for _ in range(5):
        optimiser.zero_grad()
        network.loss(network()).sum().backward()
        optimiser.step()
        after_each_epoch.append(network()[0].detach())
    assert_close(built.fit(views[0], contexts[0]).scores, torch.stack(after_each_epoch).mean(dim=0))
    assert_close(replace(built, average_epochs=False).fit(views[0], contexts[0]).scores, after_each_epoch[-1])


@needs_dgl
def test_mgcnss_gives_the_same_scores_without_dgl_and_says_which_ran(demo, monkeypatch):
    built, views, contexts = prepared("mgcnss", prepared_folds(demo)[:2], epochs=10)
    with_dgl = built.fit_many(views, contexts)[1]
    monkeypatch.setattr(association_graph, "load_dgl", lambda device: None)
    without = built.fit_many(views, contexts)[1]
    assert_close(without.scores, with_dgl.scores)
    assert with_dgl.diagnostics["aggregation"].startswith("dgl ")
    assert without.diagnostics["aggregation"] == "torch"


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.05)])
def test_the_dense_aggregation_for_gpus_equals_the_sparse_one(demo, precision, tolerance, monkeypatch):
    built, views, contexts = prepared("mgcnss", prepared_folds(demo), epochs=20, patience=3)
    contexts = [replace(context, precision=precision) for context in contexts]
    built = replace(built, early_stopping=precision == "float32")  # rounding in bfloat16 may change the best epoch
    monkeypatch.setattr(association_graph, "load_dgl", lambda device: None)
    expected = built.fit_many(views, contexts)
    monkeypatch.setattr(association_graph, "prefers_dense", lambda device: True)
    for dense, sparse in zip(built.fit_many(views, contexts), expected, strict=True):
        assert_close(dense.scores, sparse.scores, tolerance)


@needs_dgl
def test_mgcnss_is_replayed_only_without_dgl(demo, monkeypatch):
    built, views, contexts = prepared("mgcnss", prepared_folds(demo)[:1])
    assert not built.network(Batch(views, contexts)).replayable
    monkeypatch.setattr(association_graph, "load_dgl", lambda device: None)
    assert built.network(Batch(views, contexts)).replayable


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize("model", MAIN)
def test_both_product_routes_agree(demo, model, monkeypatch):
    monkeypatch.setattr(products, "_WORTH_A_CALL", 0)
    results = []
    for route, folds in (("blas", 1), ("onednn", 1), ("onednn", 2)):
        monkeypatch.setattr(products, "cpu_route", lambda route=route: route)
        built, views, contexts = prepared(model, prepared_folds(demo)[:folds], epochs=10, early_stopping=False)
        results.append(built.fit_many(views, contexts)[0].scores)
    for result in results[1:]:
        torch.testing.assert_close(result, results[0], rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("nimcgcn", {"epochs": 10}),
        ("nimcgcn", {"epochs": 10, "pairs_per_step": 64, "early_stopping": True, "patience": 2}),
        ("mgcnss", {"epochs": 10, "early_stopping": False}),
        ("mgcnss", {"epochs": 40, "patience": 3}),
        ("mgcnss", {"epochs": 40, "patience": 3, "refit": True}),
    ],
)
def test_a_batch_equals_single_fits(demo, model, settings):
    built, views, contexts = prepared(model, prepared_folds(demo), **settings)
    together = built.fit_many(views, contexts)
    for view, context, batched in zip(views, contexts, together, strict=True):
        alone = built.fit(view, context)
        assert batched.diagnostics["epochs"] == alone.diagnostics["epochs"]
        torch.testing.assert_close(batched.scores, alone.scores, rtol=0, atol=1e-4)
    if "patience" in settings:
        assert len({prediction.diagnostics["epochs"] for prediction in together}) > 1


@pytest.mark.parametrize("model", MAIN)
def test_the_epoch_is_the_best_on_the_inner_split_and_the_whole_view_is_then_fitted(demo, model):
    fold = prepared_folds(demo)[0]
    built, (view,), (context,) = prepared(model, [fold], epochs=12, early_stopping=True)
    built = replace(built, refit=True)
    inner = context.validation
    curve = [
        inner.auroc(replace(built, epochs=epochs, early_stopping=False).fit(inner.view, context.on(inner.view)).scores)
        for epochs in range(1, 13)
    ]
    prediction = built.fit(view, context)
    assert prediction.diagnostics["epochs"] == np.argmax(curve) + 1
    assert prediction.diagnostics["validation_auroc"] == pytest.approx(max(curve), abs=1e-6)
    fixed = {"epochs": prediction.diagnostics["epochs"], "early_stopping": False}
    assert np.array_equal(prediction.scores, scores(model, fold, settings=fixed))


def test_without_a_refit_the_validated_weights_score_the_whole_view(demo):
    built, (view,), (context,) = prepared("mgcnss", prepared_folds(demo)[:1], epochs=30)
    prediction, inner = built.fit(view, context), context.validation.view
    assert prediction.diagnostics["epochs"] < 30
    training = Training(built, Batch([inner], [context.on(inner)]))
    for _ in range(prediction.diagnostics["epochs"]):
        training.train_epoch()
    network = built.network(Batch([view], [context]))
    network.load_state_dict(dict(training.network.named_parameters()), strict=False)
    assert torch.equal(prediction.scores, network()[0])
    assert not torch.equal(prediction.scores, training.scores()[0])


@pytest.mark.parametrize("protocol", ["5fcv", "local-cv"])
def test_the_batched_auroc_equals_that_of_the_validation_split_ties_included(demo, protocol):
    _, views, contexts = prepared("mgcnss", prepared_folds(demo, protocol)[-5:])
    splits = [context.validation for context in contexts]
    tied = torch.randint(4, (5, *demo.shape), generator=torch.Generator().manual_seed(0)).float()
    auroc = batch_auroc(splits, Batch(views, contexts))
    assert auroc(lambda pairs: pairs.read(tied)).tolist() == pytest.approx(
        [split.auroc(each) for split, each in zip(splits, tied, strict=True)]
    )


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("nimcgcn", {"gcn_layers": 0}),
        ("nimcgcn", {"projection_layers": 1, "linear_projection": True}),
        ("nimcgcn", {"pairs_per_step": 128}),
        ("mgcnss", {"layers": 1}),
        ("mgcnss", {"views": "gip", "embedding_size": 32}),
    ],
)
def test_options_change_the_model_and_it_still_learns(demo, model, settings):
    plain, changed = (run(model, "5fcv", demo, folds=2, settings={"epochs": 30} | each) for each in ({}, settings))
    assert 0.6 < changed.metrics["auroc"].mean != plain.metrics["auroc"].mean


@pytest.mark.parametrize("model", MAIN)
def test_bfloat16_is_recorded_and_close(demo, model):
    exact, reduced = (
        run(model, "temporal", demo, settings={"epochs": 20}, precision=p) for p in ("float32", "bfloat16")
    )
    assert "precision=bfloat16" in reduced.label
    assert 0 < abs(reduced.metrics["auroc"].mean - exact.metrics["auroc"].mean) < 0.02


@pytest.mark.parametrize("model", MAIN)
def test_no_tensor_is_left_on_the_wrong_device(model, monkeypatch):
    """Torch's meta device holds no data, but like a GPU it refuses to mix with the CPU."""
    monkeypatch.setattr(association_graph, "load_dgl", lambda device: None)
    built, views, contexts = prepared(model, prepared_folds(random_labels(30, 20, 150))[:3], device="meta")
    batch = Batch(views, contexts)
    training = Training(built, batch, BatchAuroc(batch.positives(), batch.negatives()))
    training._keep([0, 2])
    with OneDevice():
        result = training.scores()
        gradients = torch.autograd.grad(training.network.loss(result).sum(), training._parameters)
        aurocs = training._state[1](training.read)
    assert (result.shape, aurocs.shape) == ((2, 30, 20), (2,))
    state = [*training._state.parameters(), *training._state.buffers(), *training._moments[0], *training._steps]
    assert {tensor.device.type for tensor in [*state, *gradients]} == {"meta"}


class OneDevice(torch.utils._python_dispatch.TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [arg for arg in args if isinstance(arg, torch.Tensor) and arg.ndim]
        assert len({tensor.device for tensor in tensors}) <= 1, function
        return function(*args, **kwargs or {})


def test_running_out_of_memory_shrinks_the_batch(demo):
    sizes = []

    class Hungry:
        def fit(self, view, context):
            return self.fit_many([view], [context])[0]

        def fit_many(self, views, contexts):
            sizes.append(len(views))
            if len(views) > 2:
                raise torch.OutOfMemoryError("CUDA out of memory")
            return [context.fit("degree", view) for view, context in zip(views, contexts, strict=True)]

    assert run(Hungry, "5fcv", demo, batch_size=5).metrics == run("degree", "5fcv", demo).metrics
    assert sizes == [5, 2, 3, 1, 2]


def test_the_batch_is_sized_to_free_memory(monkeypatch):
    def size(gigabytes, nodes):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (gigabytes << 30, 80 << 30))
        return devices.batch_size_for("cuda", nodes)

    assert size(78, 878) > size(4, 878) > size(4, 2100) > size(4, 9000) == 1


def test_workers_share_a_gpu_as_far_as_cores_and_memory_go(monkeypatch):
    def plan(gigabytes, cores):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (gigabytes << 30, gigabytes << 30))
        workers = devices.workers_for("cuda", cores)
        return workers, devices.batch_size_for("cuda", 9000, workers)

    assert [plan(80, 16), plan(80, 4), plan(80, 1), plan(8, 16)] == [(6, 2), (2, 8), (1, 16), (1, 1)]


def test_a_diverging_network_is_reported(demo):
    with pytest.raises(MdabenchError, match=r"NaN or infinite.*learning rate"):
        run("mgcnss", "temporal", demo, settings={"lr": 1e30, "epochs": 3})


@needs_gpu
@pytest.mark.parametrize("model", MAIN)
@pytest.mark.parametrize("early_stopping", [False, True])
def test_the_first_epochs_of_a_batch_on_the_gpu_equal_single_fits_on_the_cpu(demo, model, early_stopping, monkeypatch):
    settings = {"epochs": 10, "early_stopping": early_stopping, "patience": 3}
    built, views, contexts = prepared(model, prepared_folds(demo), device="cuda", **settings)
    monkeypatch.setattr(trainer, "allow_tf32", nullcontext)
    for fold, prediction in zip(prepared_folds(demo), built.fit_many(views, contexts), strict=True):
        np.testing.assert_allclose(prediction.scores, scores(model, fold, settings=settings), atol=1e-4)


@needs_gpu
@pytest.mark.parametrize("model", MAIN)
def test_tf32_only_rounds_and_is_confined_to_training(demo, model, monkeypatch):
    built, views, contexts = prepared(model, prepared_folds(demo), device="cuda")
    precision = torch.backends.cuda.matmul.fp32_precision
    rounded = Training(built, Batch(views, contexts)).scores()
    assert torch.backends.cuda.matmul.fp32_precision == precision
    monkeypatch.setattr(trainer, "allow_tf32", nullcontext)
    exact = Training(built, Batch(views, contexts)).scores()
    assert 1e-6 < (rounded - exact).norm() / exact.norm() < 5e-3


@needs_gpu
@pytest.mark.parametrize("model", [*MAIN, "dticnn"])
def test_replayed_epochs_on_the_gpu_equal_launched_ones(demo, model, monkeypatch):
    def fitted():
        built, views, contexts = prepared(model, prepared_folds(demo), device="cuda", **quick(model) | {"epochs": 12})
        fit_many = getattr(built, "fit_many", partial(map, built.fit))
        return torch.stack([prediction.scores for prediction in fit_many(views, contexts)])

    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    replayed = fitted()
    assert replays
    monkeypatch.setattr(trainer, "Replay", lambda enabled: Replay(enabled=False))
    assert_close(replayed, fitted(), 1e-3)


@needs_gpu
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("model", [spec.name for spec in mdabench.list_plugins("model") if spec.accelerated])
def test_every_neural_model_runs_on_the_gpu(demo, model, precision):
    record = run(model, "temporal", demo, device="cuda", precision=precision, settings=quick(model))
    assert (record.device, record.collapsed_fits) == ("cuda", 0)


@needs_gpu
@pytest.mark.parametrize("model", MAIN)
def test_whole_runs_on_the_gpu_agree_with_the_cpu_within_the_spread_over_seeds(model):
    """Long training amplifies rounding as another seed does. The repeats of `temporal` share their one fold."""
    repeat_count = 8
    gpu, cpu = (run(model, "temporal", "demo", repeats=repeat_count, device=device) for device in ("cuda", "cpu"))
    assert gpu.device == "cuda"
    standard_error = cpu.metrics["auroc"].repeat_sd * np.sqrt(2 / repeat_count)
    assert gpu.metrics["auroc"].mean == pytest.approx(cpu.metrics["auroc"].mean, abs=3 * standard_error)


@pytest.mark.parametrize(
    ("model", "options", "low", "high"),
    [
        ("nimcgcn", {}, 0.905, 0.925),
        ("mgcnss", {}, 0.895, 0.92),
        ("nimcgcn", {"leaks": ["twins", "stored-functional", "full-gip"]}, 0.9191, 0.9391),
    ],
)
def test_figures_on_real_data(hmdd2, model, options, low, high):
    assert low <= run(model, "5fcv", hmdd2, **options).metrics["auroc"].mean <= high


def test_clipping_equals_torchs(demo):
    built, views, contexts = prepared("neodti", prepared_folds(demo)[:1], width=8)
    ours, plain = Training(built, Batch(views, contexts)), Training(built, Batch(views, contexts)).network
    optimiser = torch.optim.Adam(plain.parameters(), lr=built.lr)
    for _ in range(20):
        ours.train_epoch()
        optimiser.zero_grad()
        next(plain.losses()).backward()
        assert torch.nn.utils.clip_grad_norm_(plain.parameters(), built.clip_norm) > built.clip_norm
        optimiser.step()
    for found, expected in zip(ours.network.parameters(), plain.parameters(), strict=True):
        assert_close(found, expected, 1e-5)


def test_pyg_layers_are_built_without_a_call_that_python_has_dropped():
    pyg = load_pyg()
    with warnings.catch_warnings(action="error", category=DeprecationWarning):  # 3.14 warns where 3.15 fails
        layers = pyg.nn.Sequential("x: Tensor, edges: Tensor", [(pyg.nn.SAGEConv(3, 2), "x, edges -> x")])
    assert layers(torch.ones(2, 3), torch.tensor([[0], [1]])).shape == (2, 2)
