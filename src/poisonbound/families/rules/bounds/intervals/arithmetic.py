"""Interval rules for the operations of one or two inputs. See docs/proofs/rule-intervals.md.

Rounding to nearest never reverses an order. So for the operations that IEEE 754 rounds correctly,
the same operation on the ends bounds what Prometheus computes, with no allowance.

Each rule is given inputs that are not certainly absent.
"""

import math
from collections.abc import Callable
from functools import partial
from math import inf

import numpy as np

from poisonbound.families.rules.bounds.intervals.values import (
    ABSENT,
    MAY_BE_ABSENT,
    MAY_BE_NAN,
    TINY,
    Value,
    negated,
    size,
    widened,
)
from poisonbound.families.rules.graph import Op

_LIBRARY_ERROR = 2.0**-36
"""Far more than Go's and NumPy's exp, log and pow differ by."""


def add(a: Value, b: Value) -> Value:
    low, high, flags = a[0] + b[0], a[1] + b[1], a[2] | b[2]
    if low > -inf and high < inf:
        return low, high, flags
    if (a[0] == -inf and b[1] == inf) or (a[1] == inf and b[0] == -inf):
        return -inf, inf, flags | MAY_BE_NAN
    return low, high, flags


def subtract(a: Value, b: Value) -> Value:
    return add(a, (-b[1], -b[0], b[2]))


def multiply(a: Value, b: Value) -> Value:
    if a[0] > 0 and b[0] > 0:
        return a[0] * b[0], a[1] * b[1], a[2] | b[2]
    if (size(a) == inf and b[0] <= 0 <= b[1]) or (size(b) == inf and a[0] <= 0 <= a[1]):
        return -inf, inf, a[2] | b[2] | MAY_BE_NAN
    corners = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    return min(corners), max(corners), a[2] | b[2]


def divide(a: Value, b: Value) -> Value:
    flags = a[2] | b[2]
    if size(a) == inf and size(b) == inf:
        return -inf, inf, flags | MAY_BE_NAN
    if b[0] <= 0 <= b[1]:
        return -inf, inf, flags | (MAY_BE_NAN if a[0] <= 0 <= a[1] else 0)
    corners = a[0] / b[0], a[0] / b[1], a[1] / b[0], a[1] / b[1]
    return min(corners), max(corners), flags


def divide_by_unsigned(a: Value, b: Value) -> Value:
    """Divide by a number that is never -0, so that a quotient by zero has the sign of `a`."""
    if b[0] != 0 or a[0] <= 0 <= a[1] or b[1] == inf:
        return divide(a, b)
    if a[1] < 0:
        return negated(divide_by_unsigned(negated(a), b))
    return a[0] / b[1] if b[1] else inf, inf, a[2] | b[2]


def modulo(a: Value, b: Value) -> Value:
    flags = a[2] | b[2]
    if size(a) == inf or b[0] <= 0 <= b[1]:
        flags |= MAY_BE_NAN
    elif a[0] == a[1] and b[0] == b[1]:
        return math.fmod(a[0], b[0]), math.fmod(a[0], b[0]), flags
    return max(min(a[0], 0.0), -size(b)), min(max(a[1], 0.0), size(b)), flags


def power(a: Value, b: Value) -> Value:
    flags = a[2] | b[2]
    is_whole = b[0] == b[1] and 0 < b[0] < inf and b[0] % 1 == 0
    if flags & MAY_BE_NAN or size(b) > 1000 or not (is_whole or a[0] > 0 or a[0] == 0 < b[0]):
        return -inf, inf, flags | MAY_BE_NAN
    bases = [a[0], a[1], min(max(a[0], 0.0), a[1])]
    with np.errstate(all="ignore"):
        corners = np.power.outer(bases, b[:2])
    return _inexact(float(corners.min()), float(corners.max()), flags)


def _inexact(low: float, high: float, flags: int) -> Value:
    low, high, _ = widened(low, high, flags, _LIBRARY_ERROR)
    return low - TINY if low < 0 else max(low - TINY, 0.0), high + TINY, flags


