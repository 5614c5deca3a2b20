"""Matrix operations of the closed-form models."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mdabench import Indices, Mask, Matrix, Side


def to_float64(matrix: ArrayLike) -> Matrix:
    """Return a writable float64 copy."""
    return np.array(matrix, dtype=np.float64)


def divide_or_zero(numerator: ArrayLike, denominator: ArrayLike) -> Matrix:
    """Return `numerator / denominator`, with 0 where `denominator` is 0."""
    divisor = np.asarray(denominator)
    quotient: Matrix = np.asarray(numerator) / np.where(divisor == 0, np.inf, divisor)
    return quotient


def normalize_rows(matrix: Matrix) -> Matrix:
    return divide_or_zero(matrix, matrix.sum(axis=1, keepdims=True))


def normalize_columns(matrix: Matrix) -> Matrix:
    return divide_or_zero(matrix, matrix.sum(axis=0))


def normalize_symmetrically(matrix: Matrix) -> Matrix:
    """Return D^-1/2 M D^-1/2, where D holds the row sums."""
    scale = np.sqrt(matrix.sum(axis=1))
    return divide_or_zero(matrix, np.outer(scale, scale))


def compute_cosine_similarity(vectors: Matrix) -> Matrix:
    unit_vectors = divide_or_zero(vectors, np.linalg.norm(vectors, axis=1, keepdims=True))
    similarity: Matrix = unit_vectors @ unit_vectors.T
    return similarity


def remove_diagonal(matrix: Matrix) -> Matrix:
    copy = np.array(matrix)
    np.fill_diagonal(copy, 0)
    return copy


def build_bipartite_adjacency(links: Matrix) -> Matrix:
    """Return [[0, A], [A', 0]]."""
    m, n = links.shape
    return np.block([[np.zeros((m, m), links.dtype), links], [links.T, np.zeros((n, n), links.dtype)]])


def find_nearest_neighbors(similarity: Matrix, k: int, new: Mask | None = None) -> Indices:
    """Return each node's `k` most similar other nodes in descending order, ties by index.

    Nodes in `new` are excluded.
    """
    excluded = np.eye(len(similarity), dtype=bool) | (False if new is None else new)
    candidates = np.where(excluded, -np.inf, similarity)
    return np.argsort(-candidates, axis=1, kind="stable")[:, : min(k, int((~excluded).sum(axis=1).min()))]


def build_neighbor_mask(similarity: Matrix, k: int, new: Mask | None = None) -> Mask:
    mask = np.zeros(similarity.shape, dtype=bool)
    np.put_along_axis(mask, find_nearest_neighbors(similarity, k, new), True, axis=1)
    return mask


def walk_with_restart(similarity: Matrix, restart: float, seeds: Matrix) -> Matrix:
    """Return the limit of p <- (1 - r) T p + r p0 for each column p0 of `seeds`, with T column-normalized."""
    transition = normalize_columns(to_float64(similarity))
    return restart * np.linalg.solve(np.eye(len(transition)) - (1 - restart) * transition, seeds)


def shrink_singular_values(matrix: Matrix, threshold: float) -> Matrix:
    """Soft-threshold the singular values by `threshold`.

    Uses the Gram matrix of the rows, which is faster than an SVD. The error is at most 1e-8 of the largest value.
    """
    if np.linalg.norm(matrix) <= threshold:
        return np.zeros_like(matrix)
    eigenvalues, vectors = np.linalg.eigh(matrix @ matrix.T)
    mask = eigenvalues > threshold**2
    scale = 1 - threshold / np.sqrt(eigenvalues[mask])
    shrunk: Matrix = vectors[:, mask] * scale @ (vectors[:, mask].T @ matrix)
    return shrunk


def invert_positive_definite(matrix: Matrix) -> Matrix:
    """Invert by Cholesky factorization, at a third of the cost of a general inverse."""
    from scipy.linalg import cholesky, lapack

    upper = lapack.dpotri(cholesky(matrix.T, check_finite=False), overwrite_c=True)[0]
    inverse: Matrix = upper.T + upper
    np.fill_diagonal(inverse, upper.diagonal())
    return inverse


def encode_multi_hot(words: Sequence[Sequence[str]]) -> Matrix:
    """Return the (nodes, distinct words) indicator matrix."""
    vocabulary = sorted({word for node_words in words for word in node_words})
    column_by_word = {word: index for index, word in enumerate(vocabulary)}
    table = np.zeros((len(words), len(column_by_word)), dtype=np.float32)
    for node, node_words in enumerate(words):
        table[node, [column_by_word[word] for word in node_words]] = 1
    return table


def encode_groups(side: Side, annotation: str) -> Matrix:
    """Return the (nodes, groups) indicator matrix of `annotation`.

    It has no columns if `side` lacks that annotation.
    """
    return encode_multi_hot(side.annotations.get(annotation, [()] * len(side)))


def compute_group_link_rate(side: Side, annotation: str, links: Matrix) -> Matrix:
    """Return at [i, j] the fraction of node i's group that is linked to j.

    It is 0 without a group, and ignores new nodes.
    """
    membership = encode_groups(side, annotation)
    rates: Matrix = normalize_rows(to_float64(membership @ membership.T > 0) * ~side.new) @ links
    return rates
