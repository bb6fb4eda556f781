"""Where a history may hold staleness markers, which no export shows.

See docs/proofs/rule-faults.md.
"""

from bisect import bisect_left

import numpy as np

from poisonbound.families.rules.question import Question

_LATE = 1.5
"""A step of more than so many usual ones has a failed scrape in it."""


class Holes:
    """`places` are those of the samples of data node `at` after which a scrape failed."""

    def __init__(self, question: Question, at: int) -> None:
        times = question.history[at].times
        self._first, self._last = np.searchsorted(times, question.starts[[0, -1]]).tolist()
        if at == question.signal:
            steps, usual = np.diff(times[: self._last], append=question.start), question.interval
        else:
            steps = np.diff(times, append=2**62)
            usual = np.quantile(steps[:-1], 0.5, method="lower") if len(steps) > 1 else 0
        self.places: list[int] = np.flatnonzero(steps > _LATE * usual).tolist()

    def follow(self, first: int, stop: int) -> bool:
        """Whether one follows some tick from `first` to `stop` that is before any of the starts."""
        stop = min(stop, 0)
        ends = self._first + first, self._last + stop
        return first < stop and bisect_left(self.places, ends[0]) < bisect_left(
            self.places, ends[1]
        )
