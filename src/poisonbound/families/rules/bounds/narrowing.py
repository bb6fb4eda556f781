"""Cut from an interval the values at which an alert is surely active.

The search only proposes cuts. Each is made because the alert's margin was positive with the whole
of the removed part assumed. See docs/proofs/rule-intervals.md.
"""

from collections.abc import Callable
from math import asinh, inf, isfinite, sinh

from poisonbound.families.rules.bounds.intervals.series import Series
from poisonbound.families.rules.bounds.intervals.values import (
    ABSENT,
    NAN,
    Value,
)
from poisonbound.families.rules.bounds.margins import Margin

_FAR = 1e60
"""Beyond this, values are cut in one piece or not at all."""
_PRECISION = 1e-9
_MOST_TRIES = 48
_MOST_ROUNDS = 24


class Narrower:
    """Narrows one series for one alert, and remembers where the last cuts were.

    If the attacker chooses the series, an alert may also rule out that it is absent or NaN.
    """

    def __init__(self, series: Series, margin: Margin, unit: float, is_chosen: bool) -> None:
        self.series, self.margin = series, margin
        self._faults = (ABSENT, NAN) if is_chosen else ()
        self._ends = _End(unit), _End(unit)

    def quiet(self, tick: int, at: int) -> Value:
        """Where the series lies at its tick `at`, if the alert is not active at `tick`."""
        series, assume = self.series, self.series.trail.assume
        before = low, high, flags = series[at]
        for fault in self._faults if flags else ():
            if flags & fault[2]:
                assume(series, at, fault)
                flags -= fault[2] * (self.margin(tick) > 0)

        def margin(least: float, greatest: float) -> float:
            assume(series, at, (least, greatest, 0))
            return self.margin(tick)

        if low < high:
            high = self._ends[0].cut(margin, low, high)
            low = -self._ends[1].cut(lambda a, b: margin(-b, -a), -high, -low)
        if series[at] is not before:
            assume(series, at, before)
        return low, high, flags


class _End:
    """Lowers the high end of an interval."""

    def __init__(self, unit: float) -> None:
        self.unit = unit
        self.edge: float | None = None
        self.slope = 1.0
        self._failures = self._rest = self._single_rounds = 0
        self._uncut = -inf

    def cut(self, margin: Callable[[float, float], float], low: float, high: float) -> float:
        if self._rest and high <= self._uncut:
            self._rest -= 1
            return high
        found = high
        if high <= _FAR or (low < _FAR and margin(_FAR, high) > 0):
            found = self._rounds(margin, low, min(high, _FAR))
        if found < high:
            self._failures, self._rest = -(2**62), 0
        else:
            # An end that has never been cut is tried less often, unless it moves outwards.
            self._failures, self._uncut = self._failures + 1, high
            self._rest = min(max(self._failures - 64, 0), 16)
        return found

    def _rounds(self, margin: Callable[[float, float], float], low: float, high: float) -> float:
        """Where the sample also moves the threshold, a shorter piece can be cut further."""
        first = high
        for done in range(_MOST_ROUNDS):
            before, high = high, self._search(margin, low, high)
            if before - high <= 1e-5 * (first - high):
                self._single_rounds = 8 if done == 1 else 0
                break
            if self._single_rounds:
                self._single_rounds -= 1
                break
        return high

    def _search(self, margin: Callable[[float, float], float], low: float, high: float) -> float:
        """The least value found from which on the margin is positive, by secants and halving."""
        bad, good, tried = max(low, -_FAR), high, None
        point = self.edge if self.edge is not None and bad < self.edge < high else high
        for tries in range(_MOST_TRIES):
            found = margin(point, high)
            bad, good = (bad, point) if found > 0 else (point, good)
            if tried and tried[0] != point and 0 < (found - tried[1]) / (point - tried[0]) < inf:
                self.slope = (found - tried[1]) / (point - tried[0])
            step = _PRECISION * max(abs(point), self.unit)
            if good - bad <= 4 * step or 1e-200 < found <= 4 * step * self.slope:
                break
            tried, point = (point, found), point - found / self.slope + step
            if point >= high and good == high and tries < 2:
                point = high
            elif not (isfinite(point) and bad < point < good) or (tries > 2 and tries % 2):
                point = self._middle(bad, good) if good < high or tries > 1 else high
                point = self._middle(bad, good) if point == tried[0] else point
        self.edge = good if good < high else self.edge
        return good

    def _middle(self, low: float, high: float) -> float:
        return self.unit * sinh((asinh(low / self.unit) + asinh(high / self.unit)) / 2)
