"""The moving average with a fixed radius. See docs/proofs/average-out.md."""

import math
from fractions import Fraction

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.rounding import LONGEST_ROUND


def min_points(window: Fraction | int, gap: Fraction) -> int:
    """The fewest records that move the centre by the gap. The window is 1 / rate.

    >>> min_points(100, Fraction("0.07")), min_points(Fraction(100, 3), Fraction(2))
    (7, 67)
    """
    return math.ceil(window * gap)


def floors(cases: Cases) -> Vector:
    """A record moves the centre by 1 / window radii at most, and a round by one."""
    late = cases.gap > (cases.rounds or np.inf) * LONGEST_ROUND
    return np.where(late, np.inf, cases.count * cases.gap)
