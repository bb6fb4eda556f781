"""A sharper ceiling for nearest-out, from its stored points. See docs/proofs/nearest-out.md."""

import heapq
import math

from poisonbound.bounds.cases import Cases, lengths
from poisonbound.terms.arrays import Vector

MOST_STEPS = 100_000
"""The recursion takes one step a record, so a larger floor is left as it is."""
OWN_ROUNDING = 1 + 1e-9
"""Covers the error of that many steps in floating point."""


def min_points(squares: Vector, gap: float) -> int:
    """A floor, from each stored point's squared distance from their mean, in radii.

    It is at most `MOST_STEPS`, and stops short where the gap exceeds the window.

    >>> import numpy as np
    >>> min_points(np.full(100, 0.6), 2.0)
    145
    """
    window, largest, total = len(squares), sorted(squares.tolist()), float(squares.sum())
    spread, shift, points = total / window, 0.0, 0
    while shift * OWN_ROUNDING < gap and shift <= window and points < MOST_STEPS:
        variance = min(OWN_ROUNDING * total / window - shift**2, spread + points / window)
        newest = (1 + shift) ** 2
        total += newest - heapq.heappushpop(largest, newest)
        shift += math.sqrt(1 + max(variance, 0)) / window
        points += 1
    return points


def floor(cases: Cases) -> int:
    """The floor of a single case, for one retraining per record."""
    stored = cases.stored()[:, 0] / cases.radius[0]
    mean = stored.mean(axis=0)
    squares = lengths(stored - mean) ** 2
    # The variance has been widened by what rounding could hide in each of these.
    doubt = max(cases.variance[0] / cases.radius[0] ** 2 - squares.mean(), 0)
    return min_points(squares + doubt, float(cases.gap[0] - lengths(mean)))