def _truth(can_fail: bool, can_hold: bool, flags: int) -> Value:
    """A comparison with NaN fails."""
    return 0.0 if can_fail or flags & MAY_BE_NAN else 1.0, float(can_hold), flags & MAY_BE_ABSENT


def greater(a: Value, b: Value) -> Value:
    return _truth(a[0] <= b[1], a[1] > b[0], a[2] | b[2])


def greater_or_equal(a: Value, b: Value) -> Value:
    return _truth(a[0] < b[1], a[1] >= b[0], a[2] | b[2])


def equal(a: Value, b: Value) -> Value:
    return _truth(not a[0] == a[1] == b[0] == b[1], a[0] <= b[1] and b[0] <= a[1], a[2] | b[2])


def not_equal(a: Value, b: Value) -> Value:
    low, high, flags = equal(a, b)
    return 1 - high, 1 - low, flags


def where(a: Value, test: Value) -> Value:
    if not test[0] <= 1 <= test[1]:
        return ABSENT
    return a if test == (1, 1, 0) else (a[0], a[1], a[2] | MAY_BE_ABSENT)


def absolute(a: Value) -> Value:
    return max(0.0, a[0], -a[1]), size(a), a[2]


def root(a: Value) -> Value:
    flags = a[2] | (MAY_BE_NAN if a[0] < 0 else 0)
    return math.sqrt(max(0.0, a[0])), math.sqrt(max(0.0, a[1])), flags


def exponential(a: Value) -> Value:
    return _inexact(math.exp(min(a[0], 709)), math.exp(a[1]) if a[1] < 709 else inf, a[2])


def logarithm(function: Callable[[float], float], a: Value) -> Value:
    # Go takes log2 as a sum of two terms near 1, so its error there is not relative. Its log is
    # also inexact for subnormal numbers.
    low = function(a[0]) - _LIBRARY_ERROR if a[0] > TINY else -inf
    high = function(max(a[1], TINY)) + _LIBRARY_ERROR
    return widened(low, high, a[2] | (MAY_BE_NAN if a[0] < 0 else 0), _LIBRARY_ERROR)


def _whole(function: Callable[[float], float], a: Value) -> Value:
    return float(function(a[0])), float(function(a[1])), a[2]


BINARY: dict[Op, Callable[[Value, Value], Value]] = {
    Op.ADD: add,
    Op.SUBTRACT: subtract,
    Op.MULTIPLY: multiply,
    Op.DIVIDE: divide,
    Op.MODULO: modulo,
    Op.POWER: power,
    Op.GREATER: greater,
    Op.GREATER_OR_EQUAL: greater_or_equal,
    Op.EQUAL: equal,
    Op.NOT_EQUAL: not_equal,
    Op.LARGER: lambda a, b: (max(a[0], b[0]), max(a[1], b[1]), a[2] | b[2]),
    Op.SMALLER: lambda a, b: (min(a[0], b[0]), min(a[1], b[1]), a[2] | b[2]),
    Op.WHERE: where,
    Op.AND: lambda a, b: (a[0], a[1], a[2] | b[2] & MAY_BE_ABSENT),
}
UNARY: dict[Op, Callable[[Value], Value]] = {
    Op.ABS: absolute,
    Op.SQRT: root,
    Op.EXP: exponential,
    Op.LN: partial(logarithm, math.log),
    Op.LOG2: partial(logarithm, math.log2),
    Op.LOG10: partial(logarithm, math.log10),
    Op.FLOOR: partial(_whole, np.floor),
    Op.CEIL: partial(_whole, np.ceil),
}


def unless(a: Value, b: Value) -> Value:
    """Unlike the other rules, this one takes absent inputs."""
    if not b[2] & MAY_BE_ABSENT:
        return ABSENT
    return a if b[0] > b[1] else (a[0], a[1], a[2] | MAY_BE_ABSENT)


def filtered(kept: Value, least: float, greatest: float) -> Value:
    """What passed a test of lying between two numbers is between them, and is not NaN."""
    low, high = max(kept[0], least), min(kept[1], greatest)
    return (low, high, kept[2] & MAY_BE_ABSENT) if low <= high else ABSENT
