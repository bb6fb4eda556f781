"""A window that may drop any point. See docs/proofs/any-removal.md."""

import math
from fractions import Fraction
from typing import TypeVar

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.families.sphere.bounds.cases import Cases

Amount = TypeVar("Amount", Fraction, Vector)


def min_points(window: int, gap: Amount, spread: Amount) -> Amount:
    """The ceiling solved for the records, before rounding up. `spread` is variance / radius².

    >>> min_points(100, Fraction(2), Fraction(1))
    Fraction(80, 1)
    """
    return window * gap * gap / (2 * gap + spread)


def max_shift(window: int, points: int, spread: Fraction) -> float:
    """The ceiling on the shift."""
    share = points / window
    return share + math.sqrt(share) * math.sqrt(share + spread)


def floors(cases: Cases) -> Vector:
    """The floor for any removal rule and any batches."""
    gap = np.maximum(cases.gap, np.finfo(float).tiny)
    return min_points(cases.count, gap, cases.variance / cases.radius**2)
