"""Fold a range of a series in constant time on average, as the range slides."""

from collections.abc import Callable
from itertools import accumulate
from typing import Generic, TypeVar

from poisonbound.families.rules.bounds.intervals.series import Series
from poisonbound.families.rules.bounds.intervals.spans import Span
from poisonbound.families.rules.bounds.intervals.values import ABSENT, Value, perhaps

Summary = TypeVar("Summary")


class Sliding(Generic[Summary]):
    """Keeps the folds from an anchor back to each earlier tick, and on to each later one.

    Nothing is ever subtracted, so a huge sample leaves no error behind. `merge` is associative and
    commutative, and an absent value changes nothing.
    """

    def __init__(
        self,
        source: Series,
        leaf: Callable[[Value], Summary],
        merge: Callable[[Summary, Summary], Summary],
    ) -> None:
        self.source, self.leaf, self.merge = source, leaf, merge
        self.nothing = leaf(ABSENT)
        self._anchor = self._settled = 0
        self._before, self._after = [self.nothing], [self.nothing]
        self._version = -1

    def over(self, span: Span) -> Summary:
        """Ticks that the range holds only at some phases count as perhaps absent."""
        first, sure, doubtful, stop = span
        total = self.between(sure, doubtful)
        if first < sure or doubtful < stop:
            for tick in edge_ticks(span):
                total = self.merge(total, self.leaf(perhaps(self.source[tick])))
        return total

    def between(self, first: int, stop: int) -> Summary:
        if first >= stop:
            return self.nothing
        source = self.source
        if self._version != source.trail.version:
            if self._settled < self._anchor:
                self._before = []
            else:
                del self._after[self._settled - self._anchor + 1 :]
            self._version, self._settled = source.trail.version, source.first_open()
        if not 0 <= self._anchor - first < len(self._before) or stop < self._anchor:
            self._anchor_at(first, stop)
        after, anchor = self._after, self._anchor
        for tick in range(anchor + len(after) - 1, stop):
            after.append(self.merge(after[-1], self.leaf(source[tick])))
        return self.merge(self._before[anchor - first], after[stop - anchor])

    def _anchor_at(self, first: int, stop: int) -> None:
        # A trial runs ahead of the scan, so leave room for the range to come back a little.
        anchor = stop - (stop - first) // 8
        anchor = min(anchor, self._settled) if first <= self._settled else anchor
        self.source.trail.budget.spend(anchor - first)
        leaves = [self.leaf(self.source[tick]) for tick in range(first, anchor)]
        self._before = list(accumulate(reversed(leaves), self.merge, initial=self.nothing))
        self._anchor, self._after = anchor, [self.nothing]


def edge_ticks(span: Span) -> list[int]:
    """The ticks that a range holds only at some phases."""
    first, sure, doubtful, stop = span
    return [*range(first, min(sure, stop)), *range(max(sure, doubtful), stop)]


def gathered(source: Series, span: Span) -> list[Value]:
    """The values that a range may hold, oldest first."""
    first, sure, doubtful, stop = span
    source.trail.budget.spend(max(stop - first, 0))
    values = (source[t] if sure <= t < doubtful else perhaps(source[t]) for t in range(first, stop))
    return [value for value in values if value[0] <= value[1]]
