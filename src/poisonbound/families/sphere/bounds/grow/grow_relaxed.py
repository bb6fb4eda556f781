"""Keep everything under a deadline, were records divisible. See docs/proofs/grow-deadline.md."""

import math
from fractions import Fraction

import mpmath
import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.limits import LARGEST_COUNT
from poisonbound.families.sphere.bounds.precision import SPARE_DIGITS, digits_for, rational, real


def max_shift(window: int, points: int, rounds: int) -> Fraction:
    """A ceiling on the shift, rounded up.

    >>> round(float(max_shift(100, 1000, 10)), 6)
    2.132066
    """
    if window == 0:
        return 1 + max_shift(1, points - 1, rounds - 1) if points and rounds else Fraction()
    if rounds == 0:
        return Fraction()
    digits = digits_for(window + points) + digits_for(rounds)
    with mpmath.workdps(digits):
        shift = -rounds * mpmath.expm1(-mpmath.log1p(real(Fraction(points, window))) / rounds)
        return rational(shift) * (1 + Fraction(1, 10 ** (digits - 10)))


def growth(gap: Fraction, rounds: int) -> float:
    """The logarithm of the least factor by which the records must multiply; gap < rounds."""
    with mpmath.workdps(SPARE_DIGITS):
        return float(rounds * mpmath.log1p(real(gap / (rounds - gap))))


def min_points(window: int, gap: Fraction, rounds: int) -> int | None:
    """A floor on the records; None where no number of them is enough.

    >>> min_points(243, Fraction(2), 5), min_points(0, Fraction(3, 2), 2)
    (2882, 2)
    """
    if window == 0:
        later = 0 if gap <= 1 else min_points(1, gap - 1, rounds - 1)
        return None if later is None else later + 1
    if gap >= rounds:
        return None
    with mpmath.workdps(digits_for(window) + math.ceil(growth(gap, rounds) / math.log(10))):
        points = window * mpmath.expm1(rounds * mpmath.log1p(real(gap / (rounds - gap))))
        return max(1, math.ceil(rational(points) - Fraction(1, 10**20)))


def min_rounds(window: int, points: int, gap: Fraction) -> Fraction | None:
    """A floor on the rounds, by Lambert's W, before rounding up; None where none is enough.

    >>> round(float(min_rounds(100, 1000, Fraction(2))), 4)
    6.4018
    """
    if window == 0:
        later = Fraction() if gap <= 1 else min_rounds(1, points - 1, gap - 1)
        return None if later is None else later + 1
    # Near its branch point W loses digits twice over, as many as the inputs can share.
    with mpmath.workdps(4 * (digits_for(window + points) + digits_for(gap.denominator))):
        ratio = mpmath.log1p(real(Fraction(points, window))) / real(gap)
        if ratio <= 1:
            return None
        branch = mpmath.lambertw(-ratio * mpmath.exp(-ratio)).real
        return rational(real(gap) / (1 + branch / ratio)) * (1 - Fraction(1, 10**SPARE_DIGITS))


def floors(window: int, gap: Vector, rounds: int) -> Vector:
    """`min_points` in floating point."""
    points = window * np.expm1(-rounds * np.log1p(-np.minimum(gap / rounds, 1)))
    return np.where(gap >= rounds, np.inf, np.minimum(points, LARGEST_COUNT))
