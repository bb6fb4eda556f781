"""The running nearest-neighbour detector. Learning makes new arrays, so a copy costs nothing."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.families.detectors import Verdicts
from poisonbound.families.neighbours.design import Design, Space
from poisonbound.families.neighbours.own_scores import OwnScores
from poisonbound.geometry.clouds import lengths
from poisonbound.geometry.nearest import distances_between, nearest_distances

_BLOCK = 256
_CALL_WORK = 200_000
"""What a round costs beside its arithmetic, in coordinates."""


class Limit(NamedTuple):
    """A drift budget: the first fit, frozen, with a wider radius. It must accept a record too."""

    space: Space
    points: Matrix
    radius: float


@dataclass(eq=False)
class Neighbours:
    """`records` and `points` hold the same stored rows, the oldest first.

    Only a detector that refits its scales needs the records. Any other keeps none of their columns.
    """

    design: Design
    numeric: Flags
    space: Space
    records: Matrix
    points: Matrix
    radius: float
    own: OwnScores | None = None
    limit: Limit | None = None

    @staticmethod
    def start(
        design: Design, numeric: Flags, space: Space, window: Matrix, radius: float
    ) -> "Neighbours":
        """Fit on `window`. `space` and `radius` count only if the design does not refit them."""
        detector = Neighbours(design, numeric, space, window, window, radius).holding(window)
        if design.drift_budget is not None:
            wider = (1 + design.drift_budget) * detector.radius
            detector.limit = Limit(detector.space, detector.points, wider)
        return detector

    def holding(self, records: Matrix) -> Self:
        """The detector retrained on these records alone, within the same limit."""
        design, own, radius = self.design, None, self.radius
        space = design.space_of(records, self.numeric) if design.refits_scales else self.space
        points = space.apply(records)
        if design.refits_radius:
            own = OwnScores.of(points, design)
            radius = own.radius
        kept = self._kept(records)
        return replace(self, space=space, records=kept, points=points, radius=radius, own=own)

    def copy(self) -> Self:
        """A detector in the same state that learns on its own."""
        return replace(self)

    def near(self, target: Vector, most: int) -> Self:
        """A quicker copy that accepts no more than this one does, now or after any records."""
        design = self.design
        if design.slides or design.refits_radius or design.refits_scales:
            return self.copy()
        kept = np.argsort(lengths(self.points - self.space.apply(target[None])))[:most]
        return replace(self, points=self.points[kept], records=self.records[kept])

    def nearest(self, records: Matrix) -> Matrix:
        """Each record's distances to its k nearest stored ones, in rising order."""
        return nearest_distances(self.space.apply(records), self.points, self.design.neighbours)

    def nearest_at_first(self, records: Matrix) -> Matrix:
        """The same in the first fit, which only a detector with a `limit` remembers."""
        assert self.limit
        points = self.limit.space.apply(records)
        return nearest_distances(points, self.limit.points, self.design.neighbours)

    def judge(self, records: Matrix) -> Verdicts:
        """Scores are in radii. Nothing is learned."""
        return self._verdicts(self.nearest(records)[:, -1], self._within_limit(records))

    def offer(self, records: Matrix, *, batch: bool = False) -> Verdicts:
        """Test and learn records, retraining after each one or, with `batch`, after the last."""
        if batch or len(records) < 2:
            return self._round(records)
        refits = self.design.refits_radius or self.design.refits_scales
        size, send = (1, self._round) if refits else (_BLOCK, self._rounds)
        parts = [send(records[start : start + size]) for start in range(0, len(records), size)]
        return Verdicts(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def round_work(self) -> float:
        """About how many coordinates one round of one record touches."""
        design, (count, width) = self.design, self.points.shape
        passes = 2.0 + 3 * design.refits_radius
        if design.refits_scales:
            passes += 10 + self.space.mapping.mixing.size * (2 + 30 * width / count) / width / 8
            passes += count / 8 * design.refits_radius
        return float(_CALL_WORK + passes * count * (width + 8))

    def _round(self, records: Matrix) -> Verdicts:
        verdicts = self.judge(records)
        self._learn(records if self.design.learns_all else records[verdicts.accepted])
        return verdicts

    def _rounds(self, records: Matrix) -> Verdicts:
        """One round for each record. Only the stored points that may change are read one by one."""
        design, points = self.design, self.space.apply(records)
        leaving, count = self.points[: len(points) * design.slides], design.neighbours
        staying = nearest_distances(points, self.points[len(leaving) :], count)
        changing = distances_between(points, np.vstack([leaving, points]))
        held, first, stop = np.arange(changing.shape[1]), 0, len(leaving)
        found, allowed = np.empty(len(points)), self._within_limit(records)
        for row, distances in enumerate(changing):
            every = np.concatenate([staying[row], distances[held[first:stop]]])
            every.partition(count - 1)
            found[row] = every[count - 1]
            if design.learns_all or (found[row] <= self.radius and allowed[row]):
                held[stop] = len(leaving) + row
                first, stop = first + design.slides, stop + 1
        self._learn(records[held[len(leaving) : stop] - len(leaving)])
        return self._verdicts(found, allowed)

    def _learn(self, records: Matrix) -> None:
        if not len(records):
            return
        gone = len(records) * self.design.slides
        self.records = np.vstack([self.records, self._kept(records)])[gone:]
        if self.design.refits_scales:
            vars(self).update(vars(self.holding(self.records)))
            return
        every = np.vstack([self.points, self.space.apply(records)])
        self.points = every[gone:]
        if self.own:
            self.own = self.own.after(every, gone, self.design)
            self.radius = self.own.radius

    def _kept(self, records: Matrix) -> Matrix:
        return records if self.design.refits_scales else records[:, :0]

    def _within_limit(self, records: Matrix) -> Flags:
        if self.limit is None:
            return np.ones(len(records), bool)
        return self.nearest_at_first(records)[:, -1] <= self.limit.radius

    def _verdicts(self, distances: Vector, allowed: Flags) -> Verdicts:
        scores = distances / max(self.radius, 1e-100)
        return Verdicts(scores, (distances <= self.radius) & allowed)
