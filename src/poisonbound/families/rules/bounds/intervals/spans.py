"""Which ticks of its source a range holds, at any phase in a box."""

from bisect import bisect_right
from collections.abc import Callable
from math import gcd
from typing import Protocol, TypeAlias

from poisonbound.families.rules.bounds.alignments import Alignment
from poisonbound.families.rules.bounds.intervals.holes import Holes
from poisonbound.families.rules.graph import Clock, Op
from poisonbound.families.rules.question import Fault, Question

Span: TypeAlias = tuple[int, int, int, int]
"""The least and greatest first tick, then the least and greatest tick after the last."""

NEVER = -(2**62)


class Times(Protocol):
    """The time from the start to each sample before it."""

    def __len__(self) -> int: ...
    def __getitem__(self, at: int, /) -> int: ...


class Reader:
    """The range of node `at`.

    `times` are the earliest and the latest of the source's samples before the start, if it is
    data. Without `has_past`, nothing is known of the time before the start. It has `holes` only if
    it is an instant selector on data, and the question has gaps.
    """

    def __init__(
        self,
        question: Question,
        box: Alignment,
        at: int,
        times: tuple[Times, Times],
        has_past: bool,
    ) -> None:
        node = question.graph.nodes[at]
        assert node.range
        assert node.clock
        source, length, offset = node.range
        clock = question.graph.nodes[source].clock
        self.length, self.times = length, times
        self.interval = node.clock.interval
        self.spacing = clock.interval if clock else question.interval
        self.early, self.late = (delay - offset for delay in box.delay(node.clock, clock))
        self.is_free = clock is None and source != question.signal
        self.is_unknown = offset < 0
        self._is_data, self.has_past = clock is None, has_past
        self._is_instant = node.op is Op.LATEST
        has_gaps = self._is_instant and self._is_data and Fault.GAP in question.faults
        self.holes = Holes(question, source) if has_gaps and source in question.history else None
        self._skip_now = int(source >= at and not offset)
        self._back = length + (question.graph.version == 2)
        self.begun = _begun(question, box, clock) if has_past else (0, 0)
        self.span: Callable[[int], Span | None] = self._span
        self._cached: tuple[int, Span | None] = (NEVER, None)

    @property
    def reach(self) -> int:
        """The greatest time of a tick that is read less that of the reader's, phases aside."""
        step = gcd(self.interval, self.spacing)
        return (self.late - self._skip_now) // step * step

    @property
    def is_in_step(self) -> bool:
        """Whether it selects the source's tick of the same number, once that has begun."""
        return (
            self._is_instant
            and not self._is_data
            and self.interval == self.spacing
            and self._skip_now <= self.early
            and self.late < min(self.spacing, self._back)
        )

    def time(self, tick: int) -> tuple[int, int]:
        """The earliest and the latest time of a tick of the source, phase aside."""
        if tick < 0 and self._is_data:
            return self.times[0][tick], self.times[1][tick]
        return tick * self.spacing, tick * self.spacing

    def between(self, first: int, last: int) -> tuple[int, int]:
        """The least and the greatest time from one tick of the source to a later one."""
        begin, end = self.time(first), self.time(last)
        return max(end[0] - begin[1], 1), end[1] - begin[0]

    def _span(self, tick: int) -> Span | None:
        """None if the range may hold samples whose times are unknown."""
        if self._cached[0] == tick:
            return self._cached[1]
        early, late = tick * self.interval + self.early, tick * self.interval + self.late
        if self.is_unknown or (self.is_free and late >= 0):
            return None
        after, back, skip = self._after, self._back, self._skip_now
        if not self.has_past and (early - skip if self._is_instant else early - back + 1) < 0:
            return None
        sure, doubtful = after(late - back, 0), after(early - skip, 1)
        if self._is_instant and back - skip >= self.spacing and (doubtful > 0 or not self._is_data):
            # The range is as long as the spacing, so at each phase it holds the latest tick.
            sure = min(sure, doubtful - 1)
        first = max(after(early - back, 1), self.begun[0])
        span = first, max(sure, self.begun[1]), doubtful, after(late - skip, 0)
        self._cached = tick, span
        return span

    def _after(self, time: int, side: int) -> int:
        """The first tick of the source whose earliest (0) or latest (1) time is after `time`."""
        if time < 0 and self._is_data:
            return bisect_right(self.times[side], time) - len(self.times[side])
        return time // self.spacing + 1


def _begun(question: Question, box: Alignment, clock: Clock | None) -> tuple[int, int]:
    """The first tick at which a group may have been evaluated, and the first at which it was."""
    if clock is None or clock.group is None:
        return NEVER, NEVER
    least, most = box.delay(clock)
    late, early = (min(question.first_evaluation - int(x), 0) for x in question.starts[[0, -1]])
    return -((most - early) // clock.interval), -((least - late) // clock.interval)
