"""A running detector over feature vectors: the face that the kernels show to Python."""

import math
from dataclasses import dataclass, replace

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.lazy_rows import Rows
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.engine.rounds import measure, stream
from poisonbound.families.sphere.engine.starting import assemble, first_state
from poisonbound.families.sphere.engine.state import State
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.snapshot import Snapshot
from poisonbound.families.sphere.space import Space
from poisonbound.geometry.linear import LinearMap, mean_of

_RANKING_WORK = {RadiusRule.QUANTILE: 4, RadiusRule.MAD: 12}
"""Ranking one stored point takes as long as touching this many coordinates."""


@dataclass(eq=False)
class Sphere:
    """A detector in a linear geometry. Records are C-contiguous float64, in the data's units."""

    retraining: Retraining
    mapping: LinearMap
    state: State
    has_kernel = False

    @staticmethod
    def start(retraining: Retraining, space: Space, window: Rows, seed: int) -> "Sphere":
        """Fit on the rows of `window`, whose centre becomes the anchor."""
        by_median = retraining.radius_rule is RadiusRule.MAD
        anchor = np.median(window, axis=0) if by_median else mean_of(window)
        mapping = space.mapping._replace(origin=anchor)
        return Sphere(
            retraining, mapping, first_state(retraining, mapping, window, space.radius, seed)
        )

    @property
    def centroid(self) -> Vector:
        """The deployed centre, in the data's units."""
        return self.mapping.undo(self.state.memory.centre)

    @property
    def radius(self) -> float:
        """The deployed radius, in the geometry's units."""
        return float(self.state.memory.tally["radius"][0])

    @property
    def count(self) -> int:
        """The window; under ``grow``, the records held so far."""
        return int(self.state.memory.tally["count"][0])

    @property
    def window(self) -> Matrix:
        """The records that an evicting policy holds."""
        return self.mapping.undo(self.state.memory.points)

    def squares_between(self, left: Matrix, right: Matrix) -> Matrix:
        """The squared distance from each left record to each right one."""
        left, right = self.mapping.apply(left), self.mapping.apply(right)
        return np.asarray((left**2).sum(1)[:, None] + (right**2).sum(1) - 2 * left @ right.T)

    def length_to(self, record: Vector) -> float:
        """One record's distance from the centre, in the geometry's units."""
        return math.hypot(*(self.mapping.apply(record) - self.state.memory.centre))

    def distances(self, records: Matrix) -> Vector:
        """Each record's distance from the centre, in radii."""
        distances = np.empty(len(records))
        refuse_row(measure(self.state, self.mapping, records, distances))
        return distances

    def offer(self, records: Matrix, *, batch: bool = False) -> Vector:
        """Test and learn records, as one round or as one each. Returns their distances in radii.

        If any record is not finite, nothing is learned.
        """
        self.reserve(len(records))
        memory, before = self.state.memory, None
        if len(records) > max(len(memory.points), 1):
            before = memory.copy()
        elif len(records) > 1:  # Checking a short batch first is cheaper than copying the window.
            self.distances(records)
        distances = np.empty(len(records))
        bad_row = stream(self.state, self.mapping, records, batch, distances)
        if bad_row >= 0 and before is not None:
            self.state = assemble(self.state.rules, before, self.state.trusted)
        refuse_row(bad_row)
        return distances

    def affordable(self, work: float, passes: int = 1) -> int:
        """How many records touch about `work` coordinates, if each is gone over `passes` times."""
        width, scanned = len(self.mapping.origin), len(self.state.trusted)
        scans = (
            self.retraining.policy is Policy.NEAREST_OUT or self.retraining.radius_rule.needs_points
        )
        per_point = (width + 4) / 8
        per_held = scans * per_point + _RANKING_WORK.get(self.retraining.radius_rule, 0)
        first = 20 + width * passes + self.mapping.mixing.size / 4
        first += scanned * per_point + self.count * per_held
        growth = per_held * (self.retraining.policy is Policy.GROW)
        return int(2 * work / (first + math.sqrt(first**2 + 2 * growth * work)))

    def reserve(self, records: int) -> None:
        """Make room for this many more records, where every record is stored."""
        memory = self.state.memory
        if not len(memory.points) or self.retraining.policy.evicts:
            return
        if self.count + records > len(memory.points):
            room = (0, max(records, self.count)), (0, 0)
            fallback = self.state.fallback
            self.state = self.state._replace(
                memory=memory._replace(points=np.pad(memory.points, room)),
                fallback=fallback._replace(points=np.pad(fallback.points, room)),
                ranked=np.pad(self.state.ranked, room[0]),
            )

    def copy(self) -> "Sphere":
        """A detector in the same state that learns on its own."""
        state = self.state
        copied = assemble(state.rules, state.memory.copy(), state.trusted)
        copied.ranked[:] = state.ranked  # This saves sorting the window again.
        return replace(self, state=copied)

    def learning(self, learns: Learns) -> "Sphere":
        """A copy that treats alarming records in another way."""
        state = self.copy().state
        rules = state.rules._replace(learns=list(Learns).index(learns))
        return Sphere(
            replace(self.retraining, learns=learns), self.mapping, state._replace(rules=rules)
        )

    def facing(self, targets: Matrix) -> tuple[Snapshot, Matrix]:
        """The snapshot, and the targets in its coordinates."""
        return self.snapshot(), self.mapping.apply(targets)

    def snapshot(self) -> Snapshot:
        """The state as the bounds read it."""
        rules, memory, trusted = self.state.rules, self.state.memory, self.state.trusted
        policy, tally = self.retraining.policy, memory.tally[0]
        oldest = tally["learned"] if policy is Policy.OLDEST_OUT else 0
        points = np.roll(memory.points[: self.count], -oldest, axis=0)
        return Snapshot(
            retraining=self.retraining,
            count=self.count,
            centre=memory.centre.copy(),
            radius=self.radius,
            mean=(memory.centre if policy is Policy.AVERAGE_OUT else memory.mean).copy(),
            variance=float(tally["squares"]) / self.count,
            first_radius=rules.first_radius,
            points=points if len(points) else None,
            trusted=trusted if len(trusted) else None,
            tolerated=rules.tolerated,
        )


def refuse_row(bad_row: int) -> None:
    """Refuse the row at this place, which is not finite. -1 is none."""
    if bad_row >= 0:
        raise InputError(f"row {bad_row + 1} holds NaN or an infinity; nothing was learned")
