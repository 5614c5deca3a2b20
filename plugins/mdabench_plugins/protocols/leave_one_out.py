"""Leave-one-out cross-validation, with one refit per link."""

from dataclasses import dataclass

import numpy as np

from mdabench import Dataset, Fold, LazyFolds, MdabenchError, shuffle


@dataclass
class LeaveOneOut:
    sample: int | None
    disease: tuple[str, ...]

    def folds(self, dataset: Dataset, seed: int) -> LazyFolds:
        links = dataset.links
        if self.disease:
            columns = np.concatenate([dataset.columns.find(name) for name in self.disease])
            links = links.select(np.isin(links.columns, columns))
            if not links.size:
                raise MdabenchError(
                    f"disease={'; '.join(self.disease)!r} has no link in {dataset.name}; expected at least one to test."
                )
        # The order is shuffled, so a sample is a prefix of the full run and shares its cached fits.
        order = np.argsort(shuffle(dataset, links, seed))[: self.sample]
        return LazyFolds(len(order), lambda k: Fold(links.select(order[k : k + 1])))
