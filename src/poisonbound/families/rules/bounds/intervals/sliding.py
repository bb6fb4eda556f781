"""Fold a range of a series in constant time on average, as the range slides."""

from collections.abc import Callable
from itertools import accumulate
from typing import Generic, TypeVar

from poisonbound.families.rules.bounds.intervals.pasts import Windows
from poisonbound.families.rules.bounds.intervals.series import Series
from poisonbound.families.rules.bounds.intervals.spans import Span
from poisonbound.families.rules.bounds.intervals.values import ABSENT, Value, perhaps

Summary = TypeVar("Summary")

MOST_PLACES = 8
"""A series that is read at several offsets is followed at each of them."""


class _Anchor(Generic[Summary]):
    """The folds from a tick back to each earlier one, and on to each later one."""

    def __init__(self, tick: int, nothing: Summary) -> None:
        self.tick = self.settled = tick
        self.before, self.after = [nothing], [nothing]
        self.version = -1

    def refresh(self, source: Series) -> None:
        """Forget the folds of entries that may have been taken back."""
        if self.settled < self.tick:
            del self.before[1:]
        del self.after[max(self.settled - self.tick, 0) + 1 :]
        self.version, self.settled = source.trail.version, source.first_open()


class Sliding(Generic[Summary]):
    """Nothing is ever subtracted, so a huge sample leaves no error behind.

    `merge` is associative and commutative, and an absent value changes nothing. `recall` folds
    the history before several starts at once.
    """

    def __init__(
        self,
        source: Series,
        leaf: Callable[[Value], Summary],
        merge: Callable[[Summary, Summary], Summary],
        recall: Callable[[Windows], Summary] | None = None,
    ) -> None:
        self.source, self.leaf, self.merge, self.recall = source, leaf, merge, recall
        self.nothing = leaf(ABSENT)
        self._anchors: list[_Anchor[Summary]] = []

    def over(self, span: Span) -> Summary:
        """Ticks that the range holds only at some phases count as perhaps absent."""
        first, sure, doubtful, stop = span
        total = self.between(sure, doubtful)
        if first < sure or doubtful < stop:
            edges = edge_ticks(span)
            self.source.trail.budget.spend(max(len(edges) - 2, 0))
            for tick in edges:
                total = self.merge(total, self.leaf(perhaps(self.source[tick])))
        return total

    def between(self, first: int, stop: int) -> Summary:
        if first >= stop:
            return self.nothing
        source, merge, leaf = self.source, self.merge, self.leaf
        if first < 0 and source.past and self.recall:
            known = source.past.summary(self.recall, first, min(stop, 0))
            if known is not None:
                return merge(known, self.between(0, stop))
        for anchor in self._anchors:
            if first <= anchor.tick <= stop:
                break
        else:
            anchor = self._new_anchor(first, stop)
        if anchor.version != source.trail.version:
            anchor.refresh(source)
        before, after, middle = anchor.before, anchor.after, anchor.tick
        if middle - first >= len(before):
            ticks = range(first, middle - len(before) + 1)
            source.trail.budget.spend(len(ticks))
            leaves = [leaf(source[tick]) for tick in ticks]
            before[-1:] = accumulate(reversed(leaves), merge, initial=before[-1])
        for tick in range(middle + len(after) - 1, stop):
            after.append(merge(after[-1], leaf(source[tick])))
        return merge(before[middle - first], after[stop - middle])

    def _new_anchor(self, first: int, stop: int) -> _Anchor[Summary]:
        # A trial runs ahead of the scan, so leave room for the range to come back a little.
        tick, settled = stop - (stop - first) // 8, self.source.first_open()
        anchor = _Anchor(min(tick, settled) if first <= settled else tick, self.nothing)
        self._anchors = [anchor, *self._anchors[: MOST_PLACES - 1]]
        return anchor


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
