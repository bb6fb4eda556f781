"""Keep everything, one retraining per record. See docs/proofs/grow.md."""

import math
from fractions import Fraction

import mpmath
import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.limits import LARGEST_COUNT
from poisonbound.families.sphere.bounds.count_search import first_count
from poisonbound.families.sphere.bounds.precision import digits_for, harmonic, real

SUMMED_TERMS = 64


def max_shift(window: int, points: int) -> Fraction:
    """The farthest that so many records move the centre: H(window + points) - H(window).

    A short sum is exact. A long one is rounded up, by far less than one record gains.

    >>> max_shift(0, 3)
    Fraction(11, 6)
    """
    if points <= SUMMED_TERMS:
        return sum((Fraction(1, window + 1 + step) for step in range(points)), Fraction())
    digits = _shared(digits_for(window + points))
    difference = harmonic(window + points, digits) - harmonic(window, digits)
    return difference + Fraction(1, 10 ** (digits - 10))


def min_points(window: int, gap: Fraction) -> int:
    """The fewest records that move the centre by the gap.

    >>> min_points(100, Fraction(2)), min_points(1000, Fraction(40))
    (643, 235502969273255027165)
    """
    digits = _shared(digits_for(window) + math.ceil(gap / math.log(10)))
    with mpmath.workdps(digits):
        # H(n) is within 1 / (24 n²) of ln(n + 1/2) + Euler's constant.
        total = mpmath.exp(real(harmonic(window, digits) + gap) - mpmath.euler) - 0.5
        guess = int(mpmath.ceil(total)) - window
    return first_count(lambda points: max_shift(window, points) >= gap, guess)


def _shared(digits: int) -> int:
    """Round a precision up, so that neighbouring counts share the window's harmonic number."""
    return digits + -digits % 32


def floors(window: int, gap: Vector) -> Vector:
    """The closed form (window + 1/2)(e^gap - 1), which `min_points` barely exceeds."""
    return np.minimum((window + 0.5) * np.expm1(gap), LARGEST_COUNT)
