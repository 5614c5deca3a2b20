"""Link-independent node features and similarities, derived from annotations."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from mdabench import Matrix, Side
from mdabench_plugins.models.common.algebra import compute_cosine_similarity, encode_multi_hot, remove_diagonal
from mdabench_plugins.models.stack.linear_algebra import compute_singular_vectors

_COORDINATE_COUNT = 4
_WORD_ANNOTATIONS = ("family", "cluster", "ancestors", "lncrnas")


@dataclass(frozen=True)
class StaticFeatures:
    similarities: dict[str, Matrix]
    """Square matrices with a zero diagonal."""
    node_features: dict[str, Matrix]
    coordinates: Matrix
    """Principal components of the `ancestors` annotation, one row per node. No columns without that annotation."""


def build_static_features(side: Side) -> StaticFeatures:
    similarities = dict(side.others)
    node_features: dict[str, Any] = {}
    words = {key: side.annotations[key] for key in _WORD_ANNOTATIONS if key in side.annotations}
    if sequences := side.annotations.get("sequence"):
        # Bases 2 to 8, the seed region, determine a miRNA's target genes.
        words["seed"] = [[sequence[1:8] for sequence in values] for values in sequences]
        words["5-mers"] = [
            [sequence[start : start + 5] for sequence in values for start in range(len(sequence) - 4)]
            for values in sequences
        ]

    names = side.annotations["name_words"]
    matches = [_find_mirna_number(name) for name in names]
    if any(matches):
        # miRNAs are numbered in order of discovery, and genomic neighbors often have adjacent numbers.
        number = np.array([0 if not match or match[0] == "let" else int(match[1][:9]) for match in matches])
        node_features["number"] = number
        # Papers that do not specify the paralog use the name without a letter, such as mir-200 for mir-200a.
        stems = [" ".join(match or name) for match, name in zip(matches, names, strict=True)]
        _, stem_indices, stem_counts = np.unique(stems, return_inverse=True, return_counts=True)
        node_features["paralog count"] = stem_counts[stem_indices] - 1
        node_features["has suffix"] = np.array(["".join(name[-1:]).isalpha() for name in names], dtype=np.float32)
        node_features["lacks suffix"] = (node_features["paralog count"] > 0) * (1 - node_features["has suffix"])
        similarities["number proximity"] = np.exp(-np.minimum(abs(number[:, None] - number), 40) / 1.5)
        similarities["log-number proximity"] = np.exp(
            -np.minimum(abs(np.log1p(number[:, None]) - np.log1p(number)) * 10, 30)
        )
    else:
        words["name"] = [[word[:6] for word in name if len(word) >= 3 and word.isalpha()] for name in names]

    for key, values in words.items():
        table = encode_multi_hot(values)
        idf = np.log((1 + len(table)) / table.sum(axis=0))
        similarities[key] = compute_cosine_similarity(table * idf) ** 2
        node_features[f"{key} count"] = table.sum(axis=1)
    similarities = {key: remove_diagonal(values.astype(np.float32)) for key, values in similarities.items()}
    return StaticFeatures(
        similarities,
        node_features,
        _compute_principal_components(encode_multi_hot(words.get("ancestors", [()] * len(side)))),
    )


def _find_mirna_number(words: Sequence[str]) -> tuple[str, str] | None:
    """Return the prefix and the number in `words`, such as ("mir", "21"), or None."""
    return next((pair for pair in pairwise(words) if pair[0] in ("mir", "let") and pair[1].isdigit()), None)


def _compute_principal_components(table: Matrix) -> Matrix:
    if not table.size:
        return table
    centered = table - table.mean(axis=0)
    coordinates: Matrix = centered @ compute_singular_vectors(centered, _COORDINATE_COUNT)
    return coordinates
