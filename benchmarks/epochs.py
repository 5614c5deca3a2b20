"""The time of one training epoch, beside plain edge-list layers and the matrix-product floor."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from unittest.mock import patch

import joblib
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import edge_list
from mdabench.execution.workers import prepare_memory
from mdabench.neural import Batch, PlainNetwork, products
from mdabench.neural.trainer import Training
from mdabench.running.parsing import RunOptions, parse_runs
from mdabench_plugins.models.learned import msgcl

HEADER = ["Model", "Data", "GFLOP", "Floor", "float32", "Times the floor", "bfloat16", "Edge lists", "Times as fast"]
MODELS = ("nimcgcn", "mgcnss")
_SECONDS, _ROUNDS = 1.0, 5


def seconds_each(step: Callable[[], object], budget: float = _SECONDS) -> float:
    step()
    start, count = time.perf_counter(), 0
    while not count or time.perf_counter() - start < budget:
        step()
        count += 1
    return (time.perf_counter() - start) / count


def _product_seconds(route: str) -> float:
    left, right = torch.randn(1, 878, 878), torch.randn(1, 878, 256)
    multiply = torch.bmm if route == "blas" else products._onednn
    return seconds_each(lambda: multiply(left, right), _SECONDS / 2)


def _inputs(model: str, dataset: str, options: RunOptions, precision: Any = "float32") -> tuple[Any, Any, Any]:
    (config,) = parse_runs(model, "5fcv", dataset, **options)
    experiment = config.experiment()
    prepared = experiment.prepare(next(iter(experiment.folds())))
    chosen = replace(config.for_fitting(), precision=precision)
    return chosen.build(), prepared.view, chosen.context(prepared)


def _training(model: str, dataset: str, options: RunOptions, precision: str) -> Training:
    built, view, context = _inputs(model, dataset, options, precision)
    if isinstance(built, msgcl.Msgcl):  # learning the graph is nearly all of its work
        built = msgcl.GraphLearning(k=built.k)
    return Training(built, Batch([view], [context]))


def _rounds(model: str, dataset: str, options: RunOptions, precision: str, with_products: bool) -> list[list[float]]:
    """Epochs and bare products take turns, so that both meet the same load on the machine."""
    training = _training(model, dataset, options, precision)
    timers: list[Callable[[], float]] = [lambda: seconds_each(training.train_epoch)]
    if with_products:
        timers += [partial(_product_seconds, route) for route in products.ROUTES]
    return [[timer() for timer in timers] for _ in range(_ROUNDS if with_products else 1)]


def _on_every_core(*arguments: Any) -> torch.Tensor:
    """Seconds of the whole machine for each piece of work, with one single-threaded process on each core."""
    cores = joblib.cpu_count()
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        timings = joblib.Parallel(cores, initializer=prepare_memory)(
            joblib.delayed(_rounds)(*arguments) for _ in range(cores)
        )
    return torch.tensor(timings).median(dim=1).values.reciprocal().sum(dim=0).reciprocal()


def _gigaflop(model: str, dataset: str, options: RunOptions) -> float:
    training = _training(model, dataset, options, "float32")
    # The counter knows torch's own products only.
    with FlopCounterMode(display=False) as counter, patch.object(products, "cpu_route", lambda: "blas"):
        network = training.network
        for loss in network.losses() if isinstance(network, PlainNetwork) else [network.loss(training.scores())]:
            loss.sum().backward()
    return float(counter.get_total_flops() / 1e9)


def _edge_list_seconds(model: str, dataset: str, options: RunOptions) -> float:
    network, forward = getattr(edge_list, model)(*_inputs(model, dataset, options))
    optimiser = torch.optim.Adam(network.parameters())

    def step() -> None:
        optimiser.zero_grad()
        network.loss(forward()).sum().backward()
        optimiser.step()

    return seconds_each(step, 3 * _SECONDS)


@dataclass(frozen=True)
class Epoch:
    seconds: float
    gigaflop: float
    rate: float
    """GFLOP/s of the best matrix product."""

    @property
    def floor(self) -> float:
        return self.gigaflop / self.rate


def measured(model: str, dataset: str, options: RunOptions) -> Epoch:
    seconds, *side_by_side = _on_every_core(model, dataset, options, "float32", True).tolist()
    best_product = min(*side_by_side, *map(_product_seconds, products.ROUTES))
    return Epoch(seconds, _gigaflop(model, dataset, options), 2 * 878 * 878 * 256 / best_product / 1e9)


def rows(datasets: dict[str, tuple[str, RunOptions]]) -> Iterator[list[str]]:
    for title, (dataset, options) in datasets.items():
        for model in MODELS:
            epoch = measured(model, dataset, options)
            floor = f"{_ms(epoch.floor)} at {epoch.rate:.0f} GFLOP/s"
            row = [
                model,
                title,
                f"{epoch.gigaflop:.2f}",
                floor,
                _ms(epoch.seconds),
                f"{epoch.seconds / epoch.floor:.2f}",
            ]
            if dataset != "hmdd2":  # edge lists of larger data outgrow the memory
                yield [*row, "", "", ""]
                continue
            reduced, plain = (
                _on_every_core(model, dataset, options, "bfloat16", False)[0],
                _edge_list_seconds(model, dataset, options),
            )
            yield [*row, _ms(float(reduced)), _ms(plain), f"{plain / epoch.seconds:.0f}"]


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:,.1f} ms" if seconds < 0.1 else f"{1000 * seconds:,.0f} ms"
