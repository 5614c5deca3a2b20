"""What a view knows about the nodes of one side apart from their links."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

from mdabench.data.dataset import Annotation, Entities
from mdabench.support.arrays import Indices, Matrix, read_only, select_grid
from mdabench.support.errors import MissingInput

_PRIMARY = "primary"


class LazyMapping[T](Mapping[str, T]):
    """A read-only mapping that computes each value on first use."""

    def __init__(self, keys: Collection[str], compute: Callable[[str], T]) -> None:
        self._keys, self._compute = tuple(keys), compute
        self._values: dict[str, T] = {}

    def __getitem__(self, key: str) -> T:
        if key not in self._keys:
            raise KeyError(key)
        if key not in self._values:
            self._values[key] = self._compute(key)
        return self._values[key]

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self)})"


@dataclass(frozen=True, eq=False)
class SideInformation:
    """The part of a dataset's rows or columns that may enter a view."""

    names: tuple[str, ...]
    source_names: tuple[str, ...]
    """The names in the dataset, which key the harness's random draws even if `names` are opaque."""
    is_numbered: bool
    """Whether the source has no names, so that `source_names` are positions in it."""
    similarities: Mapping[str, Matrix]
    annotations: Mapping[str, Annotation]
    inputs: Mapping[str, Matrix] = field(default_factory=dict)
    square_inputs: frozenset[str] = frozenset()
    """Those that are similarities, and so have a column for each node."""
    accessed_inputs: set[str] = field(default_factory=set)
    """The names of the inputs that a plugin has read. All copies that are derived from one view share this set."""

    @classmethod
    def of(cls, entities: Entities, *, stored_functional: bool = False) -> "SideInformation":
        names = tuple(entities.names)
        is_numbered, name_words = _analyze_names(names)
        similarities = {
            name: similarity.values
            for name, similarity in entities.similarities.items()
            if similarity.independent or (stored_functional and name == _PRIMARY)
        }
        return cls(names, names, is_numbered, similarities, {**entities.annotations, "name_words": name_words})

    @property
    def has_primary(self) -> bool:
        return _PRIMARY in self.similarities

    @property
    def primary(self) -> Matrix:
        return self.similarities[_PRIMARY]

    @property
    def others(self) -> Mapping[str, Matrix]:
        return LazyMapping([name for name in self.similarities if name != _PRIMARY], self.similarities.__getitem__)

    def permute(self, order: Indices, names: tuple[str, ...] | None = None) -> "SideInformation":
        """The nodes in this `order`, optionally under other `names`. Each array is copied on first use."""
        indices = order.tolist()
        source_names = _select_items(self.source_names, indices)
        if names is None:
            names = source_names if self.names is self.source_names else _select_items(self.names, indices)
        return replace(
            self,
            names=names,
            source_names=source_names,
            similarities=LazyMapping(
                self.similarities, partial(_select_nodes, self.similarities, self.similarities, order)
            ),
            annotations=LazyMapping(self.annotations, partial(_select_words, self.annotations, indices)),
            inputs=LazyMapping(self.inputs, partial(_select_nodes, self.inputs, self.square_inputs, order)),
        )

    def subset(self, nodes: Indices) -> "SideInformation":
        """Unlike `permute`, it copies at once, so that no reference to the other nodes remains."""
        lazy = self.permute(nodes)
        return replace(
            lazy, similarities=dict(lazy.similarities), annotations=dict(lazy.annotations), inputs=dict(lazy.inputs)
        )

    def __getstate__(self) -> dict[str, Any]:
        """What is read from a pickled copy cannot be observed, so all inputs count as read."""
        self.accessed_inputs.update(self.inputs)
        return vars(self)


class Inputs(LazyMapping[Matrix]):
    """The declared inputs of one side. It notes which of them are read."""

    def __init__(self, information: SideInformation) -> None:
        super().__init__(information.inputs, information.inputs.__getitem__)
        self._accessed = information.accessed_inputs

    def __getitem__(self, key: str) -> Matrix:
        if key not in self:
            raise MissingInput(
                f"The model reads the input {key!r}, which this side does not have. Declare it with "
                f"--row-input {key}=FILE or --column-input. If you did, it was left out as label-derived."
            )
        self._accessed.add(key)
        return read_only(super().__getitem__(key))


@lru_cache(maxsize=8)
def _analyze_names(names: tuple[str, ...]) -> tuple[bool, Annotation]:
    """Whether `names` only count from 0 or 1, and otherwise each name's runs of letters and of digits."""
    if any(set(names) == set(map(str, range(start, start + len(names)))) for start in (0, 1)):
        return True, ((),) * len(names)
    return False, tuple(tuple(re.findall(r"[a-z]+|[0-9]+", name.casefold())) for name in names)


def _select_nodes(matrices: Mapping[str, Matrix], square_names: Collection[str], nodes: Indices, name: str) -> Matrix:
    matrix = matrices[name]
    return read_only(select_grid(matrix, nodes, nodes) if name in square_names else matrix[nodes])


def _select_words(annotations: Mapping[str, Annotation], nodes: list[int], key: str) -> Annotation:
    return _select_items(annotations[key], nodes)


def _select_items[T](items: Sequence[T], indices: list[int]) -> tuple[T, ...]:
    return tuple([items[index] for index in indices])
