"""What large batches cost an attack on a sliding window. See docs/proofs/window-deadline.md.

For each whole `depth`, the shift is at most a price for every window of records sent plus a
price for every round used.
"""

import math
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.families.sphere.bounds.cases import Cases

USEFUL_GAP = 2
"""Nearer targets are left to the largest mean and the best schedule."""


def prices(depth: Any) -> tuple[Any, Any]:
    """The shift allowed for a window of records, and for a round.

    >>> prices(Fraction(1))
    (Fraction(1, 2), Fraction(1, 2))
    """
    a_round = 12 / ((3 * depth + 5) * (depth + 2))
    return a_round * depth * (depth + 1) / 2, a_round


def max_shift(window: int, points: int, rounds: int) -> Fraction:
    """A ceiling for a window whose points all start at the centre."""
    best = max(math.isqrt(2 * (window * rounds) ** 2 // points**2) - 1, 1)
    offers = (prices(Fraction(depth)) for depth in range(max(best - 1, 1), best + 3))
    return min(
        Fraction(a_window * points / window + a_round * rounds) for a_window, a_round in offers
    )


def floors(cases: Cases) -> Vector:
    """The floor under a deadline; 0 where it would add nothing."""
    rounds = cases.rounds
    if rounds is None or cases.gap.max() <= USEFUL_GAP:
        return np.zeros(len(cases.radius))
    highest = reduce(np.maximum, (block.max(axis=0) for block in cases.kept()))
    gap = cases.gap - math.e * np.maximum(highest, 0) / (cases.count * cases.radius)
    best = np.maximum(np.floor(3 * rounds / np.maximum(gap, 1) - 2.5), 1)
    a_window, a_round = prices(best + np.arange(2)[:, None])
    windows: Vector = ((gap - a_round * rounds) / a_window).max(axis=0)
    return cases.count * windows
