"""The temporal split: train on the links up to a cutoff, and test on the later ones."""

from dataclasses import dataclass, replace

import numpy as np

from mdabench import UNDATED, Dataset, Fold, MdabenchError


@dataclass
class Temporal:
    cutoff: int | None
    repeats: int

    def folds(self, dataset: Dataset, seed: int) -> list[Fold]:
        assert dataset.dates is not None  # the harness validates this for chronological protocols
        dates = dataset.dates[dataset.links]
        last_date = int(dates[dates != UNDATED].max(initial=0))
        date_range = f"The links of {dataset.name} date from {dates.min()} to {last_date}."
        cutoff = dataset.cutoff if self.cutoff is None else self.cutoff
        if cutoff is None:
            raise MdabenchError(
                f"cutoff=None and {dataset.name} has no default. {date_range} Use --set protocol.cutoff=DATE."
            )
        max_cutoff = max(last_date, dataset.cutoff or 0)
        if cutoff > max_cutoff and (dates == UNDATED).any():
            raise MdabenchError(
                f"cutoff={cutoff} must be at most {max_cutoff}. {date_range} Others are later but have no date."
            )

        earlier = dataset.links.select(dates <= cutoff)
        later = dataset.links.select(dates > cutoff)
        rows, columns = np.unique(earlier.rows), np.unique(earlier.columns)
        # Exclude nodes whose later links were not collected, since their zeros are uninformative.
        judged = rows[dataset.rows.is_covered[rows]], columns[dataset.columns.is_covered[columns]]
        tested = later.select(np.isin(later.rows, judged[0]) & np.isin(later.columns, judged[1]))
        if not tested.size:
            missing = "later link between nodes with training links" if earlier.size else "link to train on"
            raise MdabenchError(f"cutoff={cutoff} leaves no {missing}. {date_range}")
        has_gaps = len(judged[0]) < len(rows) or len(judged[1]) < len(columns)
        fold = Fold(tested, also_hidden=later, grid=(rows, columns), judged=judged if has_gaps else None)
        return [replace(fold, repeat=repeat) for repeat in range(self.repeats)]
