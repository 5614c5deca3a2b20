"""Methods that follow paths through the graph of similarities and links."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

from mdabench import Context, Matrix, Pairs, View, labelled_pairs
from mdabench_plugins.models.common.algebra import compute_group_link_rate, remove_diagonal, to_float64


def count_meta_paths(links: Matrix, mirnas: Matrix, diseases: Matrix) -> list[Matrix]:
    """Count the walks of length 2 (M A, A D) and 3 (M M A, M A D, A D D, A A' A) from each miRNA to each disease."""
    via_mirna, via_disease = mirnas @ links, links @ diseases
    longer = [mirnas @ via_mirna, via_mirna @ diseases, via_disease @ diseases, links @ (links.T @ links)]
    return [via_mirna, via_disease, *longer]


@dataclass
class Pbmda:
    threshold: float
    decay: float

    def fit(self, view: View, context: Context) -> Matrix:
        """Sum over paths by matrix products.

        Between unlinked nodes, every walk of up to three edges is a simple path.
        """
        links = to_float64(view.graph)
        similarities = (to_float64(side.integrated) for side in (view.rows, view.columns))
        mirnas, diseases = (remove_diagonal(similarity * (similarity >= self.threshold)) for similarity in similarities)
        two_edge_power, three_edge_power = 2 * self.decay, 3 * self.decay
        two_edges = mirnas**two_edge_power @ links + links @ diseases**two_edge_power
        return sum(
            count_meta_paths(links, mirnas**three_edge_power, diseases**three_edge_power)[2:], start=links + two_edges
        )


@dataclass
class Katz:
    weights: str
    beta: float

    def fit(self, view: View, context: Context) -> Matrix:
        links = to_float64(view.graph)
        mirnas = to_float64(view.rows.primary)
        diseases = to_float64(view.columns.primary)
        paths = count_meta_paths(links, mirnas, diseases)
        if self.weights == "fixed":
            return np.tensordot(self.beta ** np.array([1, 2, 2, 3, 3, 3, 3]), [links, *paths], 1)

        from sklearn.linear_model import LogisticRegression

        pairs, targets = labelled_pairs(view, context.negatives())
        features = np.column_stack([path[pairs] for path in paths])
        features -= links[pairs][:, None] * compute_self_contribution(pairs, links, mirnas, diseases)
        scale = features.std(axis=0) + 1e-12
        classifier = LogisticRegression(max_iter=1000).fit((features - features.mean(axis=0)) / scale, targets)
        return np.tensordot(classifier.coef_[0] / scale, paths, 1)


def compute_self_contribution(pairs: Pairs, links: Matrix, mirnas: Matrix, diseases: Matrix) -> Matrix:
    """Return each link's contribution to its own meta-path counts, which would leak its label into training."""
    i, j = pairs
    mirna_loop, disease_loop = mirnas[i, i], diseases[j, j]
    mirna_return, disease_return = (mirnas * mirnas.T).sum(axis=1)[i], (diseases * diseases.T).sum(axis=1)[j]
    through_links = links.sum(axis=1)[i] + links.sum(axis=0)[j] - 1
    return np.column_stack(
        [mirna_loop, disease_loop, mirna_return, mirna_loop * disease_loop, disease_return, through_links]
    )


@dataclass
class MaxFlow:
    row_threshold: float
    column_threshold: float
    gain: float

    UNLIMITED = 10**9
    FAMILY_WEIGHT, CLUSTER_WEIGHT = 1 / 3, 1 / 5

    def compute_capacities(self, view: View) -> Matrix:
        """Return integer edge capacities, with the miRNAs indexed before the diseases."""
        family, cluster = (
            compute_group_link_rate(view.rows, annotation, view.graph) for annotation in ("family", "cluster")
        )
        links = self.gain * view.graph * (1 + self.FAMILY_WEIGHT * family + self.CLUSTER_WEIGHT * cluster)
        mirnas, diseases = view.rows.primary, view.columns.primary
        graph = np.block(
            [
                [mirnas * (mirnas >= self.row_threshold), links],
                [links.T, diseases * (diseases >= self.column_threshold)],
            ]
        )
        return np.rint(1000 * remove_diagonal(graph))

    def fit(self, view: View, context: Context) -> Matrix:
        (m, n), scores = view.shape, np.zeros(view.shape)
        source, sink = m + n, m + n + 1
        graph = csr_array(np.pad(self.compute_capacities(view), (0, 2)).astype(np.int32))
        for disease in range(n):
            candidates = np.flatnonzero(view.graph[:, disease] == 0)
            ends = np.append(candidates, source), np.append(np.full(len(candidates), sink), m + disease)
            arcs = csr_array((np.full(len(candidates) + 1, self.UNLIMITED, dtype=np.int32), ends), graph.shape)
            scores[:, disease] = -maximum_flow(graph + arcs, source, sink).flow[[sink]].toarray()[0, :m]
        return scores
