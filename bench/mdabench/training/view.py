"""The training view: all that a model or a sampler may know. It has no way back to the dataset."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mdabench.data import similarity
from mdabench.registry.specs import Axis
from mdabench.support.arrays import Indices, Mask, Matrix, Pairs, read_only, select_grid
from mdabench.support.memory import refuse_too_large
from mdabench.training.side_information import Inputs, SideInformation

_SURELY_FITS = 5000  # nodes


class Side:
    """The k rows or columns of a view. Similarities are computed on first use, once.

    Attributes
    ----------
    names : tuple of str
        In the order of the view.
    degree, new : arrays of shape (k,)
        Each node's number of training links, and whether the protocol hides all of them.
    gip, primary, integrated : float32 arrays of shape (k, k)
        Similarities that use no hidden link. Unless `has_primary`, GIP stands in for `primary`.
    others : mapping of arrays of shape (k, k)
        Further similarities that are independent of the links.
    inputs : mapping of float32 arrays of shape (k, any)
        What the user declared with `--row-input` or `--column-input`.
    annotations : mapping
        For each key, such as `family`, the words of each node.
    """

    def __init__(
        self,
        information: SideInformation,
        labels: Mask,
        gip_labels: Mask,
        opposite: SideInformation | None,
        *,
        has_new_nodes: bool,
    ) -> None:
        self.names, self._source_names = information.names, information.source_names
        self.annotations = information.annotations
        self.others = information.others
        self.inputs = Inputs(information)
        self.has_primary = information.has_primary or (opposite is not None and opposite.has_primary)
        self._information, self._opposite = information, opposite
        self._labels, self._gip_labels = labels, gip_labels
        self._has_new_nodes = has_new_nodes

    def __len__(self) -> int:
        return len(self.names)

    def _check_memory(self) -> None:
        """For models that do not state their need. Computing a similarity takes at least two of its size."""
        if len(self) > _SURELY_FITS:
            refuse_too_large(2 * 4 * len(self) ** 2, f"A similarity of {len(self):,} nodes")

    @cached_property
    def degree(self) -> Matrix:
        """The number of training links of each node."""
        links: Indices = self._labels.view(np.uint8).sum(axis=1, dtype=np.uint16)  # a side is under 2^16 long
        return read_only(links.astype(np.float32))

    @cached_property
    def new(self) -> Mask:
        """The nodes that have no training link by design, as under `new-disease`. Their zeros are not evidence."""
        unlinked: Mask = self.degree == 0
        return read_only(unlinked & self._has_new_nodes)

    @cached_property
    def gip(self) -> Matrix:
        """The Gaussian interaction profile kernel."""
        self._check_memory()
        kernel: Matrix = similarity.gip(self._gip_labels.astype(np.float32))
        return read_only(kernel)

    @cached_property
    def primary(self) -> Matrix:
        """Functional similarity for miRNAs, semantic for diseases. GIP stands in unless `has_primary`."""
        matrix: Matrix
        if self._information.has_primary:
            matrix = self._information.primary
        elif self._opposite is not None and self._opposite.has_primary:
            self._check_memory()
            matrix = similarity.functional(self._labels, self._opposite.primary)
        else:
            matrix = self.gip
        return read_only(matrix)

    @cached_property
    def integrated(self) -> Matrix:
        """`primary` where both nodes have it, and GIP elsewhere."""
        return read_only(similarity.integrated(self.primary, self.gip) if self.has_primary else self.gip)


@dataclass(frozen=True, eq=False, repr=False)
class View:
    """All that a model may know: the training links and what follows from them. Read-only.

    A hidden link is an ordinary zero. Nodes are merged, and each fit of a third-party model has its own order of them.

    Attributes
    ----------
    labels, graph : float32 arrays of shape (m, n)
        The training links, as the target of a loss and as the edges to pass messages along.
    links : Pairs
        The same as cells.
    observed : boolean array of shape (m, n)
        False at the pairs of new nodes, whose zeros are no evidence.
    dates : integer array of shape (m, n), or None for undated data
        The first report of each training link, as a year, a PMID or `UNDATED`. It is 0 elsewhere.
    rows, columns : Side
        The names, similarities and annotations of each side.
    """

    _labels: Mask
    _rows: SideInformation
    _columns: SideInformation
    _new: Axis | None = None
    _dates: Indices | None = None
    _leaked_graph: Mask | None = None
    _leaked_gip: Mask | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._rows.names), len(self._columns.names)

    @cached_property
    def labels(self) -> Matrix:
        """m x n, 1 at the training links: the target of a loss."""
        return read_only(self._labels.astype(np.float32))

    @cached_property
    def graph(self) -> Matrix:
        """m x n: the edges for message passing and walks. `labels`, unless `full-graph` leaks."""
        return self.labels if self._leaked_graph is None else read_only(self._leaked_graph.astype(np.float32))

    @cached_property
    def links(self) -> Pairs:
        return Pairs(*map(read_only, Pairs.where(self._labels)))

    @cached_property
    def dates(self) -> Indices | None:
        return None if self._dates is None else read_only(self._dates * self._labels)

    @cached_property
    def observed(self) -> Mask:
        """m x n, false at the pairs of new nodes: the cells of `labels` that a loss or a vote may use."""
        return read_only(np.outer(~self.rows.new, ~self.columns.new))

    @cached_property
    def rows(self) -> Side:
        new = self._new == "rows"
        return Side(self._rows, self._labels, self._gip_labels, self._columns, has_new_nodes=new)

    @cached_property
    def columns(self) -> Side:
        new = self._new == "columns"
        return Side(self._columns, self._labels.T, self._gip_labels.T, None, has_new_nodes=new)

    @property
    def without_new(self) -> "View":
        """The view of the nodes that are not new, in their order, its similarities rebuilt."""
        return self if self._new is None else self._smaller

    @cached_property
    def _smaller(self) -> "View":
        rows, columns = np.flatnonzero(~self.rows.new), np.flatnonzero(~self.columns.new)
        selected = self.select_cells(rows, columns)
        return replace(selected, _rows=self._rows.subset(rows), _columns=self._columns.subset(columns), _new=None)

    def select_cells(self, rows: Indices, columns: Indices) -> "View":
        """A copy with these rows and columns of each m x n array. The caller must replace both sides to match."""
        arrays = {name: getattr(self, name) for name in ("_labels", "_dates", "_leaked_graph", "_leaked_gip")}
        present = {name: array for name, array in arrays.items() if array is not None}
        return replace(self, **{name: select_grid(array, rows, columns) for name, array in present.items()})

    @property
    def _gip_labels(self) -> Mask:
        return self._labels if self._leaked_gip is None else self._leaked_gip

    def hide(self, pairs: Pairs) -> "View":
        """A smaller view without these pairs, its similarities rebuilt."""
        kept = ~pairs.mask(self.shape)
        return replace(
            self,
            _labels=self._labels & kept,
            _leaked_graph=None if self._leaked_graph is None else self._leaked_graph & kept,
            _leaked_gip=None if self._leaked_gip is None else self._leaked_gip & kept,
        )
