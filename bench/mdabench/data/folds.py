"""Folds, and the keyed shuffle from which protocols deal them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol

import numpy as np

from mdabench.data.dataset import by_shared_readings
from mdabench.registry.specs import Unit
from mdabench.support.arrays import Indices, Pairs
from mdabench.support.hashing import derive_seed, digest, mix, name_keys


class Named(Protocol):
    """A dataset or a view."""

    @property
    def rows(self) -> Any: ...
    @property
    def columns(self) -> Any: ...
    @property
    def dates(self) -> Any: ...


@dataclass(frozen=True, eq=False)
class Fold:
    """One fit of a protocol. Its indices are those of the dataset that the protocol was given.

    Parameters
    ----------
    tested : Pairs
        The links that are hidden and ranked.
    also_hidden, grid, judged, repeat, part : optional
        Each described below.
    """

    tested: Pairs
    _: KW_ONLY
    also_hidden: Pairs | None = None
    """Links that leave training without being tested."""
    grid: tuple[Indices, Indices] | None = None
    """The rows and the columns that the model sees, in rising order, if not all."""
    judged: tuple[Indices, Indices] | None = None
    """The rows and the columns whose unknown pairs are candidates, if not all. The model is not told."""
    repeat: int = 0
    part: str | None = None
    """A name under which results are also reported, such as "fold 1" or a column's name."""

    @property
    def fingerprint(self) -> str:
        parts = [self.tested, self.also_hidden, self.grid, *([self.judged] if self.judged else [])]
        return digest([self.repeat, *(part and [np.asarray(index).tolist() for index in part] for part in parts)])


@dataclass(frozen=True)
class LazyFolds:
    """Many folds, each made when it is needed.

    Parameters
    ----------
    count : int
        How many there are.
    make : callable
        Makes the fold with a number from 0 to `count - 1`.
    """

    count: int
    make: Callable[[int], Fold]

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Fold]:
        return map(self.make, range(self.count))


Folds = Sequence[Fold] | LazyFolds


def shuffle(data: Named, pairs: Pairs, seed: object, by: Unit = "pairs") -> Indices:
    """Each pair's place in a random order that depends only on the seed and the nodes' names.

    Parameters
    ----------
    data : Dataset or View
        Where the names come from.
    pairs : Pairs
        The p cells to order.
    seed : anything that JSON can hold
        Such as `(seed, repeat)`.
    by : "pairs", "rows", "columns", "papers" or "families"
        With `"columns"`, all pairs of one column share a place. So do the links of one date with `"papers"`, and the
        pairs of all rows of one family with `"families"`.

    Returns
    -------
    integer array of shape (p,)
        Places from 0.

    Examples
    --------
    >>> import mdabench
    >>> data = mdabench.load_dataset("demo")
    >>> a_fifth = data.links.select(mdabench.shuffle(data, data.links, seed=0) % 5 == 0)
    """
    keys = np.full(pairs.size, derive_seed(seed), dtype=np.uint64)
    if by in ("pairs", "rows"):
        keys = mix(keys, name_keys(_get_source_names(data.rows))[pairs.rows])
    if by in ("pairs", "columns"):
        keys = mix(keys, name_keys(_get_source_names(data.columns))[pairs.columns])
    if by == "papers":
        keys = mix(keys, data.dates[pairs].astype(np.uint64))
    if by == "families":
        keys = mix(keys, name_keys(_families(data.rows))[pairs.rows])
    return np.unique(keys, return_inverse=True)[1]


def _get_source_names(side: Any) -> tuple[str, ...]:
    """The names in the dataset, so that a view with opaque names gets the same draws."""
    return tuple(getattr(side, "_source_names", side.names))


def _families(side: Any) -> tuple[str, ...]:
    """One name for each node's family. A node without one is its own, and a node with several joins them."""
    listed = side.annotations.get("family", [()] * len(side))
    names = _get_source_names(side)
    own = [sorted(families) or [f"alone: {name}"] for name, families in zip(names, listed, strict=True)]
    groups = by_shared_readings(own)
    first: dict[Hashable, str] = {}
    for group, families in zip(groups, own, strict=True):
        first[group] = min(families[0], first.get(group, families[0]))
    return tuple(first[group] for group in groups)


def draw(data: Named, pairs: Pairs, count: int, seed: object) -> Pairs:
    """`count` of the pairs (all, if there are no more), chosen uniformly by the seed and the names."""
    if count >= pairs.size:
        return pairs
    row_keys = mix(name_keys(_get_source_names(data.rows)), derive_seed(seed))
    keys = mix(row_keys[pairs.rows], name_keys(_get_source_names(data.columns))[pairs.columns])
    return pairs.select(np.sort(np.argpartition(keys, count)[:count]))
