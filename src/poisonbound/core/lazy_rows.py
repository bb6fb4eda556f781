"""Rows that are too wide to hold as one matrix, and are expanded a block at a time.

Each function here also takes a plain matrix, which only `mapped` handles in pieces.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from poisonbound.core.arrays import Matrix

_PIECE_CELLS = 2**19


@dataclass(frozen=True, eq=False)
class LazyRows:
    """A read-only matrix whose rows are ``expand(packed)``. Indexing gives a plain array.

    >>> rows = LazyRows(np.array([[2.0], [0.0]]), lambda codes: 1.0 * (codes == [0, 1, 2]), 3)
    >>> rows.shape, rows[0], rows[:, 0]
    ((2, 3), array([0., 0., 1.]), array([0., 1.]))
    """

    packed: Matrix
    expand: Callable[[Matrix], Matrix]
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows, and of columns once expanded."""
        return len(self), self.width

    @property
    def size(self) -> int:
        """The number of cells once expanded."""
        return len(self) * self.width

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, key: Any) -> Matrix:
        if isinstance(key, tuple):
            return stacked(lambda piece: piece[:, key[1]].copy(), part_of(self, key[0]))
        packed = self.packed[key]
        return self.expand(packed) if packed.ndim == 2 else self.expand(packed[None])[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Matrix:
        return np.asarray(self[:], dtype)


Rows: TypeAlias = Matrix | LazyRows


def part_of(rows: Rows, places: Any) -> Rows:
    """``rows[places]``, without expanding them."""
    return replace(rows, packed=rows.packed[places]) if isinstance(rows, LazyRows) else rows[places]


def picked(pick: Callable[[Matrix], Matrix], rows: Rows) -> Matrix:
    """``pick(rows)``, for a function that only copies some of the rows."""
    return rows.expand(pick(rows.packed)) if isinstance(rows, LazyRows) else pick(rows)


def mapped(function: Callable[[Matrix], Matrix], rows: Rows) -> LazyRows:
    """``function(rows)`` on demand, if it changes each row on its own and keeps its width."""
    if isinstance(rows, LazyRows):
        return replace(rows, expand=lambda packed: function(rows.expand(packed)))
    return LazyRows(rows, function, rows.shape[1])


def stacked(function: Callable[[Matrix], NDArray[Any]], rows: Rows, group: int = 1) -> NDArray[Any]:
    """``function(rows)``, for a function that answers for each `group` of rows in turn."""
    answers = [function(piece) for piece in _pieces(rows, group)]
    return answers[0] if len(answers) == 1 else np.concatenate(answers)


def summed(function: Callable[[Matrix], Any], rows: Rows) -> Any:
    """``function(rows)``, for a function that is a sum over the rows."""
    return sum(map(function, _pieces(rows, 1)))


def _pieces(rows: Rows, group: int) -> Iterator[Matrix]:
    if not isinstance(rows, LazyRows):
        return iter([rows])
    step = group * max(_PIECE_CELLS // (group * rows.width), 1)
    return (rows[start : start + step] for start in range(0, len(rows) or 1, step))
