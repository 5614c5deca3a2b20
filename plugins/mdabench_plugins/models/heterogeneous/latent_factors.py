"""RGCNMDA's node features: principal components of GIP, and latent factors of the links."""

import math

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import Tensor
from torch.linalg import vector_norm

from mdabench import Matrix, Pairs, Side, View
from mdabench.neural import product

COMPONENTS, FACTORS = 64, 46
SWEEP_RATE, SWEEP_PENALTY = 0.002, 0.02
REFINING_EPOCHS, REFINING_RATE, REFINING_PENALTY = 166, 2.69e-4, 0.0274
_NODE_LINKS_PER_BATCH = 50


def compute_principal_components(side: Side, seed: int) -> Matrix:
    """Return `COMPONENTS` principal components of `side.gip`, zero-padded if the side has fewer nodes."""
    count = min(COMPONENTS, len(side))
    with np.errstate(invalid="ignore"):  # identical nodes have zero total variance
        components = PCA(count, random_state=seed % 2**32).fit_transform(side.gip)
    return np.pad(components, ((0, 0), (0, COMPONENTS - count)))


def factorize_links(graph: Matrix, sweeps: int, rng: np.random.Generator) -> Tensor:
    """Return factors for the rows, then the columns, fitted by SGD to a dot product of 1 at every link.

    Batches have about `_NODE_LINKS_PER_BATCH` links per node at most, so that a node's summed step does not overshoot.
    """
    factors = torch.tensor(rng.normal(scale=1 / FACTORS, size=(sum(graph.shape), FACTORS)), dtype=torch.float32)
    rows, columns = Pairs.where(graph)
    links = np.column_stack([rows, columns + len(graph)])
    batch_count = math.ceil(np.bincount(links.ravel(), minlength=1).max() / _NODE_LINKS_PER_BATCH)
    for _ in range(sweeps):
        for batch in np.array_split(links[rng.permutation(len(links))], max(1, batch_count)):
            endpoints = torch.from_numpy(batch.T.ravel())
            vectors = factors.index_select(0, endpoints).view(2, -1, FACTORS)
            errors = 1 - (vectors[0] * vectors[1]).sum(dim=1, keepdim=True)
            steps = vectors.flip(0).mul_(2 * errors).sub_(vectors, alpha=SWEEP_PENALTY)
            factors.index_add_(0, endpoints, steps.flatten(0, 1), alpha=SWEEP_RATE)
    return factors


def refine_factors(factors: Tensor, view: View) -> Tensor:
    """Fit the products of `factors` to the observed cells and to both GIP kernels, with Adam."""
    graph, weights, *kernels = (
        torch.tensor(array, dtype=torch.float32, device=factors.device)
        for array in (view.graph, view.observed / view.observed.sum(), view.rows.gip, view.columns.gip)
    )
    factors = factors.clone().requires_grad_()
    optimizer = torch.optim.Adam([factors], lr=REFINING_RATE)
    for _ in range(REFINING_EPOCHS):
        rows, columns = sides = factors.split(view.shape)
        loss = (weights * (product(rows, columns.T) - graph).square()).sum()
        for side, kernel in zip(sides, kernels, strict=True):
            loss += REFINING_PENALTY * (vector_norm(side) + vector_norm(product(side, side.T) - kernel))
        (factors.grad,) = torch.autograd.grad(loss, factors)
        optimizer.step()
    return factors.detach()


def build_node_features(view: View, sweeps: int, seed: int, device: torch.device) -> Tensor:
    """Return features of shape (m + n, COMPONENTS + FACTORS)."""
    components = np.vstack([compute_principal_components(side, seed) for side in (view.rows, view.columns)])
    factors = refine_factors(factorize_links(view.graph, sweeps, np.random.default_rng(seed)).to(device), view)
    return torch.cat([torch.tensor(components).to(factors), factors], dim=1)
