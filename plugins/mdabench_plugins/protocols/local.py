"""Local cross-validation: folds of one disease's links, with all other diseases kept in training."""

import numpy as np

from mdabench import Dataset, Fold, Indices, MdabenchError
from mdabench_plugins.protocols.cross_validation import group_links_by_disease, split_into_folds

# The diseases of Xuan et al. (Bioinformatics 31:1805, 2015), also used in the NIMCGCN paper.
BENCHMARK_DISEASES = (
    "Breast Neoplasms",
    "Carcinoma, Hepatocellular",
    "Carcinoma, Renal Cell",
    "Carcinoma, Squamous Cell",
    "Colorectal Neoplasms",
    "Glioblastoma",
    "Heart Failure",
    "Leukemia, Myeloid, Acute",
    "Lung Neoplasms",
    "Melanoma",
    "Ovarian Neoplasms",
    "Pancreatic Neoplasms",
    "Prostatic Neoplasms",
    "Stomach Neoplasms",
    "Urinary Bladder Neoplasms",
)


class LocalKFold:
    def __init__(self, folds: int, repeats: int, disease: tuple[str, ...]) -> None:
        self.fold_count, self.repeats, self.diseases = folds, repeats, disease

    def folds(self, dataset: Dataset, seed: int) -> list[Fold]:
        diseases = [dataset.columns.find(name) for name in self.diseases] or _select_default_diseases(dataset)
        return [
            Fold(tested, repeat=repeat, part=name)
            for name, links in group_links_by_disease(dataset, diseases).items()
            for repeat in range(self.repeats)
            for tested in split_into_folds(dataset, links, self.fold_count, (seed, repeat), subject=name)
        ]


def _select_default_diseases(dataset: Dataset) -> list[Indices]:
    """Return `BENCHMARK_DISEASES` if the dataset has all 15, and otherwise its 15 diseases of highest degree."""
    try:
        return [dataset.columns.find(name) for name in BENCHMARK_DISEASES]
    except MdabenchError:
        degree, names = dataset.labels.sum(axis=0), dataset.columns.names
        by_degree = sorted(np.flatnonzero(degree).tolist(), key=lambda column: (-degree[column], names[column]))
        return [np.array([column]) for column in by_degree[: len(BENCHMARK_DISEASES)]]
