"""Series of intervals that are computed on demand, and can be taken back.

Time is in milliseconds from the start. Tick k of a clock is at k intervals plus the clock's phase,
so the history has negative ticks, and the attacker's first sample is tick 0 of the signal.
"""

from collections.abc import Callable
from typing import NamedTuple

from poisonbound.families.rules.bounds.intervals.pasts import Past
from poisonbound.families.rules.bounds.intervals.values import UNKNOWN, Value


class OutOfWorkError(Exception):
    """The budget of work is spent."""


class Budget:
    """Counts computed intervals, so that where a scan stops does not depend on the machine."""

    def __init__(self, left: int) -> None:
        self.left = left

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise OutOfWorkError


class Trail:
    """The open entries, in the order of their computing.

    An entry is open if it may depend on the sample at `now` or a later one. All others are settled
    and never change. `version` rises whenever open entries are taken back.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.now = 0
        self.version = 0
        self.entries: list[tuple[Series, int]] = []

    def clear(self) -> None:
        for series, tick in self.entries:
            del series[tick]
        self.entries.clear()
        self.version += 1

    def assume(self, series: "Series", tick: int, value: Value) -> None:
        """Replace an open entry, and forget whatever was computed after it."""
        series[tick]
        entries = self.entries
        while entries[-1][0] is not series or entries[-1][1] != tick:
            other, at = entries.pop()
            del other[at]
        series[tick] = value
        self.version += 1

    def learned(self, since: int = 0) -> list[tuple["Series", int]]:
        """The newest open entry of each series that is worth narrowing, from a place on."""
        found = {id(entry[0]): entry for entry in self.entries[since:] if entry[0].is_learned}
        return list(found.values())

    def settle(self, now: int) -> None:
        """Keep for good the entries that depend only on samples before `now`."""
        self.now = now
        self.entries = [(series, tick) for series, tick in self.entries if series.is_open(tick)]
        self.clear()


class Pause(NamedTuple):
    """At one of these ticks at least, a series lies within the interval given for that tick."""

    first: int
    last: int
    quiet: list[tuple[int, Value]]


class Series(dict[int, Value]):
    """The interval at each tick.

    Attributes
    ----------
    reach
        Tick k depends on no sample later than ``k * interval + reach``.
    is_learned
        Whether later ticks of some node read it, so that narrowing it can help.
    pauses
        In order, and never overlapping.
    past
        With several starts, what is known of the negative ticks beyond their intervals.
    """

    __slots__ = ("compute", "interval", "is_learned", "past", "pauses", "reach", "trail")

    def __init__(self, trail: Trail, interval: int, reach: int) -> None:
        self.trail, self.interval, self.reach = trail, interval, reach
        self.compute: Callable[[int], Value] = lambda _: UNKNOWN
        self.is_learned = False
        self.pauses: list[Pause] = []
        self.past: Past | None = None

    def __missing__(self, tick: int) -> Value:
        value = self[tick] = self.compute(tick)
        trail = self.trail
        trail.budget.left -= 1
        if tick * self.interval + self.reach >= trail.now:
            trail.entries.append((self, tick))
        return value

    def is_open(self, tick: int) -> bool:
        return tick * self.interval + self.reach >= self.trail.now

    def first_open(self) -> int:
        return -((self.reach - self.trail.now) // self.interval)

    def beside(self) -> "Series":
        """A new series with the same ticks, to be derived from this one."""
        return Series(self.trail, self.interval, self.reach)

    def recall(self, past: Past) -> None:
        """Take from `past` the ticks that it covers."""
        compute, self.past = self.compute, past if past.stop >= 0 else None
        self.compute = lambda tick: past.value(tick) if tick < past.stop else compute(tick)

    def compute_in_order(self, first: int) -> None:
        """Fill earlier ticks first, so that a series which reads its own past recurses little."""
        compute = self.compute

        def in_order(tick: int) -> Value:
            begin = tick
            while begin > first and begin - 1 not in self:
                begin -= 1
            for earlier in range(begin, tick):
                self[earlier]
                self.trail.budget.spend(0)
            return compute(tick)

        self.compute = in_order
