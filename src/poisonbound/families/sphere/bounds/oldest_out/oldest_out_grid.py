"""A sliding window's far targets under a deadline. See docs/proofs/window-deadline.md.

Records are counted in cells, of which a window has a few dozen. A ceiling on the shift is kept at
the ends of the cells, and holds in between along straight lines.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from poisonbound.core.arrays import Matrix, Vector

CELLS = 64
MOST_WINDOWS_TIMES_ROUNDS = 500
OWN_ROUNDING = 1 - 1e-10
FLAT = np.zeros(CELLS + 1)
"""The `head_starts` of any window whose points all start at the centre."""


def head_starts(kept: Vector) -> Vector:
    """At each end of a cell, the most shift that evictions give in the cells on either side.

    `kept` holds the summed offset, in radii, of the points left after each eviction.

    >>> head_starts(np.array([-4.0, -8.0, 2.0, 0.0]))
    array([ 0. ,  0. , -1. ,  0.5,  0.5])
    """
    count = len(kept)
    cells = min(count, CELLS)
    firsts = -(-np.arange(cells + 1) * count // cells)
    highest = np.maximum.reduceat(np.append(0, kept), firsts) / count
    return np.maximum(highest, np.append(highest[0], highest[:-1]))


def min_points(starts: Vector, window: int, gap: float, rounds: int, floor: int) -> int:
    """Raise a floor to where the ceiling reaches the gap. `starts` are the `head_starts`.

    >>> min_points(FLAT, 1000, 3.0, rounds=10, floor=1740)
    1905
    """
    cells = len(starts) - 1
    last = cells * (floor + floor // 8 + window // 4) // window + 1
    if last * rounds > MOST_WINDOWS_TIMES_ROUNDS * cells:
        return floor
    shifts, gap = ceilings(starts, last, rounds), gap * OWN_ROUNDING
    short = int((shifts < gap).sum())
    around = np.arange(max(short - 1, 0), min(short, last) + 1)
    needed = float(np.interp(gap, shifts[around], around))
    return max(floor, math.ceil(needed * window / cells * OWN_ROUNDING))


def ceilings(starts: Vector, last: int, rounds: int) -> Vector:
    """The most shift within the rounds after 0, 1, ... `last` cells of records."""
    cells = len(starts) - 1
    head_start = np.append(starts, np.zeros(last))[: last + 1]
    shifts, sums = np.zeros(last + 1), np.zeros((cells + 1, last + 1))
    for _ in range(rounds):
        sums = _one_round(sums, shifts)
        shifts = np.maximum.accumulate(np.maximum(head_start + sums[-1] / cells, 0))
    return shifts


def _one_round(sums: Matrix, shifts: Vector) -> Matrix:
    """Entry (i, m) bounds the summed offset in the first i cells of the window that ends at m."""
    cells = len(sums) - 1

    def by_window(values: Vector) -> Matrix:
        return sliding_window_view(np.append(np.zeros(cells), values), len(values))

    rises = np.diff(shifts, prepend=shifts[0], append=shifts[-1])
    off_the_grid = np.maximum(rises[:-1], rises[1:]) / 4
    offsets, reached = by_window(1 + shifts), sums + by_window(off_the_grid)
    best = reached.copy()
    for batch in range(1, cells + 1):
        reached = reached[:-1] + offsets[:-batch]
        np.maximum(best[batch:], reached, out=best[batch:])
    return best
