"""`splits audit`: what is wrong with someone else's released fold, found without running their code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mdabench.authoring.released_folds import Frame, frame_of
from mdabench.data.auditing import traces
from mdabench.data.auditing.predictability import measure_predictability
from mdabench.data.auditing.probe import probe
from mdabench.data.auditing.verdicts import LIMIT, Audit, cosines, is_like_hmdd, merge_audits, standardize_columns
from mdabench.data.dataset import Dataset, with_twins
from mdabench.data.inputs import Input, read_input
from mdabench.data.loading import build_unaudited_dataset, resolve_dataset
from mdabench.data.readers.labelled_pairs import LabelledPairs, read_labelled_pairs
from mdabench.registry.specs import Axis
from mdabench.support.arrays import Mask, Matrix, Pairs
from mdabench.support.errors import MdabenchError
from mdabench.training.validation import outranked

_EXAMPLES = 3


@dataclass(frozen=True)
class Fault:
    check: str
    count: int
    message: str


@dataclass(frozen=True)
class SplitAudit:
    summary: str
    popularity: dict[str, float | None]
    """The AUROC of the product of training link counts, on `their_negatives` and on `uniform_negatives`."""
    findings: list[Fault]
    not_checked: list[str]


def audit_splits(
    train: str | Path,
    test: str | Path,
    *,
    dataset: str | Path | Dataset | None = None,
    graph: str | Path | None = None,
    similarity: str | Path | Sequence[str | Path] = (),
) -> SplitAudit:
    """Look for leaks in a fold that someone released.

    Parameters
    ----------
    train, test : path
        Lists of pairs by name or index, with or without 0/1 labels; or 0/1 matrices.
    dataset : str, path or Dataset, optional
        The data that they are from. It tells the twins, and links that neither file has.
    graph : path, optional
        The edges that their model passes messages along: a list, a matrix, or the adjacency of all nodes.
    similarity : path or list of paths
        Similarities or embeddings that their model reads.

    Returns
    -------
    SplitAudit
        Its `findings` each have a `check`, a `count` and a `message`. A sound fold has none.

    Examples
    --------
    >>> import mdabench, numpy as np
    >>> np.savetxt("train.txt", [[1, 1, 1], [2, 2, 1], [3, 1, 1]])
    >>> np.savetxt("test.txt", [[2, 2, 1], [1, 2, 1]])
    >>> [(each.check, each.count) for each in mdabench.audit_splits("train.txt", "test.txt").findings]
    [('test-pairs-in-training', 1)]
    """
    first = read_labelled_pairs(train)
    files = first, read_labelled_pairs(test).oriented_like(first)
    for file in files:
        if not file.is_link.any():
            raise MdabenchError(f"{file.file} has no pair with the label 1.")
    data = None if dataset is None else build_unaudited_dataset(resolve_dataset(dataset))
    fold = _Fold(frame_of(files, data), *files)
    findings = [*fold.overlaps(), *fold.false_negatives(), *fold.mixed_bases(), *fold.easy_negatives()]
    findings += fold.in_graph(read_labelled_pairs(graph).oriented_like(first)) if graph else []
    for path in [similarity] if isinstance(similarity, str | Path) else similarity:
        findings += fold.in_similarity(path)
    unchecked = {
        "twins (--dataset)": dataset,
        "their graph (--graph)": graph,
        "similarities (--similarity)": similarity,
    }
    popularity = {
        "their_negatives": fold.popularity(fold.test_negatives),
        "uniform_negatives": fold.popularity(fold.unknown),
    }
    findings = [finding for finding in findings if finding.count]
    return SplitAudit(fold.summary, popularity, findings, [what for what, given in unchecked.items() if not given])


class _Fold:
    def __init__(self, frame: Frame, train: LabelledPairs, test: LabelledPairs) -> None:
        self.frame, self.data, self.train, self.test = frame, frame.data, train, test
        self.training, self.training_negatives = frame.mask(train, links=True), frame.mask(train, links=False)
        self.tested, self.test_negatives = frame.mask(test, links=True), frame.mask(test, links=False)
        self.known = self.data.labels | self.training | self.tested
        self.unknown = ~self.known

    @property
    def summary(self) -> str:
        sizes = [
            f"{f.file} has {f.is_link.sum():,} links and {(~f.is_link).sum():,} negatives"
            for f in (self.train, self.test)
        ]
        read = (
            ""
            if self.frame.base is None
            else f" Indices were read as counting from {self.frame.base}, as the links' do."
        )
        return f"{'; '.join(sizes)}.{read}"

    def _fault(self, check: str, cells: Mask, what: str, detail: str = "") -> Fault:
        examples = ", ".join(self.frame.describe(*cell) for cell in np.argwhere(cells)[:_EXAMPLES].tolist())
        return Fault(check, int(cells.sum()), f"{cells.sum():,} {what}, such as {examples}.{detail}")

    def _with_twins(self, cells: Mask) -> Mask:
        return with_twins(Pairs.where(cells), self.data.rows.twins, self.data.columns.twins)

    def overlaps(self) -> Iterator[Fault]:
        both = (self.training | self.training_negatives) & (self.tested | self.test_negatives)
        opposite = (self.training & self.test_negatives) | (self.training_negatives & self.tested)
        detail = f" {opposite.sum():,} of them have opposite labels in the two files." if opposite.any() else ""
        # A fair sampler draws from all zeros, and so meets some test pairs by chance.
        by_chance = self.training_negatives.sum() * (self.tested | self.test_negatives).sum() / (~self.training).sum()
        if (both & self.training).any() or both.sum() > by_chance + 4 * np.sqrt(by_chance) + 1:
            yield self._fault("test-pairs-in-training", both, "test pairs are also in the training file", detail)
        twins = self.tested & self._with_twins(self.training) & ~self.training
        yield self._fault("twins-in-training", twins, "test links are in training under another name")

    def false_negatives(self) -> Iterator[Fault]:
        yield self._fault(
            "test-negatives-are-links", self.test_negatives & self.known, "test negatives are known links"
        )
        if (self.training_negatives & self.known & ~self.tested).any():
            false = self.training_negatives & self.known
            yield self._fault("training-negatives-are-links", false, "training negatives are known links")

    def mixed_bases(self) -> Iterator[Fault]:
        lists = [file for file in (self.train, self.test) if self.frame.base == 1 and not file.shape]
        zeros = sum("0" in pair for file in lists for pair in zip(file.rows, file.columns, strict=True))
        message = (
            f"The links count from 1, but {zeros:,} negatives have an index of 0, so those seem to count from 0. "
            "Read like the links, each negative is another pair than the one that was meant."
        )
        yield Fault("mixed-index-bases", zeros, message)

    def _outranked_shares(self, negatives: Mask) -> Matrix:
        """For each negative, the share of the test links that popularity ranks above it."""
        scores = np.outer(self.training.sum(axis=1) + 1, self.training.sum(axis=0) + 1)
        above, tied = outranked(scores[negatives], scores[self.tested])
        shares: Matrix = (above + tied / 2) / self.tested.sum()
        return shares

    def popularity(self, negatives: Mask) -> float | None:
        return round(float(self._outranked_shares(negatives).mean()), 6) if negatives.any() else None

    def easy_negatives(self) -> Iterator[Fault]:
        if self.test_negatives.any() and self.unknown.any():
            theirs, uniform = (self._outranked_shares(each) for each in (self.test_negatives, self.unknown))
            if theirs.mean() - uniform.mean() > 3.5 * uniform.std() / np.sqrt(len(theirs)):
                message = (
                    f"Popularity alone has an AUROC of {theirs.mean():.4f} on their test set, and {uniform.mean():.4f} "
                    "against uniform negatives. Their negatives are easier than chance would give."
                )
                yield Fault("popularity", len(theirs), message)

    def in_graph(self, graph: LabelledPairs) -> Iterator[Fault]:
        m, n = self.data.shape
        if graph.shape == (m + n, m + n):
            joint = Pairs(*np.array([graph.rows, graph.columns], dtype=int)).mask((m + n, m + n))
            # The adjacency of all nodes has either the rows or the columns first.
            edges = max(joint[:m, m:], joint[n:, :n], key=lambda block: (block & self.known).sum())
        else:
            edges = self.frame.mask(graph, links=True)
        yield self._fault("test-links-in-graph", self.tested & edges, f"test links are edges of {graph.file}")
        twins = self.tested & self._with_twins(edges) & ~edges
        yield self._fault("twins-in-graph", twins, f"test links are edges of {graph.file} under another name")

    def in_similarity(self, path: str | Path) -> Iterator[Fault]:
        name, fitting, problems = Path(path).name, [], []
        sides: tuple[Axis, Axis] = "rows", "columns"
        for side in sides:
            try:
                fitting.append((side, read_input(path, name, self.data, side)))
            except MdabenchError as error:
                problems.append(str(error))
        if not fitting:
            raise MdabenchError("\n".join(dict.fromkeys(problems)))
        found = [trace for side, given in fitting for trace in self._audit(given, side).traces]
        yield Fault(
            "similarity-from-test-links", int(bool(found)), f"{name} was made with the test links: {'; '.join(found)}."
        )

    def _audit(self, given: Input, side: Axis) -> Audit:
        values = given.values if given.as_given is None else given.as_given
        if given.kind == "similarity":
            return self._audit_similarity(values, side)
        tables = values, standardize_columns(values)
        return merge_audits(*(self._audit_similarity(cosines(table), side, table) for table in tables))

    def _audit_similarity(self, values: Matrix, side: Axis, features: Matrix | None = None) -> Audit:
        """One that was made from the training links alone is fair, so each test looks at what the test links add."""
        training, known = (each if side == "rows" else each.T for each in (self.training, self.training | self.tested))
        by_all, by_training = traces.explained(values, known) or 0, traces.explained(values, training) or 0
        # Both regressions use the nodes that have training links, so that their R² are comparable.
        own_by_all, own_by_training = (
            measure_predictability(values, labels, getattr(self.data, side).twins, features) or 0
            for labels in (known & training.any(axis=1, keepdims=True), training)
        )
        gip_share = traces.gip_share(values, known)
        audit = Audit(
            gip_share if gip_share > traces.gip_share(values, training) else 0,
            traces.functional_share(values, known, among=~traces.identical_rows(training)),
            by_all if _is_improved_by_test_links(by_all, by_training) else None,
            own_links_r_squared=own_by_all if _is_improved_by_test_links(own_by_all, own_by_training) else None,
        )
        if by_training >= LIMIT or not is_like_hmdd(self.data):
            return audit
        # Twins in training would make any honest input look too good.
        alone = self.tested & ~self._with_twins(self.training)
        return replace(audit, probe=probe(values, self.training | alone, side, [Pairs.where(alone)]), probe_counts=True)


def _is_improved_by_test_links(r_squared_with_test_links: float, r_squared_without: float) -> bool:
    """Return whether the test links remove more than a fifth of the variance that the training links leave."""
    return 1 - r_squared_with_test_links < (1 - r_squared_without) / 1.25
