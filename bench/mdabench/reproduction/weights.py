"""The weights that a model learned, from the diagnostics of its fits."""

from typing import Literal

import numpy as np

from mdabench.presentation.markdown import format_pipe_table
from mdabench.reproduction.parts import NOT_RUN, Evaluation, Part, Section, Setup, Store, Verdict, Work, holds


class Weights(Part):
    kind: Literal["weights"]
    published: dict[str, dict[str, float]]
    """For each side, the weight of each similarity."""
    claim: str

    def work(self, setup: Setup) -> list[Work]:
        return [*map(Evaluation, self.own_runs(setup))]

    def section(self, setup: Setup, store: Store) -> Section:
        keys = [(side, view) for side, weights in self.published.items() for view in weights]
        columns = {"Published": [f"{self.published[side][view]:.2f}" for side, view in keys] + ["2,000"]}
        verdicts = {}
        for name, work in zip(self.procedures, self.work(setup), strict=True):
            title = setup.procedures[name].title
            if (record := store.record(work)) is None:
                columns[title], verdicts[name] = [NOT_RUN] * (len(keys) + 1), NOT_RUN
                continue
            means = {
                side: {view: np.mean([fit[f"{side}_{view}_weight"] for fit in record.diagnostics]) for view in weights}
                for side, weights in self.published.items()
            }
            columns[title] = [
                f"{means[side][view]:.3f} (share {abs(means[side][view]) / sum(map(abs, means[side].values())):.2f})"
                for side, view in keys
            ] + [", ".join(f"{fit['epochs']:,}" for fit in record.diagnostics)]
            ours, theirs = ([max(w, key=w.__getitem__) for w in each.values()] for each in (means, self.published))
            verdicts[name] = holds(ours == theirs, "the largest are " + " and ".join(f"`{view}`" for view in ours))
        names = [f"{'miRNA' if side == 'row' else 'disease'} `{view}`" for side, view in keys] + ["epochs"]
        table = format_pipe_table(["Mean over folds", *columns], zip(names, *columns.values(), strict=True))
        return Section([table], verdicts=[Verdict(self.claim, verdicts)])
