"""What came before any one of several starts. See docs/proofs/rule-starts.md.

Tick -k stands for the k-th tick before the start, whichever start that is. A range is summed up
for each start first, and only then bounded over the starts, so that noise averages out.
"""

from collections.abc import Callable, Hashable
from functools import cache
from math import hypot, inf, sqrt
from typing import Any, TypeVar

import numpy as np
from scipy.ndimage import maximum_filter1d

from poisonbound.core.arrays import Counts, Vector
from poisonbound.families.rules.bounds.alignments import Alignment
from poisonbound.families.rules.bounds.intervals.moments import Scatter, Sums
from poisonbound.families.rules.bounds.intervals.values import (
    MODERATE,
    TINY,
    UNKNOWN,
    Value,
    rounding,
)
from poisonbound.families.rules.graph import Node
from poisonbound.families.rules.question import Record

Summary = TypeVar("Summary")

_LONG_AGO = -(2**60)


class Windows:
    """Some values that are surely moderate numbers, and a window of them at each of `firsts`."""

    def __init__(self, lows: Vector, highs: Vector, firsts: Counts, count: int) -> None:
        self.lows, self.highs, self.firsts, self.count = lows, highs, firsts, count

    def sums(self) -> Sums:
        (low, below), (high, above) = self._totals(self.lows), self._totals(self.highs)
        ends = float(low.min() - below), float(high.max() + above)
        return self.count, *ends, float(self.lows.min()), float(self.highs.max()), 0, 0, inf, -inf

    def scatter(self) -> Scatter:
        """The differences between the windows count as part of the half-widths."""
        origin, root = float(self.lows.mean()), sqrt(self.count)
        middles, halves = (self.lows + self.highs) / 2 - origin, (self.highs - self.lows) / 2
        (totals, slip), (squares, error) = self._totals(middles), self._totals(middles**2)
        low, high = float(totals.min() - slip) / self.count, float(totals.max() + slip) / self.count
        about_mean, error = squares - totals**2 / self.count, error + 4 * slip * max(-low, high)
        least = sqrt(max(about_mean.min() - error, 0.0))
        greatest = sqrt(max(about_mean.max() + error, 0.0))
        radii, excess = self._totals(halves**2)
        radius = hypot(root * (high - low), greatest - least) / 2 + sqrt(radii.max() + excess)
        radius += rounding(0) * root * float(max(-self.lows.min(), self.highs.max()))
        return self.count, origin + (low + high) / 2, ((least + greatest) / 2) ** 2, radius**2

    def squares(self, centre: float) -> float:
        """The greatest sum of (x - centre)²."""
        totals, error = self._totals(np.maximum(centre - self.lows, self.highs - centre) ** 2)
        return float(totals.max() + error)

    def peaks(self) -> tuple[float, float, float]:
        """The least of the windows' greatest values, and the least and greatest of all values."""
        greatest = maximum_filter1d(self.lows, self.count)[self.firsts + self.count // 2]
        return float(greatest.min()), float(self.lows.min()), float(self.highs.max())

    def negated(self) -> "Windows":
        return Windows(-self.highs, -self.lows, self.firsts, self.count)

    def _totals(self, values: Vector) -> tuple[Vector, float]:
        """The sum in each window, and a bound on its error."""
        running = np.zeros(len(values) + 1)
        np.cumsum(values, out=running[1:])
        error = rounding(len(values)) * float(np.abs(values).sum()) + TINY
        return running[self.firsts + self.count] - running[self.firsts], error


class Past:
    """The ticks of one series that no attacker has a say in. `spend` is told of the work.

    Attributes
    ----------
    stop
        The first tick that is not covered.
    spread
        How many ticks lie between the first start and the last.
    earliest, latest
        For data, bounds on the time from the start to each tick, up to tick -1.
    """

    def __init__(
        self,
        record: Record,
        starts: Counts,
        node: Node,
        box: Alignment,
        spend: Callable[[int], None],
    ) -> None:
        self._record, self._starts, self._spend = record, starts, spend
        self._origins, self.stop = np.searchsorted(record.times, starts), 0
        self._is_data = node.clock is None
        if node.clock:
            step, (least, most) = node.clock.interval, box.delay(node.clock)
            self.stop = (max(node.lag - step, 0) - most - 1) // step + 1
            if node.clock.group is not None:
                first, last = (starts[[0, -1]] + (least, most) - record.times[0]) // step
                self._origins = np.arange(first, last + 1)
        self._first, self._last = int(self._origins[0]), int(self._origins[-1])
        self.spread = self._last - self._first
        self._summaries: dict[Hashable, Any] = {}
        times = cache(self._times)
        self.earliest, self.latest = (_Lazy(times, side, self._last) for side in (0, 1))

    def value(self, tick: int) -> Value:
        """What it can be before any start that has such a tick. Data has none before its record."""
        _, lows, highs, flags = self._record
        if not (0 <= self._last + tick < len(lows) and (self._is_data or self._first + tick >= 0)):
            return UNKNOWN
        part = slice(max(self._first + tick, 0), self._last + tick + 1)
        self._spend(2 + self.spread // 2000)
        either = int(np.bitwise_or.reduce(flags[part]))
        return float(lows[part].min()), float(highs[part].max()), either

    def before_last(self, tick: int) -> Value:
        """What it is before the last start."""
        _, lows, highs, flags = self._record
        at = self._last + tick
        return (lows.item(at), highs.item(at), flags.item(at)) if 0 <= at < len(lows) else UNKNOWN

    def summary(self, rule: Callable[[Windows], Summary], first: int, stop: int) -> Summary | None:
        """Of the ticks from `first` to `stop`, unless one may be absent, NaN or huge."""
        if (key := (rule, first, stop)) not in self._summaries:
            windows = self._windows(first, stop)
            self._summaries[key] = windows and rule(windows)
        found: Summary | None = self._summaries[key]
        return found

    def _windows(self, first: int, stop: int) -> Windows | None:
        if self._first + first < 0 or self._last + stop > len(self._record.times):
            return None
        part = slice(self._first + first, self._last + stop)
        lows, highs = self._record.lows[part], self._record.highs[part]
        self._spend(10 + len(lows) // 200)
        if self._record.flags[part].any() or lows.min() < -MODERATE or highs.max() > MODERATE:
            return None
        return Windows(lows, highs, self._origins - self._first, stop - first)

    def _times(self, tick: int) -> tuple[int, int]:
        """A start with no such tick counts as having had it long ago."""
        self._spend(2 + self.spread // 500)
        lacking = int(np.searchsorted(self._origins, -tick))
        times = self._record.times[self._origins[lacking:] + tick] - self._starts[lacking:]
        return _LONG_AGO if lacking else int(times.min()), int(times.max())


class _Lazy:
    """One side of the times of `count` ticks, each found when it is first read."""

    def __init__(self, times: Callable[[int], tuple[int, int]], side: int, count: int) -> None:
        self._times, self._side, self._count = times, side, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, at: int) -> int:
        return self._times(at if at < 0 else at - self._count)[self._side]
