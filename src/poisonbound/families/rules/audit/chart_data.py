"""What a chart of one series shows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Vector
from poisonbound.families.rules.attacks.scene import samples_with
from poisonbound.families.rules.audit.exporting import question_of
from poisonbound.families.rules.audit.results import Finding
from poisonbound.families.rules.audit.series import Series, levels_of
from poisonbound.families.rules.audit.threshold import alerting_region
from poisonbound.families.rules.backtest import backtest
from poisonbound.families.rules.timeline import Samples

_MOMENTS, _LEVELS = 400, 250


@dataclass(frozen=True, eq=False)
class Course:
    """A series' `levels` at its `times`, which are the attacker's from `start` on.

    Attributes
    ----------
    alerting
        For each level in `grid` and each of the `moments`, whether an alert's condition holds.
    firing
        The evaluations at which an alert was firing.
    """

    times: Counts
    levels: Vector
    start: int
    moments: Counts
    grid: Vector
    alerting: Flags
    firing: Counts


def history_course(series: Series) -> Course:
    """The whole history."""
    return _course(series, series.history, int(series.samples.times[0]), series.end, None)


def attack_course(series: Series, finding: Finding) -> Course:
    """An attack, after half as much history."""
    assert finding.values is not None
    samples = samples_with(question_of(series, finding), finding.values)
    before = max(len(finding.values) // 2, 30) * series.interval
    return _course(series, samples, finding.start - before, finding.start, finding.target)


def _course(
    series: Series, samples: dict[int, Samples], since: int, start: int, target: float | None
) -> Course:
    own = samples[series.node]
    times, levels = own.times[series.is_counter :], levels_of(own, series.is_counter)
    times, levels = times[times >= since], levels[times >= since]
    first, last = min(int(each.times[0]) for each in samples.values()), int(times[-1])
    run = backtest(series.graph, samples, first, last)
    moments = np.linspace(min(times[0], last - 1), last, _MOMENTS).astype(np.int64)
    region = partial(alerting_region, series, run, moments)
    low, high = _extent(levels[np.isfinite(levels)], series.levels, target)
    low, high = _with_threshold(region, low, high) if target is None else (low, high)
    margin = (high - low) * 0.25 or abs(high) or 1
    grid = np.linspace(low - margin, high + margin, _LEVELS)
    firing = np.concatenate([alert.ticks[alert.firing] for alert in run.alerts])
    return Course(times, levels, start, moments, grid, region(grid), firing[firing >= times[0]])


def _extent(levels: Vector, history: Vector, target: float | None) -> tuple[float, float]:
    """An attack's spike is cut off, or it would flatten all else."""
    low, high = levels.min(), levels.max()
    if target is None:
        return low, high
    usual = np.append(history[np.isfinite(history)], target)
    return max(low, usual.min() - np.ptp(usual)), min(high, usual.max() + np.ptp(usual))


def _with_threshold(
    region: Callable[[Vector], Flags], low: float, high: float
) -> tuple[float, float]:
    """The same extent, widened to where the threshold usually is if that is not far off."""
    room = 2 * max(high - low, abs(low), abs(high))
    grid = np.linspace(low - room, high + room, _LEVELS)
    edges = grid[np.nonzero(np.diff(region(grid), axis=0))[0]]
    lowest, highest = np.quantile(edges, [0.1, 0.9]) if len(edges) else (low, high)
    return min(low, lowest), max(high, highest)
