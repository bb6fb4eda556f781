"""Arithmetic in as many digits as an exact count needs."""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

import mpmath

SPARE_DIGITS = 40


def real(number: Fraction | int) -> Any:
    """A rational at the working precision."""
    return mpmath.mpf(number.numerator) / number.denominator


def rational(number: Any) -> Fraction:
    """The exact value of a multiple-precision number."""
    return Fraction(*map(int, mpmath.libmp.to_rational(number._mpf_)))


def digits_for(count: int) -> int:
    """A precision that tells the gains of neighbouring records apart, around this count."""
    return math.ceil(math.log10(count + 1)) + SPARE_DIGITS


@lru_cache(maxsize=64)
def harmonic(count: int, digits: int) -> Fraction:
    """1 + 1/2 + ... + 1/count, to within 10 ** -digits.

    `mpmath.harmonic` takes minutes at a few thousand digits.

    >>> float(harmonic(4, 20)), round(float(harmonic(10**6, 20)), 9)
    (2.0833333333333335, 14.392726723)
    """
    if count <= digits * max(digits // 200, 2):
        unit = 10**digits * (count + 1)
        return Fraction(sum(unit // term for term in range(1, count + 1)), unit)
    with mpmath.workdps(digits + 20):
        total = mpmath.log(count) + mpmath.euler + 1 / mpmath.mpf(2 * count)
        return rational(total) + _euler_maclaurin(count, digits + 10)


def _euler_maclaurin(count: int, digits: int) -> Fraction:
    """The series of -B(2k) / (2k count^2k), which errs by less than its first omitted term."""
    terms = 1
    while 2 * terms * (math.log10(count) - math.log10(terms / math.pi)) < digits + 1:
        terms += 1
    unit, total, power = 10**digits, 0, 1
    for order, tangent in enumerate(_tangent_numbers(terms), 1):
        power *= 4 * count**2
        total += (-1) ** order * (unit * tangent // ((4**order - 1) * power))
    return Fraction(total, unit)


def _tangent_numbers(count: int) -> list[int]:
    """1, 2, 16, 272, ...: the k-th is 4^k (4^k - 1) |B(2k)| / 2k."""
    numbers = [math.factorial(place) for place in range(count)]
    for done in range(1, count):
        for place in range(done, count):
            lead = place - done
            numbers[place] = lead * numbers[place - 1] + (lead + 2) * numbers[place]
    return numbers
