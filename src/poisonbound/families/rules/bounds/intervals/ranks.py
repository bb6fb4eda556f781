"""Extremes, quantiles and first values of intervals. See docs/proofs/rule-intervals.md."""

from bisect import bisect_left, insort
from collections.abc import Iterable
from math import ceil, inf
from typing import TypeAlias

from poisonbound.families.rules.bounds.intervals.arithmetic import absolute, subtract
from poisonbound.families.rules.bounds.intervals.pasts import Windows
from poisonbound.families.rules.bounds.intervals.series import Series
from poisonbound.families.rules.bounds.intervals.sliding import MOST_PLACES, edge_ticks
from poisonbound.families.rules.bounds.intervals.spans import Span
from poisonbound.families.rules.bounds.intervals.values import (
    ABSENT,
    MAY_BE_ABSENT,
    MAY_BE_NAN,
    TINY,
    Value,
    exactly,
    hull,
    perhaps,
    rounding,
)

Peak: TypeAlias = tuple[float, float, float, int, int]
"""The greatest low end of the values that are surely numbers. Then the least low end and the
greatest high end of all, the flags that any has, and which flags are missing from any."""

_SURE_NUMBER, _SURELY_PRESENT = 1, 2


def peak_of(value: Value) -> Peak:
    low, high, flags = value
    if not flags:
        return low, low, high, 0, _SURE_NUMBER | _SURELY_PRESENT
    return -inf, low, high, flags, 0 if flags & MAY_BE_ABSENT else _SURELY_PRESENT


def trough_of(value: Value) -> Peak:
    """The least of some values is the negated greatest of the negated values."""
    return peak_of((-value[1], -value[0], value[2]))


def peak_in(windows: Windows) -> Peak:
    return *windows.peaks(), 0, _SURE_NUMBER | _SURELY_PRESENT


def trough_in(windows: Windows) -> Peak:
    return peak_in(windows.negated())


def merge_peaks(a: Peak, b: Peak) -> Peak:
    return (
        a[0] if a[0] > b[0] else b[0],
        a[1] if a[1] < b[1] else b[1],
        a[2] if a[2] > b[2] else b[2],
        a[3] | b[3],
        a[4] | b[4],
    )


def greatest(peak: Peak) -> Value:
    """Prometheus passes over NaN unless there is nothing else."""
    sure, low, high, flags, known = peak
    if known & _SURE_NUMBER:
        return sure, high, 0
    return low, high, flags & MAY_BE_NAN | (0 if known else MAY_BE_ABSENT)


def least(trough: Peak) -> Value:
    low, high, flags = greatest(trough)
    return -high, -low, flags


def first_present(values: Iterable[Value]) -> Value:
    found = ABSENT
    for value in values:
        if not value[2] & MAY_BE_ABSENT:
            return value if found is ABSENT else hull((*found[:2], found[2] & MAY_BE_NAN), value)
        found = hull(found, value)
    return found


