"""The nearest-neighbour detector in plain NumPy, written from its definition.

It sorts every distance afresh, and shares no search with the fast detector. Attacks are replayed
through it.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.families.detectors import Verdicts
from poisonbound.families.neighbours.design import Design, Space


@dataclass(eq=False)
class PlainNeighbours:
    """`limit` is the space, the points and the widened radius of a drift budget.

    `records` are the stored rows if the scales are refitted, and are not read otherwise.
    """

    design: Design
    numeric: Flags
    space: Space
    records: Matrix
    points: Matrix
    radius: float
    limit: tuple[Space, Matrix, float] | None

    def judge(self, records: Matrix) -> Verdicts:
        """Test the records. Nothing is learned."""
        scores = _ranked(self.space.apply(records), self.points, self.design.neighbours)
        accepted = scores <= self.radius
        if self.limit:
            space, points, radius = self.limit
            accepted &= _ranked(space.apply(records), points, self.design.neighbours) <= radius
        return Verdicts(scores, accepted)

    def offer(self, records: Matrix, *, batch: bool = False) -> Verdicts:
        """Test and learn records, retraining after each one or, with `batch`, after the last."""
        if batch or not len(records):
            return self._round(records)
        scores, accepted = zip(*(self._round(each[None]) for each in records), strict=True)
        return Verdicts(np.concatenate(scores), np.concatenate(accepted))

    def _round(self, records: Matrix) -> Verdicts:
        verdicts, design = self.judge(records), self.design
        learned = records if design.learns_all else records[verdicts.accepted]
        if not len(learned):
            return verdicts
        first = len(learned) if design.slides else 0
        if design.refits_scales:
            self.records = np.concatenate([self.records, learned])[first:]
            self.space = design.space_of(self.records, self.numeric)
            self.points = self.space.apply(self.records)
        else:
            self.points = np.concatenate([self.points, self.space.apply(learned)])[first:]
        if design.refits_radius:  # Each stored point is its own nearest, which does not count.
            own = np.sort(_ranked(self.points, self.points, design.neighbours + 1))
            self.radius = own[math.ceil((1 - Fraction(str(design.false_alarms))) * len(own)) - 1]
        return verdicts


def _ranked(points: Matrix, stored: Matrix, rank: int) -> Vector:
    return np.array([np.sort(np.linalg.norm(stored - x, axis=1))[rank - 1] for x in points])
