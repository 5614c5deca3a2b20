"""Cross-validation over links, papers, diseases, miRNAs or their families."""

from typing import ClassVar, Literal

import numpy as np

from mdabench import Dataset, Fold, Indices, MdabenchError, Pairs, Unit, is_pmid, shuffle


class KFold:
    unit: ClassVar[Unit] = "pairs"

    def __init__(self, folds: int | Literal["all"], repeats: int) -> None:
        self.fold_count, self.repeats = folds, repeats

    def folds(self, dataset: Dataset, seed: int) -> list[Fold]:
        links, also_hidden = self._select_links(dataset)
        folds = []
        for repeat in range(self.repeats):
            tested_by_fold = split_into_folds(dataset, links, self.fold_count, (seed, repeat), self.unit)
            for fold_number, tested in enumerate(tested_by_fold, 1):
                part = f"repeat {repeat + 1}, fold {fold_number}" if self.repeats > 1 else f"fold {fold_number}"
                reported_part = None if self.fold_count == "all" else part
                folds.append(Fold(tested, also_hidden=also_hidden, repeat=repeat, part=reported_part))
        return folds

    def _select_links(self, dataset: Dataset) -> tuple[Pairs, Pairs | None]:
        """Return the links to split into folds, and the links to hide from every fit."""
        return dataset.links, None


class ByPaper(KFold):
    unit = "papers"

    def _select_links(self, dataset: Dataset) -> tuple[Pairs, Pairs | None]:
        """Hide links without a PMID from every fit, since they may share a paper with any tested link."""
        assert dataset.dates is not None  # the harness validates this for unit="papers"
        has_pmid = is_pmid(dataset.dates[dataset.links])
        return dataset.links.select(has_pmid), None if has_pmid.all() else dataset.links.select(~has_pmid)


class NewFamilies(KFold):
    unit = "families"


class NewRows(KFold):
    unit = "rows"


class NewColumns(KFold):
    unit = "columns"

    def __init__(self, folds: int | Literal["all"], repeats: int, disease: tuple[str, ...]) -> None:
        super().__init__(folds, repeats)
        self.diseases = disease

    def folds(self, dataset: Dataset, seed: int) -> list[Fold]:
        if not self.diseases:
            return super().folds(dataset, seed)
        links_by_name = group_links_by_disease(dataset, [dataset.columns.find(name) for name in self.diseases])
        return [
            Fold(links, repeat=repeat, part=name)
            for repeat in range(self.repeats)
            for name, links in links_by_name.items()
        ]


def split_into_folds(
    dataset: Dataset, links: Pairs, folds: int | Literal["all"], seed: object, unit: Unit = "pairs", subject: str = ""
) -> list[Pairs]:
    """Split `links` into folds whose counts of `unit` differ by at most 1. `subject` names the links in errors."""
    ranks = shuffle(dataset, links, seed, unit)
    unit_count = int(ranks.max()) + 1
    fold_count = unit_count if folds == "all" else folds
    if not 2 <= fold_count <= unit_count:
        unit_names = {
            "pairs": "links",
            "rows": f"linked {dataset.rows.kind}s",
            "columns": f"linked {dataset.columns.kind}s",
        }
        unit_name = unit_names.get(unit, unit)
        hint = f"Use --folds {unit_count} or fewer." if unit_count > 1 else "Cross-validation needs at least 2."
        raise MdabenchError(
            f"{subject or dataset.name} has {unit_count:,} {unit_name}, too few for folds={folds!r}. {hint}"
        )
    return [links.select(ranks % fold_count == fold_index) for fold_index in range(fold_count)]


def group_links_by_disease(dataset: Dataset, diseases: list[Indices]) -> dict[str, Pairs]:
    """Map each disease's name to its links. With the `twins` leak, a disease may have several columns."""
    degree, links_by_name = dataset.labels.sum(axis=0), {}
    for columns in diseases:
        name = min(dataset.columns.names[column] for column in columns)
        if not degree[columns].any():
            raise MdabenchError(f"disease={name!r} has no link in {dataset.name}; expected at least one to test.")
        links_by_name[name] = dataset.links.select(np.isin(dataset.links.columns, columns))
    return dict(sorted(links_by_name.items()))
