"""Array types shared by the harness and its plugins."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating[Any]]
"""An array of floats."""
Mask = NDArray[np.bool_]
"""An array of booleans."""
Indices = NDArray[np.integer[Any]]
"""An array of integers."""
AnyArray = Any
"""A NumPy array or a torch tensor, for code that is written once and runs on either."""


class Pairs(NamedTuple):
    """Cells of a matrix. `matrix[pairs]` reads them.

    Parameters
    ----------
    rows, columns : integer arrays of shape (p,)
        The two indices of each cell.

    Examples
    --------
    >>> import mdabench, numpy as np
    >>> matrix = np.array([[0, 5], [7, 0]])
    >>> matrix[mdabench.Pairs.where(matrix)].tolist()
    [5, 7]
    """

    rows: Indices
    columns: Indices

    @classmethod
    def where(cls, matrix: NDArray[Any]) -> "Pairs":
        """The non-zero cells, row by row."""
        return cls.from_flat(np.flatnonzero(matrix), matrix.shape)

    @classmethod
    def from_flat(cls, cells: Indices, shape: tuple[int, ...]) -> "Pairs":
        return cls(*np.divmod(cells, shape[1]))

    @property
    def size(self) -> int:
        return len(self.rows)

    def flat(self, shape: tuple[int, ...]) -> Indices:
        """Positions in the flattened matrix. Raises ValueError for a cell outside it."""
        return np.ravel_multi_index(self, shape)

    def select(self, which: Mask | Indices | slice) -> "Pairs":
        return Pairs(self.rows[which], self.columns[which])

    def mask(self, shape: tuple[int, ...]) -> Mask:
        mask = np.zeros(shape, dtype=bool)
        mask[self] = True
        return mask


def select_grid[A: NDArray[Any]](matrix: A, rows: Indices, columns: Indices) -> A:
    """A copy of `matrix[np.ix_(rows, columns)]`, made several times as fast."""
    return cast(A, matrix.take(rows, axis=0).take(columns, axis=1))


def to_numpy(array: AnyArray) -> NDArray[Any]:
    """An array, or a tensor on any device, as a NumPy array.

    Parameters
    ----------
    array : array or tensor
        It is copied only if it is not in the host's memory.

    Returns
    -------
    array
    """
    return np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)


def read_only[A: NDArray[Any]](array: A) -> A:
    """Protect a NumPy array from writes. Tensors have no such flag, and pass unchanged."""
    if isinstance(array, np.ndarray):
        array.setflags(write=False)
    return array
