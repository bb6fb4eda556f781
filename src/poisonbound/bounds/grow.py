"""Keep everything, one retraining per record. See docs/proofs/grow.md."""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

import mpmath
import numpy as np

from poisonbound.bounds.search import LARGEST_COUNT, first_count
from poisonbound.terms.arrays import Vector

SPARE_DIGITS = 40
SUMMED_TERMS = 64


def real(number: Fraction | int) -> Any:
    """A rational at the working precision."""
    return mpmath.mpf(number.numerator) / number.denominator


def rational(number: Any) -> Fraction:
    """The exact value of a multiple-precision number."""
    return Fraction(*map(int, mpmath.libmp.to_rational(number._mpf_)))


def digits_for(count: int | float) -> int:
    """A precision that tells the gains of neighbouring records apart, around this count."""
    return math.ceil(math.log10(count + 1)) + SPARE_DIGITS


def max_shift(window: int, points: int) -> Fraction:
    """The farthest that so many records move the centre: H(window + points) - H(window).

    A short sum is exact. A long one is rounded up, by far less than one record gains.

    >>> max_shift(0, 3)
    Fraction(11, 6)
    """
    if points <= SUMMED_TERMS:
        return sum((Fraction(1, window + 1 + step) for step in range(points)), Fraction())
    digits = digits_for(window + points)
    difference = _harmonic(window + points, digits) - _harmonic(window, digits)
    return difference + Fraction(1, 10 ** (digits - 10))


@lru_cache(maxsize=64)
def _harmonic(count: int, digits: int) -> Fraction:
    with mpmath.workdps(digits):
        return rational(mpmath.harmonic(count))


def min_points(window: int, gap: Fraction) -> int:
    """The fewest records that move the centre by the gap.

    >>> min_points(100, Fraction(2)), min_points(1000, Fraction(40))
    (643, 235502969273255027165)
    """
    digits = digits_for(window) + math.ceil(gap / math.log(10))
    with mpmath.workdps(digits):
        # H(n) is within 1 / (24 n²) of ln(n + 1/2) + Euler's constant.
        total = mpmath.exp(real(_harmonic(window, digits) + gap) - mpmath.euler) - 0.5
        guess = int(mpmath.ceil(total)) - window
    return first_count(lambda points: max_shift(window, points) >= gap, guess)


def floors(window: int, gap: Vector) -> Vector:
    """The closed form (window + 1/2)(e^gap - 1), which `min_points` barely exceeds."""
    return np.minimum((window + 0.5) * np.expm1(gap), LARGEST_COUNT)
