"""A window that drops the point nearest to each record. See docs/proofs/nearest-out.md."""

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.families.sphere.bounds import any_removal
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.count_search import first_counts


def max_shift(window: int, points: Vector, spread: Vector) -> Vector:
    """Bound the sum of sqrt(1 + spread + t / window) / window over t < points.

    The terms are concave in t, so their trapezoid sum is at most the integral.
    """
    share = points / window
    first, last = np.sqrt(1 + spread), np.sqrt(1 + spread + share)
    rise = share / (first + last)
    integral = 2 / 3 * rise * (first**2 + first * last + last**2)
    return np.asarray(integral - rise / (2 * window))


def min_points(window: int, gap: Vector, spread: Vector) -> Vector:
    """The first count at which the ceiling reaches the gap.

    >>> min_points(100, np.array([2.0]), np.array([0.5]))
    array([137.])
    """
    return first_counts(lambda points: max_shift(window, points, spread), gap, window * gap + 1)


def floors(cases: Cases) -> Vector:
    """The floor for one retraining per record."""
    nearest = min_points(cases.count, cases.gap, cases.variance / cases.radius**2)
    return np.maximum(nearest, any_removal.floors(cases))
