"""MGCNSS (Tian et al., 2024): linear convolutions over M = [[IM, A], [A', ID]], one block at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import threshold

from mdabench import Matrix, MdabenchError, Pairs, Side, View
from mdabench.neural import Batch, Network, NeuralModel, product
from mdabench_plugins.models.association_graph import AssociationGraph

MIRNA_CUTOFF, DISEASE_CUTOFF = 0.015, 0.15
WEIGHT_BOUND = 1 / 72
PATH_WEIGHT_RANGES = {1: (0.90, 1.05), 2: (0.1, 0.3)}
LONGER_PATH_WEIGHT_RANGE = (0.4, 0.5)
Sides = list[Tensor]
"""The rows' features, and the columns'."""


@dataclass(kw_only=True)
class Mgcnss(NeuralModel):
    layers: int
    paths: tuple[int, ...]
    views: tuple[str, ...]
    embedding_size: int
    restart: float

    def __post_init__(self) -> None:
        self.paths = tuple(sorted(set(self.paths or range(1, self.layers + 1))))
        if self.paths[-1] > self.layers:
            raise MdabenchError(f"A path of length {self.paths[-1]} needs --set layers={self.paths[-1]} too.")

    def network(self, batch: Batch) -> Network:
        return MultiLayerConvolution(self, batch)


class Fusion(nn.Module):
    """A trained weighted sum of one side's similarities, with its small entries set to zero."""

    similarities: Tensor

    def __init__(self, batch: Batch, side: Callable[[View], Side], wanted: tuple[str, ...], cutoff: float) -> None:
        super().__init__()
        first = side(batch.views[0])
        available = {"gip", *first.others, *(["primary"] if first.has_primary else [])}
        self.names, self.cutoff = [name for name in wanted if name in available], cutoff
        if not self.names:
            raise MdabenchError(f"One side of the dataset has none of the views {list(wanted)}. Add gip to them.")

        def similarity(name: str, view: View) -> Matrix:
            nodes = side(view)
            return nodes.gip if name == "gip" else nodes.primary if name == "primary" else nodes.others[name]

        self.register_buffer("similarities", torch.stack([batch.stack(partial(similarity, n)) for n in self.names], 1))
        self.weights = nn.Parameter(batch.uniform(1, len(self.names), low=0.08, high=0.12))

    def forward(self) -> Tensor:
        fused = threshold(torch.bmm(self.weights, self.similarities.flatten(2)), self.cutoff, 0)
        return fused.view_as(self.similarities[:, 0])


class WalkFeatures(nn.Module):
    """Multiplies by X = r (I - (1 - r) P)^-1, the random walk with restart on the bipartite graph.

    X is never built. Eliminating the larger side from (I - (1 - r) P) Y = r W leaves a dense inverse
    on the smaller side alone, with a sparse step before it and one after.
    """

    small_step: Tensor
    large_step: Tensor
    inverse: Tensor

    def __init__(self, graph: Tensor, restart: float) -> None:
        super().__init__()
        self.restart, self.rows_are_small = restart, graph.shape[1] <= graph.shape[2]
        links = graph if self.rows_are_small else graph.mT
        self.register_buffer("small_step", (1 - restart) / links.sum(dim=2).clamp(min=1)[:, :, None])
        self.register_buffer("large_step", (1 - restart) / links.sum(dim=1).clamp(min=1)[:, :, None])
        there_and_back = product(self.small_step * links, self.large_step * links.mT)
        identity = torch.eye(links.shape[1], device=graph.device)
        self.register_buffer("inverse", restart * torch.linalg.inv(identity - there_and_back).contiguous())

    def forward(self, associations: AssociationGraph, rows: Tensor, columns: Tensor) -> tuple[Sides, Sides]:
        """Both sides of Y, and of [[0, A], [A', 0]] Y, half of which the walk has computed on its way."""
        order = 1 if self.rows_are_small else -1
        small, large = (rows, columns)[::order]
        to_small, to_large = (associations.to_rows, associations.to_columns)[::order]
        small = product(self.inverse, torch.addcmul(small, self.small_step, to_small(large))).float()
        around_large = to_large(small)
        large = torch.add(self.large_step * around_large, large, alpha=self.restart)
        return [small, large][::order], [to_small(large), around_large][::order]


class MultiLayerConvolution(Network):
    allows_tf32 = True

    def __init__(self, model: Mgcnss, batch: Batch) -> None:
        super().__init__(batch)
        (m, n), width, self.paths = batch.shape, model.embedding_size, model.paths
        self.examples = batch.examples()
        self.mirna_fusion = Fusion(batch, lambda view: view.rows, model.views, MIRNA_CUTOFF)
        self.disease_fusion = Fusion(batch, lambda view: view.columns, model.views, DISEASE_CUTOFF)
        self.associations = AssociationGraph([Pairs.where(view.graph) for view in batch.views], (m, n), batch.device)
        self.replayable = self.associations.backend == "torch"  # DGL's own CUDA calls may escape the recording
        self.features = WalkFeatures(batch.stack(lambda view: view.graph), model.restart)

        def weights(*heights: int) -> nn.ParameterList:
            return nn.ParameterList(batch.uniform(h, width, low=-WEIGHT_BOUND, high=WEIGHT_BOUND) for h in heights)

        self.first_weight = weights(m, n)  # W1, split where its miRNA rows end
        self.later_weights = weights(*[width] * (self.paths[-1] - 1))
        self.biases = weights(*[1] * self.paths[-1])
        ranges = (PATH_WEIGHT_RANGES.get(length, LONGER_PATH_WEIGHT_RANGE) for length in self.paths)
        self.path_weights = nn.ParameterList(batch.uniform(1, 1, low=low, high=high) for low, high in ranges)

    def forward(self) -> Tensor:
        mirnas, diseases = self.embed()
        return product(mirnas, diseases.mT)

    def embed(self) -> list[Tensor]:
        similarities = self.mirna_fusion(), self.disease_fusion()
        hidden, linked = self.features(self.associations, *self.first_weight)
        layers = []
        for depth, bias in enumerate(self.biases):
            if depth:
                hidden = [product(side, self.later_weights[depth - 1]) for side in hidden]
                linked = [self.associations.to_rows(hidden[1]), self.associations.to_columns(hidden[0])]
            hidden = [product(similarities[side], hidden[side]).add_(linked[side]).add_(bias) for side in (0, 1)]
            layers.append(hidden)
        return [self._combined(side) for side in zip(*layers, strict=True)]

    def _combined(self, layers: tuple[Tensor, ...]) -> Tensor:
        total: Tensor = self.path_weights[0] * layers[self.paths[0] - 1]
        for index, length in enumerate(self.paths[1:], 1):
            total.addcmul_(self.path_weights[index], layers[length - 1])
        return total

    def loss(self, scores: Tensor) -> Tensor:
        return self.examples.cross_entropy(self.examples.read(scores))

    def diagnostics(self) -> dict[str, Tensor | str]:
        fusions = {"row": self.mirna_fusion, "column": self.disease_fusion}
        return {
            "aggregation": self.associations.backend,
            "path_weights": torch.cat(list(self.path_weights), dim=1).flatten(1),
            **{
                f"{side}_{name}_weight": fusion.weights[:, 0, index]
                for side, fusion in fusions.items()
                for index, name in enumerate(fusion.names)
            },
        }
