"""Prometheus's functions of a range, for the reference evaluator.

Each takes many windows that hold equally many samples, one window in a row.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.families.rules.graph import Node, Op

NEED_TWO_SAMPLES = frozenset(
    {Op.INCREASE, Op.DELTA, Op.IRATE, Op.IDELTA, Op.DERIV, Op.PREDICT_LINEAR, Op.SMOOTHED}
)


class Windows(NamedTuple):
    """`times` gives each sample's milliseconds from the end of its range, so none is above 0."""

    values: Matrix
    times: Callable[[], Matrix]


def summarized(node: Node, windows: Windows, version: int) -> Vector:
    """The node's value for each window. An aggregation is treated as a window of its inputs."""
    values = windows.values
    match node.op:
        case Op.FIRST:
            return values[:, 0]
        case Op.LAST_OVER_TIME:
            return values[:, -1]
        case Op.COUNT | Op.COUNT_OVER_TIME:
            return np.full(len(values), float(values.shape[1]))
        case Op.SUM | Op.SUM_OVER_TIME:
            total, error = _compensated_sum(values)
            return total + error
        case Op.AVG | Op.AVG_OVER_TIME:
            return _mean(values, version)
        case Op.STDVAR | Op.STDVAR_OVER_TIME:
            return np.asarray((values - values[:, :1]).var(axis=1))
        case Op.MIN | Op.MIN_OVER_TIME:
            return np.asarray(np.fmin.reduce(values, axis=1))
        case Op.MAX | Op.MAX_OVER_TIME:
            return np.asarray(np.fmax.reduce(values, axis=1))
        case Op.QUANTILE | Op.QUANTILE_OVER_TIME:
            return _quantile(node.numbers[0], values)
        case Op.MAD_OVER_TIME:
            return _quantile(0.5, np.abs(values - _quantile(0.5, values)[:, None]))
        case Op.SMOOTHED:
            return _smoothed(values, *node.numbers)
        case Op.IDELTA:
            return values[:, -1] - values[:, -2]
    return _trend(node, values, windows.times(), version)


def _trend(node: Node, values: Matrix, times: Matrix, version: int) -> Vector:
    assert node.range
    match node.op:
        case Op.IRATE:
            before, last = values[:, -2], values[:, -1]
            seconds = (times[:, -1] - times[:, -2]) / 1000
            return np.where(last < before, last, last - before) / seconds
        case Op.DERIV:
            return _line(values, (times - times[:, :1]) / 1000)[0]
        case Op.PREDICT_LINEAR:
            slope, intercept = _line(values, (times - node.range.offset) / 1000)
            return slope * node.numbers[0] + intercept
    assert node.op in (Op.INCREASE, Op.DELTA)
    return _extrapolated(values, times, node.range.length, node.op is Op.INCREASE, version)


def _compensated_sum(values: Matrix) -> tuple[Vector, Vector]:
    """The sum from left to right, and the sum of the rounding errors that it made."""
    sums = np.cumsum(values, axis=1)
    before, after = sums[:, :-1], sums[:, 1:]
    added = after - before
    errors = (before - (after - added)) + (values[:, 1:] - added)
    return sums[:, -1], np.where(np.isfinite(sums[:, -1]), errors.sum(axis=1), 0)


def _mean(values: Matrix, version: int) -> Vector:
    count = values.shape[1]
    total, error = _compensated_sum(values)
    mean = total / count + error / count
    # Prometheus also divides first where the sum would overflow.
    if (is_large := ~np.isfinite(total)).any():
        mean[is_large] = (values[is_large] / count).sum(axis=1)
    return np.where(_is_flat(values), values[:, 0], mean) if version == 2 else mean


def _is_flat(values: Matrix) -> Flags:
    return np.asarray((values == values[:, :1]).all(axis=1))


def _quantile(level: float, values: Matrix) -> Vector:
    if not 0 <= level <= 1:
        return np.full(len(values), level * np.inf)
    last = values.shape[1] - 1
    below, weight = divmod(level * last, 1)
    # Sorting the negated values puts NaN first.
    ordered = -np.sort(-values, axis=1)[:, ::-1]
    lower, upper = ordered[:, int(below)], ordered[:, min(int(below) + 1, last)]
    return np.asarray(lower * (1 - weight) + upper * weight)


def _smoothed(values: Matrix, smoothing: float, trend_factor: float) -> Vector:
    level, trend = values[:, 0], values[:, 1] - values[:, 0]
    for column in values.T[1:]:
        before, level = level, smoothing * column + (1 - smoothing) * (level + trend)
        trend = trend_factor * (level - before) + (1 - trend_factor) * trend
    return level


def _line(values: Matrix, seconds: Matrix) -> tuple[Vector, Vector]:
    """The slope of the least-squares line, and its height at 0 seconds."""
    middle, heights = seconds.mean(axis=1), values - values[:, :1]
    centered = seconds - middle[:, None]
    slope = (centered * heights).sum(axis=1) / (centered**2).sum(axis=1)
    slope[~np.isfinite(values).all(axis=1)] = np.nan
    return slope, values[:, 0] + heights.mean(axis=1) - slope * middle


def _extrapolated(
    values: Matrix, times: Matrix, length: int, is_counter: bool, version: int
) -> Vector:
    change, covered = values[:, -1] - values[:, 0], (times[:, -1] - times[:, 0]) / 1000
    to_start, to_end = (times[:, 0] + length) / 1000, -times[:, -1] / 1000
    to_zero = np.full(len(values), np.inf)
    if is_counter:
        change += np.where(values[:, 1:] < values[:, :-1], values[:, :-1], 0).sum(axis=1)
        grows = (change > 0) & (values[:, 0] >= 0)
        to_zero = np.where(grows, covered * (values[:, 0] / change), np.inf)
    spacing = covered / (values.shape[1] - 1)
    if version == 2:
        to_start = np.fmin(to_start, to_zero)
    to_start = np.fmin(np.where(to_start < spacing * 1.1, to_start, spacing / 2), to_zero)
    to_end = np.where(to_end < spacing * 1.1, to_end, spacing / 2)
    return np.asarray(change * ((covered + to_start + to_end) / covered))
