"""Many pairs of a detector and a target, in the form that every theorem reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.geometry.clouds import lengths
from poisonbound.geometry.linear import EPSILON

STEPS_IN_A_BLOCK = 16
CELLS_IN_A_BLOCK = 2**15
WIDE = 16
"""From this many features on, a scan reads each window where it lies."""
AT_THE_ANCHOR = 1e-10
"""Rounding leaves a fresh centre a little off its anchor: up to this, in first radii."""


@dataclass(frozen=True, eq=False)
class Cases:
    """Detectors that retrain alike, each facing one rejected target. Arrays have a row a case.

    Attributes
    ----------
    batches, rounds
        Whether the detector retrains on batches, and at most how often. None is no deadline.
    distance
        From the centre to the target.
    centre
        In the space of `rows`.
    heading
        The unit vector from the centre to the target. None asks for a floor that holds for every
        target at that distance or beyond.
    drift, lag
        The centre less the anchor, and the mean of what is held less the centre. One column of
        zeros may stand for either.
    rows, start
        A case stores ``rows[start : start + count]``.
    trusted
        The reset guard's rows, where all cases share them. None takes them from each window.
    onward
        The floor must also hold for every target farther along the heading.
    """

    retraining: Retraining
    count: int
    batches: bool
    rounds: int | None
    distance: Vector
    radius: Vector
    first_radius: Vector
    variance: Vector
    centre: Matrix
    heading: Matrix | None
    drift: Matrix
    lag: Matrix
    rows: Matrix | None
    start: Counts
    trusted: Matrix | None = None
    tolerated: int = 0
    onward: bool = False

    @property
    def gap(self) -> Vector:
        """How many radii the target lies beyond the edge."""
        return self.distance / self.radius - 1

    @property
    def budgeted(self) -> bool:
        """Whether a drift budget can hold the centre back from the mean."""
        return self.retraining.guards.drift_budget is not None

    @property
    def holding(self) -> bool:
        """Whether a record can be tested by a sphere other than the one that the points give."""
        return self.batches or self.budgeted

    @property
    def anchored(self) -> bool:
        """Whether every centre is still at its anchor."""
        return bool((lengths(self.drift) <= AT_THE_ANCHOR * self.first_radius).all())

    @cached_property
    def directed(self) -> bool:
        """Whether offsets along the heading bound the centre's own.

        A budget's projection can lift an offset unless it is measured from the anchor.
        """
        return self.heading is not None and (not self.budgeted or self.anchored)

    def among(self, chosen: Flags | Counts | slice) -> "Cases":
        """Some of the cases."""
        if not isinstance(chosen, slice) and chosen.dtype == bool and chosen.all():
            return self
        return replace(
            self,
            distance=self.distance[chosen],
            radius=self.radius[chosen],
            first_radius=self.first_radius[chosen],
            variance=self.variance[chosen],
            centre=self.centre[chosen],
            heading=None if self.heading is None else self.heading[chosen],
            drift=self.drift[chosen],
            lag=self.lag[chosen],
            start=self.start[chosen],
        )

    @cached_property
    def one_window(self) -> bool:
        """Whether every case is the same detector."""
        return bool((self.start == self.start[0]).all())

    def stored(self, first: int = 0, stop: int | None = None) -> Matrix:
        """Stored points less the centre, shape (points, cases, width); one column if shared."""
        assert self.rows is not None
        places = np.arange(first, self.count if stop is None else min(stop, self.count))
        cases = slice(1 if self.one_window else None)
        points: Matrix = self.rows.take(places[:, None] + self.start[cases], axis=0)
        points -= self.centre[cases]
        return points

    def offsets(self, first: int = 0, stop: int | None = None) -> Matrix:
        """The stored points' offsets along the heading, shape (points, cases)."""
        assert self.heading is not None
        stored = self.stored(first, stop)
        if self.one_window:
            return stored[:, 0] @ self.heading.T
        return np.asarray(np.einsum("pcw,cw->pc", stored, self.heading))

    def kept(self) -> Iterator[Matrix]:
        """Bound the summed offset of the points left when the oldest 1, 2, ... have gone.

        Yields blocks of shape (evictions, cases), so that a short scan reads few points.
        """
        left = self.count * self.lag[: 1 if self.one_window else None]
        if self.directed and self.heading is not None:
            left = (left * self.heading).sum(axis=1)
        in_place = self.directed and not self.one_window and self.centre.shape[1] >= WIDE
        read = self._least_offsets if in_place else self.offsets if self.directed else self.stored
        for first, stop in self._blocks(len(self.start) if in_place else self.centre.size):
            gone = read(first, stop)
            sums = left - np.cumsum(gone, axis=0)
            left = sums[-1]
            bounds = sums if self.directed else lengths(sums)
            yield np.broadcast_to(bounds, (len(bounds), len(self.start)))

    def evicted(self) -> Iterator[Matrix]:
        """Each stored point's distance from the centre, oldest first, in blocks like `kept`."""
        return (lengths(self.stored(first, stop)) for first, stop in self._blocks(self.centre.size))

    def evicted_idly(self) -> Iterator[Matrix]:
        """Like `evicted`, from where the centre is by then if each record equals the centre."""
        centre: Matrix = np.zeros(self.centre.shape[1])
        for first, stop in self._blocks(self.centre.size):
            gone = self.stored(first, stop)
            powers = (1 + 1 / self.count) ** np.arange(1, len(gone) + 1)[:, None, None]
            later = powers * (centre - np.cumsum(gone / (self.count * powers), axis=0))
            yield lengths(gone - np.vstack([np.broadcast_to(centre, gone[:1].shape), later[:-1]]))
            centre = later[-1]

    def _least_offsets(self, first: int, stop: int) -> Matrix:
        """`offsets` with no copy of the rows, less what subtracting the centre last can lose."""
        assert self.rows is not None
        assert self.heading is not None
        rows, length = self.rows, min(stop, self.count) - first
        pairs = zip((self.start + first).tolist(), self.heading, strict=True)
        along = np.array([rows[start : start + length] @ heading for start, heading in pairs])
        doubt = 2 * (rows.shape[1] + 2) * EPSILON * lengths(self.centre)
        return np.asarray(along.T - (np.einsum("cw,cw->c", self.centre, self.heading) + doubt))

    def _blocks(self, cells: int) -> Iterator[tuple[int, int]]:
        """The records that a scan takes at a time, if each takes so many cells."""
        size = max(CELLS_IN_A_BLOCK // cells, STEPS_IN_A_BLOCK)
        size = self.count if len(self.start) == 1 else size
        return ((first, first + size) for first in range(0, self.count, size))
