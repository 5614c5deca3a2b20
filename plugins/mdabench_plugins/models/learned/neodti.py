"""NeoDTI (Wan et al., 2019) with two node types and three relations: Sm, Sd and the links."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from mdabench.neural import Batch, Network, PlainModel, PlainNetwork, linear, product
from mdabench_plugins.models.common.algebra import normalize_rows, remove_diagonal
from mdabench_plugins.models.common.sparse_graph import SparseMatrix


@dataclass(kw_only=True)
class NeoDti(PlainModel):
    width: int
    validate_every = 25
    clip_norm = 1.0

    def network(self, batch: Batch) -> Network:
        return NeoDtiNetwork(batch, self.width)


def _initialize_weights(*shapes: tuple[int, int]) -> nn.ParameterList:
    return nn.ParameterList(nn.init.trunc_normal_(torch.empty(shape), std=0.1, a=-0.2, b=0.2) for shape in shapes)


class NeoDtiNetwork(PlainNetwork):
    def __init__(self, batch: Batch, width: int) -> None:
        super().__init__(batch)
        view = self.view
        mirnas, diseases = remove_diagonal(view.rows.integrated), remove_diagonal(view.columns.integrated)
        self.similarities = [self.tensor(mirnas), self.tensor(diseases)]
        # Order: miRNA to miRNA, disease to miRNA, disease to disease, miRNA to disease.
        self.relations: list[Callable[[Tensor], Tensor]] = []
        for similarity, links in ((mirnas, view.graph), (diseases, view.graph.T)):
            self.relations.append(partial(product, self.tensor(normalize_rows(similarity))))
            self.relations.append(SparseMatrix(self.tensor(normalize_rows(links))).multiply)
        self.examples = self.labelled(self.context.negatives())

        self.embeddings = _initialize_weights(*((size, width) for size in view.shape))
        self.messages, self.mixer = _initialize_weights(*[(width, width)] * 4), _initialize_weights((2 * width, width))
        self.projections = _initialize_weights(*[(width, width // 2)] * 4)
        self.biases = nn.Parameter(torch.full((5, width), 0.1))

    def embed(self) -> list[Tensor]:
        mirnas, diseases = self.embeddings
        received = [
            self.relations[relation](linear(senders, self.messages[relation].T, self.biases[relation]).relu_())
            for relation, senders in enumerate((mirnas, diseases, diseases, mirnas))
        ]
        gathered = torch.cat(
            [torch.cat([received[0] + received[1], mirnas], 1), torch.cat([received[2] + received[3], diseases], 1)]
        )
        return list(normalize(linear(gathered, self.mixer[0].T, self.biases[4]).relu_()).split(self.view.shape))

    def _reconstruct_links(self, mirnas: Tensor, diseases: Tensor) -> Tensor:
        return product(product(mirnas, self.projections[2]), product(diseases, self.projections[3]).T)

    def forward(self) -> Tensor:
        return self._reconstruct_links(*self.embed())[None]

    def losses(self) -> Iterator[Tensor]:
        sides, (rows, columns, targets) = self.embed(), self.examples
        loss = (self._reconstruct_links(*sides)[rows, columns] - targets).square().sum()
        for side, similarity in enumerate(self.similarities):
            projected = product(sides[side], self.projections[side])
            loss = loss + (product(projected, projected.T) - similarity).square().sum()
        # The gradient of w.w / 2 is w. Detaching one factor gives it in half the passes over the weights.
        penalized_weights = (weight.flatten() for weight in self.parameters() if weight is not self.biases)
        squared_norm = torch.stack([weight @ weight.detach() for weight in penalized_weights]).sum()
        yield loss + squared_norm - squared_norm.detach() / 2
