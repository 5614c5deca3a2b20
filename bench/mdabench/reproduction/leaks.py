"""The ladder of a paper's own leaks."""

from typing import Literal

from mdabench.presentation.markdown import format_pipe_table
from mdabench.reproduction.parts import Evaluation, Part, Procedure, Section, Setup, Store, Work
from mdabench.results.config import CONTROL
from mdabench.studies.ladders import Pair, Rung, ladder_plot, ladder_table, rungs


class Ladder(Part):
    kind: Literal["ladder"]
    published: float

    def _steps(self, setup: Setup) -> list[tuple[Rung, Procedure]]:
        """The published settings stay until the leaks are gone, so that each rung changes one thing."""
        published = setup.procedures["published"]
        steps = [(rung, published.with_leaks(rung.leaks)) for rung in rungs(published.leaks, self.negatives)]
        if published.settings:
            steps.append((Rung("with the default settings", [], None), setup.procedures["leak-free"]))
        return steps

    def _rungs(self, setup: Setup) -> list[Rung]:
        return [rung for rung, _ in self._steps(setup)]

    def work(self, setup: Setup) -> list[Work]:
        return [
            Evaluation(setup.run(model, procedure, test_negatives=rung.test_negatives))
            for rung, procedure in self._steps(setup)
            for model in (setup.model, CONTROL)
        ]

    def pairs(self, setup: Setup, store: Store) -> list[Pair]:
        records = [*map(store.record, self.work(setup))]
        return list(zip(records[::2], records[1::2], strict=True))

    def table(self, setup: Setup, store: Store) -> str:
        header, rows = ladder_table(setup.model, self._rungs(setup), self.pairs(setup, store))
        return format_pipe_table(header, [["published", f"{self.published:.4f}", *[""] * (len(header) - 2)], *rows])

    def section(self, setup: Setup, store: Store) -> Section:
        pairs = self.pairs(setup, store)
        drawn = [ladder_plot(setup.model, self._rungs(setup), pairs, self.published)] if any(map(any, pairs)) else []
        return Section([self.table(setup, store)], drawn)
