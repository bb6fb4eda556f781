"""The sliding window's best batches under a deadline. See docs/proofs/window-deadline.md."""

from collections import deque
from itertools import pairwise

from poisonbound.families.sphere.bounds.count_search import Bracket

MOST_STATES = 400_000

Line = tuple[float, float, int]
"""A slope, an intercept, and the number of records sent before the round."""


def min_points(kept: list[float], gap: float, rounds: int, floor: int) -> Bracket:
    """Raise a floor by dynamic programming over the records sent by the end of each round.

    `kept` holds the summed offset, in radii, of the points left after each eviction. The result
    has a schedule where that is the optimum along the heading for a window with no outliers.

    >>> min_points([0.0] * 100, 1.25, rounds=2, floor=82)
    Bracket(floor=100, attained=None, schedule=(50, 50))
    """
    count = len(kept)
    most = min(2 * count, 2 * floor + count // rounds)
    if floor > most or min(rounds, most) * most > MOST_STATES:
        return Bracket(floor)
    # An evicted attack record lay at least one radius out.
    left = [0.0, *kept, *map(float, range(-1, -count - 1, -1))][: most + 1]
    sums, shifts, choices, is_reached = [0.0], [0.0], [], False
    for _ in range(min(rounds, most)):
        sums, shifts, before = _one_round(sums, shifts, left, count, gap)
        left, is_reached = left[: len(sums)], is_reached or shifts[-1] >= gap
        choices.append(before)
    if not is_reached:
        return Bracket(most + 1)
    totals = [len(sums) - 1]
    for before in reversed(choices):
        totals.append(before[totals[-1]])
    schedule = tuple(later - sent for sent, later in pairwise(reversed(totals)) if later > sent)
    is_optimum = bool(schedule) and floor <= totals[0] <= count + min(schedule[0], count)
    return Bracket(max(floor, totals[0]), schedule=schedule if is_optimum else None)


def _one_round(
    sums: list[float], shifts: list[float], left: list[float], count: int, gap: float
) -> tuple[list[float], list[float], list[int]]:
    """The largest sum of the attack's offsets and the largest shift, for each number sent."""
    hull: deque[Line] = deque()
    new_sums, new_shifts, before = [], [], []
    shift = 0.0
    for sent, remaining in enumerate(left):
        if sent < len(sums):
            slope = 1 + shifts[sent]
            _add(hull, (slope, sums[sent] - slope * sent, sent))
        while len(hull) > 1 and (hull[1][0] - hull[0][0]) * sent >= hull[0][1] - hull[1][1]:
            hull.popleft()
        slope, intercept, earlier = hull[0]
        total = intercept + slope * sent
        shift = max(shift, (remaining + total) / count)
        new_sums.append(total)
        new_shifts.append(shift)
        before.append(earlier)
        if shift >= gap:
            break
    return new_sums, new_shifts, before


def _add(hull: deque[Line], line: Line) -> None:
    """Extend an upper envelope by a line at least as steep as the others."""
    slope, intercept, _ = line
    if hull and hull[-1][0] == slope:
        if hull[-1][1] >= intercept:
            return
        hull.pop()
    while len(hull) > 1:
        first, second = hull[-2], hull[-1]
        if (first[1] - second[1]) * (slope - second[0]) < (second[1] - intercept) * (
            second[0] - first[0]
        ):
            break
        hull.pop()
    hull.append(line)
