"""How soon a column can become constant, or a covariance singular, from consecutive states."""

from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.families.refitted.constant_columns import records_to_constant
from poisonbound.families.refitted.design import Design
from poisonbound.families.refitted.singular import records_to_singular

SLACK = 8
"""A count is worked out again once it may have fallen by one part in this many."""
MOST_LOOKS = 64
"""Unless the oldest row leaves first, a window is read at most so often as it turns over."""


@dataclass(eq=False)
class Collapse:
    """It follows a window through some states. Each row that leaves lowers a count by at most 1.

    There is a count for each column, or under a covariance a single one.

    Attributes
    ----------
    places
        For each count, the state in which it was found to be least.
    scatter
        Under a covariance, a diagonal matrix that the window's scatter exceeds below the count.
    due
        `look` must be called in the first state by which this many rows have left.
    """

    design: Design
    places: Counts
    scatter: Vector
    due: float
    _dues: Vector
    _zero_at: Vector
    _least_seen: Vector
    _least: Vector

    @staticmethod
    def unseen(design: Design) -> "Collapse":
        """Before the first state. Only a window loses rows, so any other detector is never due."""
        followed = (np.ones(1, bool) if design.covariance else design.numeric) & design.evicts
        dues, never = np.where(followed, 0, np.inf), np.full((3, len(followed)), np.inf)
        scatter = np.full(len(design.numeric), np.inf)
        return Collapse(design, np.zeros(len(dues), int), scatter, dues.min(), dues, *never)

    def look(self, place: int, rows: Matrix, radius: float, left: tuple[int, int]) -> None:
        """Read a state's window. `left` counts the rows gone by the state before, and by this."""
        design, chosen = self.design, np.flatnonzero(self._dues <= left[1])
        if design.covariance:
            after, scatter = records_to_singular(design, rows, radius)
            counts, self.scatter = np.full(1, 1.0 * after), np.minimum(self.scatter, scatter)
        else:
            counts = records_to_constant(design, rows[:, chosen])
        self._least, self._zero_at[chosen] = self.soonest(left[0]), left[1] + counts
        self.places[chosen[counts < self._least_seen[chosen]]] = place
        self._least_seen[chosen] = np.minimum(self._least_seen[chosen], counts)
        shortest = max(len(rows) // MOST_LOOKS * (design.policy != "oldest-out"), 1)
        waits = np.maximum(counts // SLACK, shortest)
        self._dues[chosen] = np.where(counts > 1, left[1] + waits, np.inf)  # No floor is below 1.
        self.due = self._dues.min()

    def soonest(self, left: int) -> Vector:
        """A floor on each count in every state, up to the one by which `left` rows have gone."""
        return np.maximum(np.minimum(self._least, self._zero_at - left), 0)
