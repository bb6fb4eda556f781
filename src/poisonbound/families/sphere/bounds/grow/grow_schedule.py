"""The best way to split whole records into rounds. See docs/proofs/grow-deadline.md.

A schedule is a path of totals from the window to window + points. Its shift is the number of
rounds less its cost, the sum of each total over the next.
"""

import math
from bisect import bisect_left
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

import numpy as np

ONE = 1 << 256
"""Costs are fixed-point integers: doubles cannot rank schedules of a billion records."""
SMALL_TOTAL = 64
SAFETY = 1e-12

Layer = dict[int, tuple[int, int]]
"""Each total that may lie on the best path, with its least cost and the total before it."""


def shift(window: int, schedule: tuple[int, ...]) -> Fraction:
    """The exact shift of the boundary attack.

    >>> shift(0, (3, 4))
    Fraction(11, 7)
    """
    total, moved = window, Fraction()
    for batch in filter(None, schedule):
        total += batch
        moved += Fraction(batch, total)
    return moved


@lru_cache(maxsize=64)
def best(window: int, points: int, rounds: int) -> tuple[int, ...]:
    """The schedule with the largest shift.

    >>> best(1, 13, 3)
    (1, 3, 9)
    """
    if rounds >= points:
        return (1,) * points
    if rounds == 1:
        return (points,)
    if window == 0:
        return (1, *best(1, points - 1, rounds - 1))
    end = window + points
    layers: list[Layer] = [{window: (0, window)}]
    for done in range(1, rounds):
        left = rounds - done
        layers.append(_next_layer(layers[-1], range(window + done, end - left + 1), end, left))
    layers.append(_arrivals(layers[-1], range(end, end + 1)))
    totals = [end]
    for layer in reversed(layers[1:]):
        totals.append(layer[totals[-1]][1])
    return tuple(after - before for before, after in pairwise(reversed(totals)))


def _next_layer(previous: Layer, allowed: range, end: int, left: int) -> Layer:
    """Widen a band of totals until both of its ends are ruled out."""
    low, high = (
        int(total * (end / total) ** (1 / (left + 1))) for total in (min(previous), max(previous))
    )
    margin = 2 + int(high * SAFETY / 100)
    while True:
        first = max(min(low, allowed[-1]) - margin, allowed[0])
        last = min(max(high, allowed[0]) + margin, allowed[-1])
        kept = _promising(_arrivals(previous, range(first, last + 1)), end, left)
        if (first == allowed[0] or first not in kept) and (last == allowed[-1] or last not in kept):
            return kept
        margin *= 4


def _arrivals(previous: Layer, totals: range) -> Layer:
    """The cheapest way to each total, on the lower envelope of cost + before / total."""
    hull: list[tuple[int, int]] = []
    for before, (cost, _) in previous.items():
        while len(hull) > 1:
            (first, first_cost), (second, second_cost) = hull[-2:]
            if (second_cost - first_cost) * (before - second) < (cost - second_cost) * (
                second - first
            ):
                break
            hull.pop()
        hull.append((before, cost))
    # The next line takes over at the total where its lower cost makes up for its larger slope.
    changes = [
        (after - before) * ONE // (cost - after_cost) if after_cost < cost else math.inf
        for (before, cost), (after, after_cost) in pairwise(hull)
    ]
    layer = {}
    for total in totals:
        before, cost = hull[bisect_left(changes, total)]
        layer[total] = (cost + before * ONE // total, before)
    return layer


def _promising(layer: Layer, end: int, left: int) -> Layer:
    """Drop the totals whose relaxed finish costs more than a whole-record finish from the best."""
    totals = list(layer)
    pivot = totals[len(totals) // 2]
    spent = np.array([(cost - layer[pivot][0]) / ONE for cost, _ in layer.values()])
    apart = np.arange(totals[0] - pivot, totals[-1] - pivot + 1) / float(pivot)
    finish = left * (pivot / end) ** (1 / left) * np.expm1(np.log1p(apart) / left)
    bound, doubt = spent + finish, SAFETY * (np.abs(spent) + np.abs(finish))
    leader = int(bound.argmin())
    limit = bound[leader] + doubt[leader] + _rounding_cost(totals[leader], end, left)
    return {totals[place]: layer[totals[place]] for place in np.flatnonzero(bound - doubt <= limit)}


def _rounding_cost(total: int, end: int, left: int) -> float:
    """Bound what rounding the geometric path from a total adds to its cost."""
    ratio = (total / end) ** (1 / left)
    if total < SMALL_TOTAL:
        path = np.rint(total / ratio ** np.arange(left + 1))
        path[-1] = end
        return float((path[:-1] / path[1:]).sum() - left * ratio) + SAFETY * left
    error = 2 / (2 * total - 1)
    terms = min(left, 1 / max(1 - ratio**2, 1 / left))
    return float(ratio * math.exp(error) * error**2 / 2 * terms * 1.01)
