"""Rates, differences and trends of intervals. See docs/proofs/rule-intervals.md."""

from collections.abc import Callable
from functools import reduce
from itertools import product
from math import inf

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.families.rules.bounds.intervals.arithmetic import divide, multiply, subtract
from poisonbound.families.rules.bounds.intervals.series import Series
from poisonbound.families.rules.bounds.intervals.spans import Reader, Span
from poisonbound.families.rules.bounds.intervals.values import (
    ABSENT,
    MAY_BE_ABSENT,
    MAY_BE_NAN,
    MODERATE,
    TINY,
    UNKNOWN,
    Value,
    hull,
    rounding,
    size,
    widened,
)
from poisonbound.families.rules.graph import Node, Op

ANY_NUMBER: Value = (-inf, inf, MAY_BE_NAN)
_MOST_CASES = 64


def increment(before: Value, value: Value) -> Value:
    """What a counter gained. After a fall, which is a reset, that is its whole value."""
    if before[2] or value[2] or size(before) > MODERATE or size(value) > MODERATE:
        return ANY_NUMBER
    low, high, _ = subtract(value, before)
    if low >= 0:
        return low, high, 0
    # Prometheus adds the value before a reset to the last less the first, which can cancel.
    error = rounding(0) * size(before)
    reset = value[0] - error, value[1] + error, 0
    return hull(reset, (0.0, high, 0)) if high >= 0 else reset


def over_cases(source: Series, span: Span, rule: Callable[[int, int], Value]) -> Value:
    """Apply a rule to each first and last tick that a range may have. It needs two ticks."""
    firsts, stops = range(span[0], span[1] + 1), range(span[2], span[3] + 1)
    if len(firsts) * len(stops) > _MOST_CASES:
        return UNKNOWN
    found = []
    for first, stop in product(firsts, stops):
        while first < stop and source[first][0] > source[first][1]:
            first += 1
        while first < stop and source[stop - 1][0] > source[stop - 1][1]:
            stop -= 1
        if stop - first < 2:
            found.append(ABSENT)
        elif (source[first][2] | source[stop - 1][2]) & MAY_BE_ABSENT:
            return UNKNOWN
        else:
            found.append(rule(first, stop - 1))
    return reduce(hull, found)


def extrapolated(
    reader: Reader, tick: int, ends: tuple[int, int], gaps: int, change: Value, first: float
) -> Value:
    """Prometheus stretches the `change` between two ticks, `gaps` samples apart, to the range.

    It does not take a counter below zero. `first` is the least that the counter can have begun at,
    and infinite for a gauge.
    """
    if change[2]:
        return ANY_NUMBER
    last, (shortest, longest) = reader.time(ends[1]), reader.between(*ends)
    now = tick * reader.interval
    tail = max(now + reader.early - last[1], 0), now + reader.late - last[0]
    head = max(reader.length - longest - tail[1], 0), reader.length - shortest - tail[0]
    # The result rises with the change, so its low end needs the time to zero at the least change.
    to_zero = shortest * max(first, 0.0) / change[0] if 0 < change[0] < inf else 0.0
    to_zero = inf if first == inf else to_zero
    spacing = shortest / gaps, longest / gaps
    if max(head[1], tail[1]) < 1.09 * spacing[0]:
        low, high = min(reader.length, longest + to_zero + tail[0]), float(reader.length)
    else:
        before, after = _extension(head, spacing), _extension(tail, spacing)
        # Prometheus 2 stops at zero before it judges the gap, and so may keep more of a long one.
        most = before[1] if first == inf else min(head[1], 1.11 * spacing[1])
        low, high = longest + min(before[0], to_zero) + after[0], shortest + most + after[1]
    return widened(*multiply(change, (low / longest, high / shortest, 0)), rounding(0))


def _extension(gap: tuple[int, int], spacing: tuple[float, float]) -> tuple[float, float]:
    """A gap at an end of the range counts in full if under 1.1 spacings, or else as half of one."""
    if gap[1] < 1.09 * spacing[0]:
        return gap
    if gap[0] > 1.11 * spacing[1]:
        return spacing[0] / 2, spacing[1] / 2
    return min(gap[0], spacing[0] / 2), 1.11 * spacing[1]


def last_change(
    source: Series, gains: Series | None, reader: Reader, ends: tuple[int, int]
) -> Value:
    """``irate`` if given a counter's `gains`, or else ``idelta``."""
    last = ends[1]
    before = next(t for t in range(last - 1, ends[0] - 1, -1) if source[t][0] <= source[t][1])
    if source[before][2] or source[last][2]:
        return ANY_NUMBER
    if gains is None:
        return subtract(source[last], source[before])
    shortest, longest = reader.between(before, last)
    return widened(*divide(gains[last], (shortest / 1000, longest / 1000, 0)), rounding(0))


def trend(node: Node, source: Series, reader: Reader, tick: int, ends: tuple[int, int]) -> Value:
    """A regression or a smoothing, each of which is a weighted sum of the values."""
    assert node.range
    source.trail.budget.spend(ends[1] - ends[0] + 20)
    ticks = [t for t in range(ends[0], ends[1] + 1) if source[t][0] <= source[t][1]]
    lows, highs, flags = np.array([source[t] for t in ticks]).T
    largest = max(-lows.min(), highs.max())
    if flags.any() or not all(abs(number) <= MODERATE for number in (largest, *node.numbers)):
        return ANY_NUMBER
    if node.op is Op.SMOOTHED:
        cases, growth = [_smoothing_weights(len(ticks), *node.numbers)], len(ticks) ** 2.0
    else:
        times, latest = np.array([reader.time(t) for t in ticks]).T - tick * reader.interval
        if (times < latest).any():
            return ANY_NUMBER
        delays = reader.early + node.range.offset, reader.late + node.range.offset
        seconds = [(times - delay) / 1000 for delay in delays]
        cases = [_line_weights(node, each) for each in seconds]
        # Prometheus sums squares of the times, which cancel when they lie far from zero.
        growth = 1 + max(float(np.abs(each).max() ** 2 / each.var()) for each in seconds)
    weights = np.array(cases)
    error = rounding(len(ticks)) * growth * (np.abs(weights).sum() * largest + TINY)
    if not rounding(len(ticks)) * growth < 0.01:
        return ANY_NUMBER
    low = np.minimum(weights * lows, weights * highs).sum(axis=1).min()
    high = np.maximum(weights * lows, weights * highs).sum(axis=1).max()
    return float(low - error), float(high + error), 0


def _line_weights(node: Node, seconds: Vector) -> Vector:
    centred = seconds - seconds.mean()
    slope: Vector = centred / (centred @ centred)
    if node.op is Op.DERIV:
        return slope
    return 1 / len(seconds) + slope * (node.numbers[0] - float(seconds.mean()))


def _smoothing_weights(count: int, smoothing: float, trend_factor: float) -> Vector:
    """Run the recurrence backwards, keeping the result's weights on the level and the trend."""
    weights, on_level, on_trend = np.zeros(count), 1.0, 0.0
    for at in range(count - 1, 0, -1):
        through = on_level + trend_factor * on_trend
        weights[at] = smoothing * through
        on_level = (1 - smoothing) * through - trend_factor * on_trend
        on_trend = (1 - smoothing) * through + (1 - trend_factor) * on_trend
    weights[0] += on_level - on_trend
    weights[1] += on_trend
    return weights
