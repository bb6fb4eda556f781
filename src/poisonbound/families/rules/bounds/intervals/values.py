"""What is known about one series at one tick."""

import sys
from math import inf
from typing import TypeAlias

Value: TypeAlias = tuple[float, float, int]
"""The least and the greatest number that it can be, and flags for what else it can be.

A plain tuple, as a scan makes millions. The ends may be infinite, and are never NaN.
"""

MAY_BE_ABSENT = 1
MAY_BE_NAN = 2

ABSENT: Value = (inf, -inf, MAY_BE_ABSENT)
"""The only value whose ends are out of order."""
NAN: Value = (0.0, 0.0, MAY_BE_NAN)
"""This very object is surely NaN. One that only equals it may be 0 as well."""
UNKNOWN: Value = (-inf, inf, MAY_BE_ABSENT | MAY_BE_NAN)

LARGEST = sys.float_info.max
MODERATE = 1e100
"""Numbers up to this size can be squared and summed with no overflow."""
TINY = 1e-300
"""More than any error from underflow in a sum."""


def exactly(number: float) -> Value:
    return (number, number, 0) if number == number else (0.0, 0.0, MAY_BE_NAN)


def hull(a: Value, b: Value) -> Value:
    """A value that allows whatever either does."""
    return min(a[0], b[0]), max(a[1], b[1]), a[2] | b[2]


def perhaps(value: Value) -> Value:
    return value[0], value[1], value[2] | MAY_BE_ABSENT


def negated(value: Value) -> Value:
    return -value[1], -value[0], value[2]


def size(value: Value) -> float:
    """The greatest absolute value."""
    return max(-value[0], value[1])


def rounding(count: int) -> float:
    """Bounds the relative error of Prometheus's sum of `count` terms and of ours, together."""
    return (count + 16) * 2.0**-49


def widened(low: float, high: float, flags: int, error: float) -> Value:
    """Move each end outwards by `error` times its own size."""
    low, high = min(low, LARGEST), max(high, -LARGEST)
    return low - error * abs(low), high + error * abs(high), flags
