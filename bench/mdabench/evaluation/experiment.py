"""An experiment owns the labels. It turns each fold into a training view, and scores into ranks.

Every leak is switched on here and nowhere else.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from mdabench.data.dataset import Dataset
from mdabench.data.dates import is_pmid
from mdabench.data.folds import Fold, Folds, draw
from mdabench.data.grid import GRID_VERSION, make_grid
from mdabench.data.mirroring import refuse_mirroring
from mdabench.evaluation.declared import Declared
from mdabench.evaluation.leaks import Leak
from mdabench.evaluation.ranking import Ranks, rank
from mdabench.registry.discovery import installed
from mdabench.registry.file_plugins import isolate_stdout_and_cwd
from mdabench.registry.specs import Axis, Configured, ProtocolSpec, Rules, SamplerSpec
from mdabench.support.arrays import AnyArray, Indices, Mask, Matrix, Pairs
from mdabench.support.errors import MdabenchError, PluginError, blaming
from mdabench.support.hashing import derive_seed, digest
from mdabench.training.context import sample
from mdabench.training.returned import checked_cells
from mdabench.training.side_information import SideInformation
from mdabench.training.validation import InnerSplit, Validation, validation_negatives
from mdabench.training.view import View


@dataclass(frozen=True, eq=False)
class FitInput:
    """All that may reach a plugin."""

    view: View
    seed: int
    split: Callable[[View, int], Validation]


@dataclass(frozen=True, eq=False)
class PreparedFold(FitInput):
    """One fold, ready to fit, with what its scores are judged by."""

    fold: Fold
    tested: Pairs
    unknown: Mask
    candidates: Mask
    warm: Mask
    matched_side: Axis
    degree: Indices
    """The training links of each warm node of that side, and 0 for the others."""

    def rank(self, scores: AnyArray) -> Ranks:
        ranks = rank(scores, self.tested, self.unknown, self.candidates, self.warm, self.degree, self.matched_side)
        return replace(ranks, pairs=self.fold.tested)


@dataclass(frozen=True, eq=False)
class LeakedSplit:
    """The `test-epoch` leak: the test fold in place of the inner split."""

    positives: Pairs
    candidates: Mask

    def __call__(self, view: View, seed: int) -> Validation:
        return Validation(view, self.positives, validation_negatives(view, self.candidates, self.positives, seed))


class Experiment:
    grid_version = GRID_VERSION

    def __init__(
        self,
        dataset: Dataset,
        protocol: Configured,
        *,
        seed: int = 0,
        test_negatives: int | None = None,
        leaks: tuple[Leak, ...] = (),
        train_fraction: float = 1.0,
        smallest_fraction: float | None = None,
    ) -> None:
        assert isinstance(protocol.spec, ProtocolSpec)
        self.dataset = make_grid(dataset, merge=Leak.TWINS not in leaks)
        self.protocol, self.seed, self.test_negatives, self.leaks = protocol, seed, test_negatives, leaks
        self.train_fraction, self.smallest_fraction = train_fraction, smallest_fraction
        self.rules: Rules = protocol.spec.rules
        self.source = dataset
        self.inputs: dict[Axis, dict[str, Matrix]] = {"rows": {}, "columns": {}}
        self._square_inputs: set[tuple[Axis, str]] = set()
        self._check_settings()

    def __getstate__(self) -> dict[str, object]:
        """Workers and copies need only the grid."""
        return vars(self) | {"source": None}

    def with_inputs(self, declared: Sequence[Declared]) -> "Experiment":
        """The same folds and candidates, with these inputs in the views, but for those that the audit left out."""
        used, extended = [each for each in declared if each.is_used], copy(self)
        extended.inputs = {"rows": {}, "columns": {}}
        extended._square_inputs = {(each.side, each.name) for each in used if each.input.kind == "similarity"}
        for each in used:
            nodes = getattr(self.source, each.side).positions(getattr(self.dataset, each.side).names)
            extended.inputs[each.side][each.name] = each.input.of_nodes(nodes)
        return extended

    def _check_settings(self) -> None:
        data = self.dataset
        refuse_mirroring(data)
        if not data.unknown.any():
            raise MdabenchError(f"Every pair of {data.name} is a link, so there is nothing to rank links against.")
        if self.rules.chronological and data.dates is None:
            raise MdabenchError(
                f"{self.protocol.spec.title} needs to know when each link was reported, and {data.name} has "
                "no dates. Use hmdd32, or your own pair list with a year or PMID column."
            )
        if self.rules.unit == "papers" and not _is_dated_by_paper(data):
            raise MdabenchError(
                f"{self.protocol.spec.title} needs the PMID that first reported each link, and {data.name} lacks "
                "that for many or all. Use hmdd32, or your own pair list with a PMID column."
            )
        if self.rules.unit == "families" and not any(data.rows.annotations.get("family", ())):
            raise MdabenchError(
                f"{self.protocol.spec.title} needs families, and no {data.rows.kind} of {data.name} has one. "
                "Use new-mirna, which hides single rows."
            )
        if self.test_negatives and Leak.SELECTED_NEGATIVES not in self.possible_leaks:
            raise MdabenchError(
                f"--test-negatives does not apply to {self.protocol.spec.name}, which has no single pool of "
                "test pairs in a fit. Leave it out, or use 5fcv or temporal."
            )
        if Leak.SELECTED_NEGATIVES in self.leaks and not self.test_negatives:
            raise MdabenchError("The leak selected-negatives draws test negatives: add --test-negatives 1, 5 or 10.")
        if Leak.STORED_FUNCTIONAL in self.leaks and Leak.STORED_FUNCTIONAL not in self.possible_leaks:
            raise MdabenchError(
                f"{data.name} has no stored label-derived similarity, so leave out --leak stored-functional."
            )

    @property
    def possible_leaks(self) -> tuple[Leak, ...]:
        """Some leaks need something: one pool of test negatives, or a stored label-derived similarity."""
        stored = [side.primary for side in (self.dataset.rows, self.dataset.columns) if side.primary]
        impossible = {
            Leak.SELECTED_NEGATIVES: self.rules.within or self.rules.leave_one_out,
            Leak.DERIVED_INPUT: True,  # only on request, as a model may not run without its input
            Leak.STORED_FUNCTIONAL: all(similarity.independent for similarity in stored),
        }
        return tuple(leak for leak in sorted(Leak) if not impossible.get(leak))

    @property
    def fingerprint(self) -> str:
        """All that, with a fold, determines a fit's ranks. Protocols that differ only in their metrics share it."""
        judging = self.test_negatives, sorted(self.leaks), self.smallest_fraction, self.rules.within == "rows"
        return digest(self.training_fingerprint, judging)

    @property
    def training_fingerprint(self) -> str:
        """The same for its scores."""
        sides = self.dataset.rows, self.dataset.columns
        computed = (each.values for side in sides for each in side.similarities.values() if each.inputs)
        # The candidates reach a fit only as the test fold that it validates on.
        negatives = self.test_negatives if Leak.TEST_EPOCH in self.leaks else None
        options = self.seed, negatives, sorted(self.leaks), self._inner_split, self.rules.new, self.train_fraction
        inputs = (
            part for side, each in self.inputs.items() for name in sorted(each) for part in (side, name, each[name])
        )
        return digest(self.dataset.fingerprint, *computed, options, *inputs)

    @property
    def _inner_split(self) -> InnerSplit:
        rules = self.rules
        # Both leave-one-outs share their fits, and new nodes have no link counts to set their scores apart.
        within = None if rules.leave_one_out or rules.new else rules.within
        return InnerSplit(rules.unit or rules.new or "pairs", rules.chronological, within)

    def folds(self) -> Folds:
        with self.protocol.spec.activate_file(), isolate_stdout_and_cwd(), blaming(self.protocol.spec.title):
            folds: Folds = self.protocol.build().folds(self.dataset, derive_seed(self.seed, "split"))
            if not len(folds):
                raise PluginError(f"{self.protocol.spec.title} made no folds.")
        return folds

    def notes(self) -> list[str]:
        view = self._view(self.dataset, self.dataset.labels)
        sides = (self.dataset.rows, view.rows), (self.dataset.columns, view.columns)
        return [
            f"The dataset has no usable {entities.kind} similarity, so GIP stands in."
            for entities, side in sides
            if not side.has_primary
        ]

    def prepare(self, fold: Fold) -> PreparedFold:
        data, unknown, tested = self.dataset, self.dataset.unknown, fold.tested
        self.check(fold)
        training = data.labels.copy()
        training[tested] = False
        if fold.also_hidden is not None:
            training[fold.also_hidden] = False
        if fold.judged is not None:
            judged = np.zeros_like(unknown)
            judged[np.ix_(*fold.judged)] = True
            unknown = unknown & judged
        if fold.grid is not None:
            grid = np.ix_(*fold.grid)
            data, unknown, training = data.subset(*fold.grid), unknown[grid], training[grid]
            tested = Pairs(*(np.searchsorted(nodes, index) for nodes, index in zip(fold.grid, tested, strict=True)))
        fewest = self._thinned(data, training, self.smallest_fraction or self.train_fraction, fold)
        training = self._thinned(data, training, self.train_fraction, fold)
        view = self._view(data, training, fold.grid)
        candidates = self._candidates(data, unknown, tested.size, fold) if self.test_negatives else unknown
        split = LeakedSplit(tested, candidates) if Leak.TEST_EPOCH in self.leaks else self._inner_split

        warm_rows = fewest.any(axis=1) | (self.rules.new == "rows")
        warm_columns = fewest.any(axis=0) | (self.rules.new == "columns")
        warm = np.zeros_like(training)
        warm[warm_rows] = warm_columns
        side: Axis = "columns" if self.rules.within == "rows" else "rows"
        degree = (view.rows.degree * warm_rows if side == "rows" else view.columns.degree * warm_columns).astype(int)
        # Seeded by what the model sees, so that not even the seed depends on a hidden label.
        seed = derive_seed(self.seed, fold.repeat, training)
        return PreparedFold(view, seed, split, fold, tested, unknown, candidates, warm, side, degree)

    def _thinned(self, data: Dataset, training: Mask, fraction: float, fold: Fold) -> Mask:
        """That share of the training links. A smaller share is part of every larger one."""
        if fraction == 1:
            return training
        links = Pairs.where(training)
        count = max(1, round(fraction * links.size))
        return draw(data, links, count, (self.seed, "train fraction", fold.repeat)).mask(data.shape)

    def untested(self, hidden: Mask) -> FitInput:
        """A fit on all links outside `hidden` that nothing judges, for predictions."""
        training = self.dataset.labels & ~hidden
        return FitInput(self._view(self.dataset, training), derive_seed(self.seed, 0, training), self._inner_split)

    def check(self, fold: Fold) -> None:
        """Refuse a fold that is malformed."""
        data, title = self.dataset, self.protocol.spec.title
        tested = checked_cells(fold.tested, data.shape, title)
        if not tested.size or not data.labels[tested].all():
            raise PluginError(f"{title} made a fold that tests no pair, or a pair that is no link.")
        for name, sides in {"grid": fold.grid, "judged part": fold.judged}.items():
            if sides and not all(
                np.isin(index, nodes).all() and (np.diff(nodes) > 0).all()
                for nodes, index in zip(sides, tested, strict=True)
            ):
                raise PluginError(f"{title} made a fold whose {name} is not in rising order or lacks a tested pair.")
        if fold.also_hidden is not None:
            checked_cells(fold.also_hidden, data.shape, title)

    def _view(self, data: Dataset, training: Mask, grid: tuple[Indices, Indices] | None = None) -> View:
        stored = Leak.STORED_FUNCTIONAL in self.leaks
        sides = []
        for number, (axis, inputs) in enumerate(self.inputs.items()):
            whole = SideInformation.of(getattr(self.dataset, axis), stored_functional=stored)
            square = frozenset(name for side, name in self._square_inputs if side == axis)
            whole = replace(whole, inputs=inputs, square_inputs=square)
            sides.append(whole.subset(grid[number]) if grid else whole)
        return View(
            training,
            sides[0],
            sides[1],
            self.rules.new,
            _dates=None if data.dates is None else data.dates * training,
            _leaked_graph=data.labels if Leak.FULL_GRAPH in self.leaks else None,
            _leaked_gip=data.labels if Leak.FULL_GIP in self.leaks else None,
        )

    def _candidates(self, data: Dataset, unknown: Mask, positives: int, fold: Fold) -> Mask:
        assert self.test_negatives
        count, available = self.test_negatives * positives, int(unknown.sum())
        if count > available:
            raise MdabenchError(
                f"--test-negatives {self.test_negatives} needs {count:,} unknown pairs, "
                f"and {data.name} has {available:,}. Ask for fewer."
            )
        tested_names = sorted(
            (self.dataset.rows.names[i], self.dataset.columns.names[j]) for i, j in zip(*fold.tested, strict=True)
        )
        seed = derive_seed(self.seed, "test negatives", fold.repeat, tested_names)
        pool = Pairs.where(unknown)
        if Leak.SELECTED_NEGATIVES in self.leaks:
            distance = installed().find(SamplerSpec, "distance").configure()
            pool = sample(distance, self._view(data, data.labels, fold.grid), count, seed)
        return draw(data, pool, count, seed).mask(data.shape)


def _is_dated_by_paper(data: Dataset) -> bool:
    """A few links may lack their paper, as those of a later release sometimes do."""
    return data.dates is not None and bool(is_pmid(data.dates[data.links]).mean() >= 0.75)