class Ranks:
    """The low ends and the high ends of some values, each in order."""

    def __init__(self, values: Iterable[Value] = ()) -> None:
        held = [value for value in values if value[0] <= value[1]]
        self.lows, self.highs = sorted(v[0] for v in held), sorted(v[1] for v in held)
        self.doubtful = sum(v[2] & MAY_BE_ABSENT for v in held)
        self.nans = sum(v[2] & MAY_BE_NAN for v in held)

    def add(self, value: Value) -> None:
        low, high, flags = value
        if low <= high:
            insort(self.lows, low)
            insort(self.highs, high)
            self.doubtful += flags & MAY_BE_ABSENT
            self.nans += flags & MAY_BE_NAN

    def remove(self, value: Value) -> None:
        low, high, flags = value
        if low <= high:
            del self.lows[bisect_left(self.lows, low)], self.highs[bisect_left(self.highs, high)]
            self.doubtful -= flags & MAY_BE_ABSENT
            self.nans -= flags & MAY_BE_NAN

    def quantile(self, level: float, surplus: int = 0) -> Value:
        """Of these values, less any `surplus` of them."""
        lows, highs = self.lows, self.highs
        if not lows:
            return ABSENT
        sure = max(len(lows) - self.doubtful - surplus, 0)
        flags = 0 if sure else MAY_BE_ABSENT
        if not 0 <= level <= 1:
            low, high, nan = exactly(level * inf)
            return low, high, flags | nan
        if self.nans or lows[0] == -inf or highs[-1] == inf:
            flags |= MAY_BE_NAN
        last = max(sure - 1, 0)
        if self.doubtful or surplus or flags:
            # With more values present, the quantile has at least as many on each side of it.
            below, above = (max(ceil(part * last - 1e-6) - 1, 0) for part in (level, 1 - level))
            below = max(below - self.nans // MAY_BE_NAN, 0)  # NaN sorts first.
            return _outwards(lows[below], 0.0, -1), _outwards(highs[-1 - above], 0.0, 1), flags
        rank, weight = divmod(level * last, 1)
        below, above = int(rank), min(int(rank) + 1, last)
        return (
            _outwards(lows[below] * (1 - weight), lows[above] * weight, -1),
            _outwards(highs[below] * (1 - weight), highs[above] * weight, 1),
            flags,
        )


def _outwards(a: float, b: float, side: int) -> float:
    """Bound a + b, as a processor may fuse the sum with a product that made a term."""
    moved = a + b + side * (rounding(0) * abs(a) + rounding(0) * abs(b) + TINY)
    if side < 0 and a >= 0 and b >= 0:
        return max(moved, 0.0) if moved == moved else 0.0
    return moved if moved == moved else side * inf


class SlidingRanks:
    """The ranks of a sliding range of `source`."""

    def __init__(self, source: Series) -> None:
        self.source = source
        self._kept: list[tuple[int, int, Ranks]] = []

    def quantile(self, span: Span, level: float) -> Value:
        source, (_, first, stop, _) = self.source, span
        settled = max(first, min(stop, source.first_open()))
        extra = [source[tick] for tick in range(settled, stop)]
        extra += [perhaps(source[tick]) for tick in edge_ticks(span)]
        source.trail.budget.left -= len(extra)
        # The range before any start is part of a longer one before the last.
        surplus = source.past.spread if source.past and first < min(settled, 0) else 0
        ranks = self._of_settled(first - surplus, settled) if first < settled else Ranks()
        for value in extra:
            ranks.add(value)
        result = ranks.quantile(level, surplus)
        for value in extra:
            ranks.remove(value)
        return result

    def _value(self, tick: int) -> Value:
        past = self.source.past
        return past.before_last(tick) if past and tick < 0 else self.source[tick]

    def _of_settled(self, first: int, stop: int) -> Ranks:
        source = self.source
        for place, (begin, end, ranks) in enumerate(self._kept):
            if (moves := abs(first - begin) + abs(stop - end)) <= (stop - first) // 2:
                if moves:
                    # Computing the source may come back here, and must not find these ranks.
                    del self._kept[place]
                    source.trail.budget.left -= moves
                    for tick in (*range(first, begin), *range(end, stop)):
                        ranks.add(self._value(tick))
                    for tick in (*range(begin, first), *range(stop, end)):
                        ranks.remove(self._value(tick))
                    self._kept.insert(0, (first, stop, ranks))
                return ranks
        source.trail.budget.spend(stop - first)
        ranks = Ranks(map(self._value, range(first, stop)))
        self._kept = [(first, stop, ranks), *self._kept[: MOST_PLACES - 1]]
        return ranks


def median_deviation(values: list[Value]) -> Value:
    median = Ranks(values).quantile(0.5)
    if median[0] > median[1]:
        return ABSENT
    centre = median[0], median[1], median[2] & MAY_BE_NAN
    return Ranks(absolute(subtract(value, centre)) for value in values).quantile(0.5)
