"""GATMDA (Li et al., 2022). As in the authors' code, its attention network is not trained."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from mdabench import Context, Matrix, View, pair_features
from mdabench_plugins.models.common.algebra import build_bipartite_adjacency, encode_multi_hot
from mdabench_plugins.models.learned.classifiers import Rf

HEADS, HEAD_WIDTH, OUTPUT_WIDTH, GAIN = 4, 68, 40, 1.414
FALLBACK_WIDTH = 34


@dataclass
class Gatmda(Rf):
    def fit(self, view: View, context: Context) -> Matrix:
        linear, graph = np.vstack(compute_linear_features(view, context)), build_bipartite_adjacency(view.graph)
        hidden = np.hstack(
            [apply_attention(linear, graph, *initialize_head(linear, HEAD_WIDTH, context.rng)) for _ in range(HEADS)]
        )
        embedded = log_softmax(
            apply_attention(hidden, graph, *initialize_head(hidden, OUTPUT_WIDTH, context.rng)), axis=1
        )
        for nodes, side in zip(np.split(embedded, [view.shape[0]]), (view.rows, view.columns), strict=True):
            # The forest is never trained on an isolated node's embedding, so impute new nodes with the mean.
            nodes[side.new] = nodes[~side.new].mean(axis=0)
        features = pair_features(*np.split(np.hstack([linear, embedded]), [view.shape[0]]))
        return self.classify(view, context, features)


def compute_linear_features(view: View, context: Context) -> list[Matrix]:
    """Return FS Lm and SS Ld, where Lm and Ld are the links to lncRNAs."""
    sides = view.rows, view.columns
    if all("lncrnas" in side.annotations for side in sides):
        tables = encode_multi_hot([*view.rows.annotations["lncrnas"], *view.columns.annotations["lncrnas"]])
        return [side.primary @ table for side, table in zip(sides, np.split(tables, [view.shape[0]]), strict=True)]
    context.note(
        "The dataset has no lncRNA links, so gatmda runs as a variant on the top singular vectors of the links."
    )
    left, _, right = np.linalg.svd(view.graph, full_matrices=False)
    return [
        view.rows.integrated @ view.graph @ right[:FALLBACK_WIDTH].T,
        view.columns.integrated @ view.graph.T @ left[:, :FALLBACK_WIDTH],
    ]


def initialize_head(features: Matrix, width: int, rng: np.random.Generator) -> tuple[Matrix, Matrix]:
    """Return Glorot-uniform weights: the projection, and the two halves of the attention vector."""
    projection = rng.uniform(-1, 1, (features.shape[1], width)) * GAIN * np.sqrt(6 / (features.shape[1] + width))
    return projection, rng.uniform(-1, 1, (2, width)) * GAIN * np.sqrt(6 / (2 * width + 1))


def apply_attention(features: Matrix, graph: Matrix, projection: Matrix, attention: Matrix) -> Matrix:
    """Apply one attention head and an ELU. A node without edges attends uniformly to all nodes."""
    hidden = features @ projection
    energy = np.add.outer(*(attention @ hidden.T))
    mixed: Matrix = softmax(np.where(graph > 0, np.maximum(energy, 0.2 * energy), -9e15), axis=1) @ hidden
    return np.where(mixed > 0, mixed, np.expm1(np.minimum(mixed, 0)))
