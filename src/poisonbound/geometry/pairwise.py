"""Squared distances between all pairs of rows: fast when they are wide, and still accurate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poisonbound.core.arrays import Matrix, Vector

_WIDE = 48
_FEW_ROWS = 4
"""With fewer columns than `_WIDE`, or fewer rows than this, a matrix product saves no time."""


@dataclass(frozen=True, eq=False)
class SquaredDistances:
    """``sum(weights * (x - row)²)`` from any record x to each of `rows`.

    A matrix product gives ``|a|² + |b|² - 2 a·b``, with a and b measured from the rows' mean.
    Its rounding error grows with ``|a|² + |b|²``. Where that sum exceeds both `unit` and `excess`
    times the result, the pair is computed again from its difference. So the error is always small
    beside the larger of the result and `unit`, however far from 0 the rows lie.

    >>> SquaredDistances(np.array([[0.0], [3.0]]), np.ones(1)).to(np.array([[1.0]]))
    array([[1., 4.]])
    """

    rows: Matrix
    weights: Vector
    unit: float = 0.0
    excess: float = 2.0

    def to(self, records: Matrix) -> Matrix:
        """The squared distances, of shape (records, rows)."""
        few = len(self.rows) < _FEW_ROWS or (
            len(records) < _FEW_ROWS and "_points" not in vars(self)
        )
        if few or len(self.weights) < _WIDE:
            return self._by_differences(records, self.rows)
        with np.errstate(over="ignore", invalid="ignore"):  # Such pairs are computed again.
            (points, norms), (others, other_norms) = self._centred(records), self._points
            sizes = norms[:, None] + other_norms
            squares: Matrix = (-2 * points) @ others.T
            squares += sizes
            accurate = sizes <= np.clip(self.excess * squares, self.unit, 1e300)
        for row in np.flatnonzero(~accurate.all(axis=1)):
            again = np.flatnonzero(~accurate[row])
            squares[row, again] = self._by_differences(records[row, None], self.rows[again])[0]
        return np.maximum(squares, 0, out=squares)

    def _by_differences(self, records: Matrix, rows: Matrix) -> Matrix:
        from scipy.spatial.distance import cdist

        return np.asarray(cdist(records, rows, "sqeuclidean", w=self.weights))

    def _centred(self, records: Matrix) -> tuple[Matrix, Vector]:
        points = records - self._centre
        points *= np.sqrt(self.weights)
        return points, np.vecdot(points, points)

    @cached_property
    def _centre(self) -> Vector:
        return np.asarray(self.rows[:: len(self.rows) // 64 + 1].mean(axis=0))

    @cached_property
    def _points(self) -> tuple[Matrix, Vector]:
        return self._centred(self.rows)


def distances_among(points: Matrix) -> Vector:
    """The Euclidean distance of each pair of points. It is exactly 0 between equal ones."""
    squares = SquaredDistances(points, np.ones(points.shape[1])).to(points)
    return np.asarray(np.sqrt(squares[np.tri(len(points), k=-1, dtype=bool)]))
