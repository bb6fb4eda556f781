"""How an attack's records are split into rounds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Counts, Flags


@dataclass(frozen=True, eq=False)
class Schedule:
    """At most `length` records. `ends` counts those sent as each round ends.

    Without `ends`, every round holds `size` records.
    """

    length: int
    ends: Counts | None = None
    size: int = 1

    @staticmethod
    def even(length: int, rounds: int) -> "Schedule":
        """Rounds of equal size, as nearly as whole records allow."""
        return Schedule._ending_at(np.arange(1, rounds + 1) * length // rounds)

    @staticmethod
    def geometric(length: int, rounds: int, held: int) -> "Schedule":
        """Rounds that each multiply the `held` records by the same factor."""
        totals = np.geomspace(held, held + length, rounds + 1)[1:]
        return Schedule._ending_at(np.rint(totals).astype(np.int64) - held)

    @staticmethod
    def stretched(sizes: Sequence[int], length: int) -> "Schedule":
        """Rounds of the given sizes, with whatever `length` adds to them in the last."""
        ends = np.minimum(np.cumsum(sizes), length)
        ends[-1] = length
        return Schedule._ending_at(ends)

    @staticmethod
    def _ending_at(ends: Counts) -> "Schedule":
        return Schedule(int(ends[-1]), np.unique(ends[ends > 0]))

    @property
    def largest_round(self) -> int:
        """The most records in any one round."""
        return self.size if self.ends is None else int(np.diff(self.ends, prepend=0).max())

    def rounds(self, sent: int, count: int) -> Counts:
        """The round, from 1, of each of the `count` records that follow the first `sent`."""
        numbers = np.arange(sent + 1, sent + count + 1)
        if self.ends is None:
            return (numbers - 1) // self.size + 1
        return np.searchsorted(self.ends, numbers) + 1

    def closes(self, sent: int, count: int) -> Flags:
        """Whether each of those records is the last of its round."""
        if self.ends is None and self.size == 1:
            return np.ones(count, bool)
        return np.diff(self.rounds(sent, count + 1)) > 0
