"""The series of the data: the history, and then whatever the attacker may send."""

from collections.abc import Sequence
from math import inf

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.families.rules.bounds.intervals import arithmetic, changes
from poisonbound.families.rules.bounds.intervals.series import Series, Trail
from poisonbound.families.rules.bounds.intervals.values import (
    ABSENT,
    LARGEST,
    MAY_BE_ABSENT,
    MAY_BE_NAN,
    NAN,
    Value,
    exactly,
    rounding,
    size,
    widened,
)
from poisonbound.families.rules.question import Fault, Question

_LONGEST_COUNT = 2**20
"""A counter's increments may be rounded as they would be after this many of the largest."""
_FLAGS = {Fault.NAN: MAY_BE_NAN, Fault.GAP: MAY_BE_ABSENT}


def past(question: Question, at: int) -> tuple[Sequence[int], Sequence[float]]:
    """The samples of a data node before the start. Their times are counted from the start."""
    if at not in question.history:
        return (), ()
    times, values = question.history[at]
    count = int(np.searchsorted(times, question.start))
    before = np.ascontiguousarray(values[:count], dtype=np.float64)
    return (times[:count] - question.start).astype(np.int64).data, before.data


def gains_of(source: Series, first: int) -> Series:
    """The increment of a counter at each tick, since the last one at which it was present."""

    def gain(tick: int) -> Value:
        value = source[tick]
        if value[0] > value[1]:
            return ABSENT
        for earlier in range(tick - 1, first - 1, -1):
            source.trail.budget.spend(1)
            if (before := source[earlier])[0] <= before[1]:
                low, high, flags = changes.increment(before, value)
                return low, high, flags | value[2]
        return -inf, inf, value[2] | MAY_BE_NAN

    gains = source.beside()
    gains.compute = gain
    return gains


def _last_samples(question: Question) -> tuple[Value, Vector]:
    """The signal's last sample before any start, and the seconds from it to each start."""
    times, values = question.history[question.signal]
    places = np.searchsorted(times, question.starts) - 1
    if places[0] < 0:
        return exactly(0.0), np.zeros(0)
    lasts = values[places]
    last = (float(lasts.min()), float(lasts.max()), 0)
    gaps = (question.starts - times[places]) / 1000
    return last if np.isfinite(lasts).all() else exactly(np.nan), gaps


class Signal:
    """The attacked series. `chosen` holds what the attacker picks: samples, or increments.

    Each sample from tick `held_from` on is the target. Before, it is anything in the range, or
    one of the question's faults.
    """

    def __init__(self, question: Question, trail: Trail, has_past: bool) -> None:
        self.held_from = inf
        self._resets = Fault.RESET in question.faults
        times, self._history = past(question, question.signal)
        self.samples = self.chosen = Series(trail, question.interval, 0)
        target, low, high = question.target, question.low, question.high
        self.held = exactly(target)
        flags = sum(_FLAGS.get(fault, 0) for fault in question.faults)
        end = inf if flags & MAY_BE_NAN else LARGEST
        self.free = max(min(low, target), -end), min(max(high, target), end), flags
        recent = np.array(self._history[-61:])
        if question.is_counter:
            recent = np.diff(recent[np.isfinite(recent)]) / question.interval * 1000
        self.is_surge = bool(2 * np.sum(recent > target) <= len(recent))
        self._first: tuple[Value, Value] | None = None
        if question.is_counter:
            self._count(question, times, has_past)
        else:
            self.samples.compute = lambda at: self.sent(at) if at >= 0 else self._recorded(at)
        self.chosen.is_learned = True

    def sent(self, tick: int) -> Value:
        if tick >= self.held_from:
            return self.held_at(tick)
        return self._first[1] if self._first and tick == 0 else self.free

    def held_at(self, tick: int) -> Value:
        return self._first[0] if self._first and tick == 0 else self.held

    def slip(self, gains: Series, first: int, last: int) -> float:
        """The rounding error that resets in the lead can cause in the increase between two ticks.

        Prometheus takes the last total less the first, and adds each total before a reset. A
        first total that is large enough swallows all the increments.
        """
        is_lead = max(first + 1, 0) < min(last + 1, self.held_from)
        may_reset = self._resets and is_lead and gains is self.chosen
        return rounding(last - first) * size(self.samples[first]) if may_reset else 0.0

    def _recorded(self, tick: int) -> Value:
        return exactly(self._history[tick])

    def _count(self, question: Question, times: Sequence[int], has_past: bool) -> None:
        last, gaps = _last_samples(question)
        doubt = last[2]
        seconds = question.interval / 1000
        most = self.free[1] if self.free[1] < LARGEST else abs(question.target)
        error = rounding(0) / 16 * (size(last) + _LONGEST_COUNT * most * seconds)
        if self._resets:
            self.free = 0.0, *self.free[1:]  # A reset can hide some of an increment.

        def scaled(rate: Value, least: float, greatest: float) -> Value:
            low, high = max(rate[0], 0.0) * least, max(rate[1], 0.0) * greatest
            return max(low - error, 0.0) if low < inf else 0.0, min(high + error, LARGEST), rate[2]

        # After a gap in the history, the first increment may cover the gap or one interval.
        gap = float(gaps.min(initial=seconds)), float(gaps.max(initial=seconds))
        self._first = scaled(self.held, *gap), scaled(self.free, *gap)
        self.held, self.free = (scaled(rate, seconds, seconds) for rate in (self.held, self.free))
        is_known = has_past and len(gaps) and not doubt
        base = last if is_known else (-inf if doubt else min(last[0], 0.0), LARGEST, doubt)
        recorded = gains_of(self.samples, -len(times)).compute
        self.chosen = self.samples.beside()
        self.chosen.compute = lambda tick: self.sent(tick) if tick >= 0 else recorded(tick)

        def total(tick: int) -> Value:
            if tick < 0:
                return self._recorded(tick)
            before, gain = self.samples[tick - 1] if tick else base, self.chosen[tick]
            if gain is ABSENT or gain is NAN:
                return gain
            if before[2]:  # The counter ran on unseen, and no alert has limited that.
                return min(base[0], 0.0), LARGEST, gain[2] | doubt
            low, high, flags = widened(*arithmetic.add(before, gain), 2.0**-51)
            return (
                min(low, 0.0) if self._resets and tick < self.held_from else low,
                min(high, LARGEST),
                flags,
            )

        self.samples.compute = total
        self.samples.compute_in_order(0)
