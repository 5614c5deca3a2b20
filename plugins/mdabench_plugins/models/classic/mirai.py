"""A variant of MiRAI (Pasquier and Gardès, 2016) that uses the available ones of its five feature blocks."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mdabench import Context, Matrix, Side, View, best_matches
from mdabench_plugins.models.common.algebra import (
    divide_or_zero,
    encode_groups,
    normalize_columns,
    normalize_rows,
    to_float64,
)

_MIDPOINT, _STEEPNESS = 60_000, 2e-4  # logistic decay of proximity with the distance in bases
_LOCUS = re.compile(r"(.+):(\d+)-(\d+)")


@dataclass
class Mirai:
    rank: int

    def fit(self, view: View, context: Context) -> Matrix:
        """Score by the cosine of a miRNA's row and a disease's column in the space of the top singular vectors."""
        blocks = {
            "abstracts": np.zeros((len(view.rows), 0)),
            "families": encode_groups(view.rows, "family"),
            "genomic neighbours": compute_genomic_proximity(view.rows),
            "targets": propagate_gene_targets(view.rows),
        }
        missing_blocks = ", ".join(name for name, block in blocks.items() if not block.size)
        context.note(f"mirai runs as a variant and is not the published model, since it lacks: {missing_blocks}.")
        table = np.hstack([to_float64(best_matches(view.graph > 0, view.columns.primary)), *blocks.values()])
        _, values, basis = np.linalg.svd(table[~view.rows.new], full_matrices=False)
        basis = basis[values > 1e-6][: self.rank].T
        mirnas, diseases = table @ basis, basis[: view.shape[1]]
        return divide_or_zero(
            mirnas @ diseases.T, np.outer(np.linalg.norm(mirnas, axis=1), np.linalg.norm(diseases, axis=1))
        )


def compute_genomic_proximity(mirnas: Side) -> Matrix:
    """Return (miRNAs, miRNAs with a locus): the proximity in [0, 1] of the nearest loci on the same chromosome."""
    chromosomes: dict[str, list[tuple[int, int, int]]] = {}
    for node, loci in enumerate(mirnas.annotations.get("locus", ())):
        for match in filter(None, map(_LOCUS.fullmatch, loci)):
            chromosomes.setdefault(match[1], []).append((node, int(match[2]), int(match[3])))
    proximity = np.zeros((len(mirnas), len(mirnas)))
    for intervals in chromosomes.values():
        nodes, starts, ends = np.transpose(intervals)
        gaps = np.maximum(starts[:, None] - ends, starts - ends[:, None]).clip(0)
        np.maximum.at(proximity, np.ix_(nodes, nodes), expit(_STEEPNESS * (_MIDPOINT - gaps)))
    return proximity[:, proximity.any(axis=0)]


def propagate_gene_targets(mirnas: Side) -> Matrix:
    """Return (miRNAs, genes): the `mirtarbase` targets after a two-step diffusion through shared genes."""
    if "mirtarbase" not in mirnas.inputs:
        return np.zeros((len(mirnas), 0))
    gene_targets = to_float64(mirnas.inputs["mirtarbase"])
    propagated: Matrix = gene_targets @ normalize_columns(gene_targets).T @ normalize_rows(gene_targets)
    return propagated
