"""Counts, sums, means and deviations of intervals. See docs/proofs/rule-intervals.md."""

from math import inf, sqrt
from typing import TypeAlias

from poisonbound.families.rules.bounds.intervals.values import (
    ABSENT,
    MAY_BE_ABSENT,
    MAY_BE_NAN,
    MODERATE,
    TINY,
    Value,
    rounding,
    widened,
)

Sums: TypeAlias = tuple[int, float, float, float, float, int, int, float, float]
"""Of the values that are surely present: their number, and the sums of their low and high ends.
Of all values: the least, the greatest and their flags.
Of the values that are perhaps absent: their number, the least and the greatest.
"""
Scatter: TypeAlias = tuple[int, float, float, float]
"""Of the values that are surely present: their number, the mean of their midpoints, the sum of
squares of the midpoints about it, and the sum of squares of the half-widths."""

_HUGE = 1e290
"""Sums of numbers up to this size do not overflow."""
LEAST_DEVIATION = 1e-150
"""A smaller deviation can be lost when its square underflows."""


def sums_of(value: Value) -> Sums:
    low, high, flags = value
    if flags & MAY_BE_ABSENT:
        return 0, 0.0, 0.0, low, high, flags, int(low <= high), low, high
    if low > -_HUGE and high < _HUGE:
        return 1, low, high, low, high, flags, 0, inf, -inf
    below, above = (min(end, _HUGE) if end > -_HUGE else -inf for end in (low, -high))
    return 1, below, -above, low, high, flags, 0, inf, -inf


def merge_sums(a: Sums, b: Sums) -> Sums:
    return (
        a[0] + b[0],
        a[1] + b[1],
        a[2] + b[2],
        a[3] if a[3] < b[3] else b[3],
        a[4] if a[4] > b[4] else b[4],
        a[5] | b[5],
        a[6] + b[6],
        a[7] if a[7] < b[7] else b[7],
        a[8] if a[8] > b[8] else b[8],
    )


def scatter_of(value: Value) -> Scatter:
    low, high, flags = value
    if flags & MAY_BE_ABSENT:
        return 0, 0.0, 0.0, 0.0
    radius = (high - low) / 2
    return 1, low + radius, 0.0, radius * radius


def merge_scatter(a: Scatter, b: Scatter) -> Scatter:
    if not (a[0] and b[0]):
        return a if a[0] else b
    count, gap = a[0] + b[0], b[1] - a[1]
    share = b[0] / count
    return count, a[1] + gap * share, a[2] + b[2] + gap * gap * share * a[0], a[3] + b[3]


def flags_of(sums: Sums) -> int:
    """Those of a sum or a mean, overflow aside."""
    return sums[5] & MAY_BE_NAN | (0 if sums[0] else MAY_BE_ABSENT)


def is_moderate(sums: Sums) -> bool:
    return sums[3] >= -MODERATE and sums[4] <= MODERATE


def count(sums: Sums) -> Value:
    if not sums[0] + sums[6]:
        return ABSENT
    return float(max(sums[0], 1)), float(sums[0] + sums[6]), flags_of(sums) & MAY_BE_ABSENT


def sure_totals(sums: Sums) -> tuple[float, float]:
    """The sum of the sure values, each moved outwards by its share of the rounding error."""
    sure, low, high, least, greatest = sums[:5]
    error = rounding(sure + sums[6])
    if low > -inf:
        below = 2 * sure * (least - TINY) if least < 0 else 0.0
        low -= error * (low - below)
    if high < inf:
        above = 2 * sure * (greatest + TINY) if greatest > 0 else 0.0
        high += error * (above - high)
    return low, high


def total(sums: Sums) -> Value:
    sure, _, _, least, greatest, _, doubtful, below, above = sums
    if not sure + doubtful:
        return ABSENT
    low, high = sure_totals(sums) if sure else (0.0, 0.0)
    if doubtful:
        below, above, _ = widened(min(below, 0.0), max(above, 0.0), 0, rounding(sure + doubtful))
        low, high = low + doubtful * below, high + doubtful * above
    is_nan = least < -_HUGE and greatest > _HUGE
    return (
        low if least >= -_HUGE else -inf,
        high if greatest <= _HUGE else inf,
        flags_of(sums) | (MAY_BE_NAN if is_nan else 0),
    )


def mean(sums: Sums, raised: float = 0.0, lowered: float = 0.0) -> Value:
    """The sum of the sure values is known to be `raised` and `lowered` from its two ends."""
    sure, _, _, least, greatest, _, doubtful, below, above = sums
    if not sure + doubtful:
        return ABSENT
    flags = flags_of(sums) | (MAY_BE_NAN if least == -inf and greatest == inf else 0)
    if doubtful:
        below, above, _ = widened(below, above, 0, rounding(sure + doubtful))
        below, above = min(below, _HUGE), max(above, -_HUGE)
    if sure:
        low, high = sure_totals(sums)
        low, high = (low + raised) / sure, (high - lowered) / sure
        if doubtful:
            share = doubtful / (sure + doubtful)
            low = min(low, low * (1 - share) + below * share)
            high = max(high, high * (1 - share) + above * share)
    else:
        low, high = below, above
    return max(low - TINY, 0.0) if least >= 0 else low - TINY, high + TINY, flags


def deviation(sums: Sums, scatter: Scatter) -> tuple[float, float]:
    """Bounds on the standard deviation of moderate values, by the triangle inequality."""
    sure, _, _, least, greatest, _, doubtful, _, _ = sums
    _, centre, squares, radii = scatter
    low, high = 0.0, (greatest - least) / 2
    if sure:
        low = (sqrt(squares) - sqrt(radii)) / sqrt(sure + doubtful)
        outer = sqrt(squares) + sqrt(radii)
        high = min(high, sqrt(mean_square(sums, outer * outer, centre)))
    error = deviation_error(sums)
    return max(low - error, 0.0), high + error


def mean_square(sums: Sums, squares: float, centre: float) -> float:
    """The greatest mean of (x - centre)², if that of the sure values sums to at most `squares`."""
    sure, doubtful = sums[0], sums[6]
    if not doubtful:
        return squares / sure
    far = max(centre - sums[7], sums[8] - centre)
    return max(squares / max(sure, 1), (squares + doubtful * far * far) / (sure + doubtful))


def deviation_error(sums: Sums) -> float:
    """Bounds the rounding error of a mean or a standard deviation."""
    return rounding(sums[0] + sums[6]) * max(-sums[3], sums[4]) + LEAST_DEVIATION


def variance(sums: Sums, low: float, high: float) -> Value:
    """From bounds on the standard deviation, which count only if the values are moderate."""
    if not sums[0] + sums[6]:
        return ABSENT
    if not is_moderate(sums):
        return -inf, inf, flags_of(sums) | MAY_BE_NAN
    return low * low, high * high, flags_of(sums)
