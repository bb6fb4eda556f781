"""A nearest-neighbour detector in one state, with its floors and attacks."""

from dataclasses import dataclass, replace

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.certificate import ALREADY_ACCEPTED, Certificate
from poisonbound.core.threat import Rounds
from poisonbound.families.detectors import Attempt, Verdicts
from poisonbound.families.neighbours import bounds
from poisonbound.families.neighbours.attacks import Goal, cheapest_run
from poisonbound.families.neighbours.detector import Neighbours
from poisonbound.families.neighbours.reference import PlainNeighbours
from poisonbound.features.traffic import Traffic

REFERENCE_WORK = 2e8
"""The stored coordinates that the plain detector may read in one replay."""
LONGEST = 10_000
"""No search is begun where the floor is past this many records."""
FILLING_ROWS = 5000
TOO_LONG = "too long to replay"
NO_STRINGS = "no attack builds real strings against nearest neighbours"
FILLED = "The attacker's records come last in each batch, and normal rows fill the rest."


@dataclass(frozen=True, eq=False)
class NeighboursState:
    """A running detector as an `Auditable`."""

    detector: Neighbours
    traffic: Traffic

    def judge(self, records: Matrix) -> Verdicts:
        return self.detector.judge(records)

    def offer(self, records: Matrix, *, batch: bool = False) -> Verdicts:
        return self.detector.offer(records, batch=batch)

    def copy(self) -> "NeighboursState":
        return replace(self, detector=self.detector.copy())

    def certify(self, target: Vector, rounds: Rounds) -> Certificate:
        detector, targets = self.detector, target[None]
        if detector.judge(targets).accepted[0]:
            return Certificate(0, theorem=ALREADY_ACCEPTED)
        if self._beyond_budget(targets)[0]:
            return Certificate(None, True, bounds.BUDGET_THEOREM, bounds.BEYOND_BUDGET)
        nearest = detector.nearest(targets)
        return bounds.certificate_of(detector.design, nearest, detector.radius, rounds)

    def attack(self, target: Vector, rounds: int | None, certificate: Certificate) -> Attempt:
        encoding = self.traffic.encoding
        if encoding.has_text:
            return Attempt(not_run=NO_STRINGS)
        if (certificate.floor or 0) > LONGEST:
            return Attempt(not_run=TOO_LONG)
        filling = self.traffic.normal[
            -FILLING_ROWS if self.detector.design.retrain_every > 1 else -1 :
        ]
        goal = Goal(target, rounds, encoding.domain(target), filling)
        run = cheapest_run(self.detector, goal)
        return Attempt(run, run.trace, assumptions=(FILLED,) * (run.trace.hostile is not None))

    def reference(self, records: int) -> PlainNeighbours | None:
        fast = self.detector
        count, width = fast.points.shape
        if records * count * (width + 20) * count**fast.design.refits_radius > REFERENCE_WORK:
            return None
        return PlainNeighbours(
            fast.design,
            fast.numeric,
            fast.space,
            fast.records,
            fast.points,
            fast.radius,
            fast.limit,
        )

    def floors(self, targets: Matrix) -> Vector:
        detector = self.detector
        floors = bounds.floors_of(detector.design, detector.nearest(targets), detector.radius)
        floors = np.where(self._beyond_budget(targets), np.inf, np.maximum(floors, 1))
        return np.where(detector.judge(targets).accepted, 0, floors)

    def gap(self, target: Vector) -> float:
        return float(self.detector.judge(target[None]).scores[0]) - 1

    def silent(self) -> "NeighboursState | None":
        if not (design := self.detector.design).learns_all:
            return None
        quiet = replace(self.detector, design=replace(design, learns="accepted"))
        return replace(self, detector=quiet)

    def _beyond_budget(self, targets: Matrix) -> Flags:
        detector = self.detector
        if detector.limit is None:
            return np.zeros(len(targets), bool)
        reach = bounds.reach_of(detector.design, detector.limit.radius)
        return reach.excludes(detector.nearest_at_first(targets))
