"""Similarities that depend on the labels, and so are rebuilt for every fit. They take NumPy arrays or tensors."""

import numpy as np
from array_api_compat import array_namespace, device

from mdabench.support.arrays import AnyArray, Mask, Pairs

_GATHER_LIMIT = 1 << 20


def gip(profiles: AnyArray) -> AnyArray:
    """The Gaussian interaction profile kernel of the rows of a 0/1 matrix (van Laarhoven et al., 2011).

    exp(-g |A[i] - A[k]|^2), where 1 / g is the mean of |A[i]|^2.
    """
    xp = array_namespace(profiles)
    links = xp.sum(profiles, axis=1)
    exponent = profiles @ profiles.T
    exponent *= 2
    exponent -= links[:, None]
    exponent -= links
    exponent *= len(links) / xp.clip(xp.sum(links), min=1)
    # Subnormal floats slow every later product many times over, and exp(-60) is zero for any purpose.
    return xp.exp(xp.maximum(exponent, xp.full_like(links[:1], -60)))


def functional(labels: Mask, semantic: AnyArray) -> AnyArray:
    """MISIM's similarity of the rows of `labels` (Wang et al., 2010), given that of the columns.

    Each partner of either row is matched with the most similar partner of the other, and the
    matches are averaged. The diagonal is 1.
    """
    xp, place = array_namespace(semantic), device(semantic)
    profiles = xp.asarray(labels.astype(np.float32), device=place)
    matched = profiles @ best_matches(labels, semantic).T
    links = xp.sum(profiles, axis=1) + 1e-20  # two rows without links give 0, not 0 / 0
    similarity = (matched + matched.T) / (links[:, None] + links)
    diagonal = xp.arange(len(labels), device=place)
    similarity[diagonal, diagonal] = 1
    return similarity


def best_matches(labels: Mask, semantic: AnyArray) -> AnyArray:
    """For each row, the largest similarity between each column and any of the row's partners.

    Parameters
    ----------
    labels : boolean array of shape (m, n)
        The links.
    semantic : array or tensor of shape (n, k)
        A similarity of the columns.

    Returns
    -------
    array or tensor of shape (m, k)
        It is 0 for a row without links.

    Examples
    --------
    >>> import mdabench, numpy as np
    >>> mdabench.best_matches(np.array([[True, False]]), np.array([[1, 0.3], [0.3, 1]])).tolist()
    [[1.0, 0.3]]
    """
    xp, place = array_namespace(semantic), device(semantic)
    links = Pairs.where(labels)
    degree = np.bincount(links.rows, minlength=len(labels))
    first = np.cumsum(degree) - degree
    best = xp.zeros((len(labels), semantic.shape[1]), dtype=semantic.dtype, device=place)
    # Rows of similar degree go together, each padded to a common width by repeating its last link.
    for width in 1 << np.arange(int(degree.max()).bit_length() + 1):
        rows = np.flatnonzero((degree <= width) & (2 * degree > width))
        step = max(1, _GATHER_LIMIT // (width * semantic.shape[1]))
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            partners = links.columns[first[chunk, None] + np.minimum(np.arange(width), degree[chunk, None] - 1)]
            best[xp.asarray(chunk, device=place)] = xp.max(semantic[xp.asarray(partners, device=place)], axis=1)
    return best


def integrated(primary: AnyArray, fallback: AnyArray) -> AnyArray:
    """`primary` between nodes that both have a non-zero entry off its diagonal, `fallback` elsewhere."""
    xp = array_namespace(primary)
    entries = primary != 0
    diagonal = xp.arange(len(primary), device=device(primary))
    entries[diagonal, diagonal] = False
    covered = xp.any(entries, axis=1)
    return xp.where(covered[:, None] & covered, primary, fallback)
