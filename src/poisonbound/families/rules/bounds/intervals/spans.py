"""Which ticks of its source a range holds, at any phase in a box."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from math import gcd
from typing import TypeAlias

from poisonbound.families.rules.bounds.alignments import Alignment
from poisonbound.families.rules.graph import Clock, Op
from poisonbound.families.rules.question import Question

Span: TypeAlias = tuple[int, int, int, int]
"""The least and greatest first tick, then the least and greatest tick after the last."""

NEVER = -(2**62)


class Reader:
    """The range of node `at`.

    `times` are those of the source's samples before the start, if it is data. `begin` is when
    groups were first evaluated, or None if nothing is known of the time before the start.
    """

    def __init__(
        self, question: Question, box: Alignment, at: int, times: Sequence[int], begin: int | None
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
        self._is_data, self._has_past = clock is None, begin is not None
        self._is_instant = node.op is Op.LATEST
        self._skip_now = int(source >= at and not offset)
        self._back = length + (question.graph.version == 2)
        self.begun = _begun(box, clock, begin)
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

    def time(self, tick: int) -> int:
        """The time of a tick of the source, phase aside."""
        return self.times[tick] if tick < 0 and self._is_data else tick * self.spacing

    def _span(self, tick: int) -> Span | None:
        """None if the range may hold samples whose times are unknown."""
        if self._cached[0] == tick:
            return self._cached[1]
        early, late = tick * self.interval + self.early, tick * self.interval + self.late
        if self.is_unknown or (self.is_free and late >= 0):
            return None
        after, back, skip = self._after, self._back, self._skip_now
        if not self._has_past and (early - skip if self._is_instant else early - back + 1) < 0:
            return None
        sure, doubtful = after(late - back), after(early - skip)
        if self._is_instant and back - skip >= self.spacing and (doubtful > 0 or not self._is_data):
            # The range is as long as the spacing, so at each phase it holds the latest tick.
            sure = min(sure, doubtful - 1)
        first = max(after(early - back), self.begun[0])
        span = first, max(sure, self.begun[1]), doubtful, after(late - skip)
        self._cached = tick, span
        return span

    def _after(self, time: int) -> int:
        """The first tick of the source that is later than `time`."""
        if time < 0 and self._is_data:
            return bisect_right(self.times, time) - len(self.times)
        return time // self.spacing + 1


def _begun(box: Alignment, clock: Clock | None, begin: int | None) -> tuple[int, int]:
    """The first tick at which a group may have been evaluated, and the first at which it was."""
    if begin is None:
        return 0, 0
    if clock is None or clock.group is None:
        return NEVER, NEVER
    least, most = box.delay(clock)
    return -((most - begin) // clock.interval), -((least - begin) // clock.interval)
