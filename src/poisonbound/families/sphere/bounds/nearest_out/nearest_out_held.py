"""A sharper ceiling for nearest-out, from its stored points. See docs/proofs/nearest-out.md."""

import heapq
import math

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.nearest_out import nearest_out_packing as packing
from poisonbound.geometry.clouds import lengths

MOST_STEPS = 100_000
"""The recursion takes one step a record, so a larger floor is left as it is."""
OWN_ROUNDING = 1 + 1e-9
"""Covers the error of that many steps in floating point."""
BLOCKS = 11
"""The packing ceiling cuts each window's worth of records into about this many blocks."""
MOST_PACKINGS = 40
LARGEST_PACKED = 500
"""The packing ceiling is too slow to be worth it for a larger window."""


def min_points(squares: Vector, gap: float, stretch: float | None = None) -> int:
    """A floor, from each stored point's squared distance from their mean, in radii.

    It is at most `MOST_STEPS`, and stops short where the gap exceeds the window. Given the centred
    points' largest singular value as `stretch`, it also uses that held records lie far apart.

    >>> min_points(np.full(100, 0.6), 2.0), min_points(np.full(100, 0.6), 2.0, stretch=2.0)
    (145, 153)
    """
    window, largest, total = len(squares), sorted(squares.tolist()), float(squares.sum())
    spread, shift, past = total / window, 0.0, list[tuple[float, float, float]]()
    block, packings = max(window // BLOCKS, 2), 0
    while shift * OWN_ROUNDING < gap and shift <= window and len(past) < MOST_STEPS:
        square, variance = OWN_ROUNDING * total / window, spread + len(past) / window
        past.append((shift, square, variance))
        newest = (1 + shift) ** 2
        total += newest - heapq.heappushpop(largest, newest)
        shift += math.sqrt(1 + max(min(square - shift**2, variance), 0)) / window
        is_due = len(past) % block == 0 or shift * OWN_ROUNDING >= gap
        if stretch is not None and is_due and packings < MOST_PACKINGS:
            course = packing.Course(window, stretch, *np.transpose(past))
            shift, packings = OWN_ROUNDING * packing.max_shift(course, block, shift), packings + 1
    return len(past)


def floor(cases: Cases) -> int:
    """The floor of a single case, for one retraining per record."""
    stored = cases.stored()[:, 0] / cases.radius[0]
    mean = stored.mean(axis=0)
    squares = lengths(stored - mean) ** 2
    # The variance has been widened by what rounding could hide in each of these.
    doubt = max(cases.variance[0] / cases.radius[0] ** 2 - squares.mean(), 0)
    stretch = None
    if cases.count <= LARGEST_PACKED and np.isfinite(squares + doubt).all():
        stretch = float(np.linalg.norm(stored - mean, 2)) + math.sqrt(cases.count * doubt)
    return min_points(squares + doubt, float(cases.gap[0] - lengths(mean)), stretch)
