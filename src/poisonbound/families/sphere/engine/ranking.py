"""Order statistics. A window of one column is kept sorted, so that they take O(log N) steps.

The sorted values live in ``State.ranked``. NaN in its first place means that they are out of
date: records are then learned without it, and it is sorted afresh when a radius is next needed.
"""

import math

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.compiling import routine, step

LONGEST_ROUND = 256
"""Past this many records in a round, one sort at its end is cheaper than placing each."""


@step
def is_sorted(ranked: Vector, width: int) -> bool:
    """Whether `ranked` holds the window's sorted values, which must then be kept up to date."""
    return width == 1 and len(ranked) > 0 and not math.isnan(ranked[0])


@step
def forget_order(ranked: Vector) -> None:
    """Mark the sorted values as out of date."""
    if len(ranked):
        ranked[0] = math.nan


@routine
def sort_if_stale(points: Matrix, ranked: Vector) -> None:
    """Bring `ranked` up to date with the first column of `points`, by heapsort."""
    if not math.isnan(ranked[0]):
        return
    for slot in range(len(ranked)):
        ranked[slot] = points[slot, 0]
    for turn in range(len(ranked) + len(ranked) // 2 - 1, 0, -1):
        # The first turns build the heap, and each later one takes its largest value out.
        parent, end = max(turn - len(ranked), 0), min(turn, len(ranked))
        if turn < len(ranked):
            ranked[0], ranked[end] = ranked[end], ranked[0]
        while 2 * parent + 1 < end:
            child = 2 * parent + 1
            child += child + 1 < end and ranked[child] < ranked[child + 1]
            if ranked[child] <= ranked[parent]:
                break
            ranked[parent], ranked[child], parent = ranked[child], ranked[parent], child


@routine
def exchange(ranked: Vector, leaving: float, entering: float, pending: int) -> None:
    """Replace one of the sorted values, in a round that has already learned `pending` records."""
    if pending >= LONGEST_ROUND:
        forget_order(ranked)
        return
    hole, place = _count_below(ranked, leaving), _count_below(ranked, entering)
    if place > hole:
        moved = ranked[hole:place]
        for i in range(len(moved) - 1):
            moved[i] = moved[i + 1]
        moved[-1] = entering
    else:
        moved = ranked[place : hole + 1]
        for i in range(len(moved) - 1, 0, -1):  # Only with unsigned places is this vectorised.
            moved[np.uint64(i)] = moved[np.uint64(i - 1)]
        moved[0] = entering


@routine
def _count_below(ranked: Vector, value: float) -> int:
    low, high = 0, len(ranked)
    while low < high:
        middle = (low + high) // 2
        if ranked[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@routine
def ranked_distance(ranked: Vector, centre: float, rank: int) -> float:
    """The distance of the given rank, from 0, among those of the sorted values from `centre`.

    The nearest ``rank + 1`` values are neighbours, so this searches for the first of them.
    """
    low, high = 0, len(ranked) - 1 - rank
    while low < high:
        middle = (low + high) // 2
        if centre - ranked[middle] > ranked[middle + rank + 1] - centre:
            low = middle + 1
        else:
            high = middle
    return float(max(abs(ranked[low] - centre), abs(ranked[low + rank] - centre)))


@routine
def select(values: Vector, rank: int) -> float:
    """The value of the given rank, from 0, by Hoare's selection. It reorders `values`."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while pivot < values[right]:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < rank:
            low = left
        if rank < left:
            high = right
    return float(values[rank])
