"""MHCLMDA (Peng et al., 2024): contrastive learning over three hypergraphs, plus a variational autoencoder."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from mdabench import Matrix, Side
from mdabench.neural import Batch, Network, PlainModel, PlainNetwork, dropout, linear
from mdabench_plugins.models.common.sparse_graph import SparseMatrix
from mdabench_plugins.models.multiview.hypergraphs import build_cosine_hypergraph
from mdabench_plugins.models.multiview.layers import initialize_uniform

HIDDEN, WIDTH, TEMPERATURE, DROPOUT = 512, 128, 0.7, 0.8
AUTOENCODER_SCORE_WEIGHT, AUTOENCODER_WEIGHT, CONTRAST_WEIGHT, DIVERGENCE_WEIGHT = 0.4, 0.7, 0.3, 0.1


@dataclass(kw_only=True)
class Mhclmda(PlainModel):
    k: int

    def network(self, batch: Batch) -> Network:
        return MhclmdaNetwork(batch, self.k)


def list_profiles(side: Side, links: Matrix) -> list[Matrix]:
    """Return the hypergraphs' node features: links, similarities, and the input `genes`, which defaults to GIP."""
    return [links, side.integrated, side.inputs.get("genes", side.gip)]


def apply_tanh(x: Tensor) -> Tensor:
    """Compute tanh through the sigmoid. `torch.tanh` is several times slower on some CPUs."""
    return (2 * x).sigmoid_().mul(2).sub_(1)


class HypergraphEncoder(nn.Module):
    """Two layers shared by all hypergraphs. The features are one-hot, so the first layer is an embedding matrix."""

    def __init__(self, hypergraphs: list[Tensor]) -> None:
        super().__init__()
        nodes = len(hypergraphs[0])
        for graph in hypergraphs:
            graph.diagonal().add_(2)  # a self-loop and a skip connection
        self.graphs = [SparseMatrix(graph) for graph in hypergraphs]
        self.embedding, self.embedding_bias = (
            initialize_uniform(*shape, bound=nodes**-0.5) for shape in ((nodes, nodes), (nodes,))
        )
        self.weight, self.bias = (initialize_uniform(*shape, bound=WIDTH**-0.5) for shape in ((WIDTH, nodes), (WIDTH,)))

    def forward(self) -> list[Tensor]:
        embedding = self.embedding + self.embedding_bias
        return [
            graph.multiply(linear(apply_tanh(graph.multiply(embedding)), self.weight, self.bias))
            for graph in self.graphs
        ]


class EncoderLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int, bias_scale: int) -> None:
        super().__init__()
        self.weight = initialize_uniform(outputs, inputs, bound=math.sqrt(12 / (inputs + outputs)))
        self.bias, self.bias_scale = nn.Parameter(torch.zeros(outputs)), bias_scale

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias_scale * self.bias)


class VariationalEncoder(nn.Module):
    """Maps a node's links to the mean and log standard deviation of its latent vector."""

    def __init__(self, links: Tensor, bias_scale: int) -> None:
        super().__init__()
        self.links, self.hidden = links, EncoderLayer(links.shape[1], HIDDEN, bias_scale)
        self.mean, self.log_std = EncoderLayer(HIDDEN, WIDTH, 2), EncoderLayer(HIDDEN, WIDTH, 2)

    def forward(self) -> tuple[Tensor, Tensor]:
        hidden = apply_tanh(self.hidden(self.links))
        return self.mean(hidden), self.log_std(hidden)


def sample_latent(mean: Tensor, log_std: Tensor) -> Tensor:
    return dropout(torch.addcmul(mean, log_std.exp(), torch.randn_like(mean)), DROPOUT, True)


def compute_kl_divergence(mean: Tensor, log_std: Tensor) -> Tensor:
    """Return twice the mean per-node KL divergence from N(0, 1), divided by the node count."""
    return (mean.square() + (2 * log_std).exp() - 2 * log_std - 1).sum() / len(mean) ** 2


def compute_contrastive_loss(views: Sequence[Tensor], nodes: Tensor) -> Tensor:
    """Return the InfoNCE loss of the first view against each other view, over `nodes`."""
    first, *others = (normalize(view.index_select(0, nodes).float()) for view in views)
    first = first / TEMPERATURE
    terms = [linear(first, other).float().exp().sum(dim=1).log() - (first * other).sum(dim=1) for other in others]
    return torch.stack(terms).sum(dim=0).mean()


def blend_scores(decoded: Tensor, hypergraph_scores: Sequence[Tensor]) -> Tensor:
    return torch.lerp(sum(hypergraph_scores[1:], hypergraph_scores[0]) / 3, decoded, AUTOENCODER_SCORE_WEIGHT)


class MhclmdaNetwork(PlainNetwork):
    def __init__(self, batch: Batch, k: int) -> None:
        super().__init__(batch)
        view = self.view
        self.hypergraphs = nn.ModuleList(
            HypergraphEncoder(
                [self.tensor(build_cosine_hypergraph(profile, k)) for profile in list_profiles(side, links)]
            )
            for side, links in ((view.rows, view.graph), (view.columns, view.graph.T))
        )
        # The authors' code doubles the bias of every layer but the miRNAs' first.
        self.autoencoders = nn.ModuleList(
            [VariationalEncoder(self.tensor(view.graph), 1), VariationalEncoder(self.tensor(view.graph.T.copy()), 2)]
        )
        # A new node would be trained by the contrastive loss alone, which inverts its ranking, so exclude it.
        self.contrastive_nodes = [self.tensor(~side.new).nonzero()[:, 0] for side in (view.rows, view.columns)]
        cell_count, links = view.observed.sum(), view.links.size
        self.link_weights = self.tensor(view.labels * ((cell_count - links) / max(1, links) / cell_count))
        self.cell_weights = self.link_weights + self.tensor((view.observed & (view.labels == 0)) / cell_count)

    def forward(self) -> Tensor:
        (mirnas, _), (diseases, _) = (encoder() for encoder in self.autoencoders)
        hypergraph_scores = list(map(linear, self.hypergraphs[0](), self.hypergraphs[1]()))
        return blend_scores(linear(mirnas, diseases), hypergraph_scores)[None]

    def compute_cross_entropy(self, logits: Tensor) -> Tensor:
        """Return the mean cross-entropy over the observed cells, with equal total weight for links and zeros."""
        return (softplus(logits.float()) * self.cell_weights - logits * self.link_weights).sum()

    def losses(self) -> Iterator[Tensor]:
        mirna_views, disease_views = (encoder() for encoder in self.hypergraphs)
        mirna_posterior, disease_posterior = (encoder() for encoder in self.autoencoders)
        hypergraph_scores = list(map(linear, mirna_views, disease_views))
        decoded = linear(mirna_posterior[0], disease_posterior[0])
        sampled = linear(sample_latent(*mirna_posterior), sample_latent(*disease_posterior))

        divergences = DIVERGENCE_WEIGHT * (
            compute_kl_divergence(*mirna_posterior) + compute_kl_divergence(*disease_posterior)
        )
        yield (
            sum(map(self.compute_cross_entropy, [*hypergraph_scores, blend_scores(decoded, hypergraph_scores)]))
            + AUTOENCODER_WEIGHT
            * (self.compute_cross_entropy(decoded) + self.compute_cross_entropy(sampled) + divergences)
            + CONTRAST_WEIGHT * sum(map(compute_contrastive_loss, (mirna_views, disease_views), self.contrastive_nodes))
        )
