"""A refitted detector in one state, with its floors and attacks."""

from dataclasses import dataclass, replace

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.certificate import ALREADY_ACCEPTED, Certificate
from poisonbound.core.threat import Rounds, rounds_for
from poisonbound.core.trace import WHOLE_BATCHES
from poisonbound.families.detectors import Attempt, Verdicts
from poisonbound.families.refitted.attacks.ignored_directions import FAR_OUT
from poisonbound.families.refitted.attacks.search import Search
from poisonbound.families.refitted.bounds.cases import CONCEDED, Cases
from poisonbound.families.refitted.bounds.floors import best_floor, missing_theorem, quick_floors
from poisonbound.families.refitted.design import Design
from poisonbound.families.refitted.detector import Refitted
from poisonbound.families.refitted.fits import Fits
from poisonbound.families.refitted.reference import PlainRefitted
from poisonbound.features.encoding import Encoding

REFERENCE_WORK = 5e8
"""The stored coordinates that the plain detector may read in one replay."""
SEEDED = "The attack was replayed against one seeded run of evictions; another run needs its own."
LEARNED = {
    "accepted": "Only accepted records are learned",
    "clipped": "An alarming record is learned as if it lay on the edge",
    "all": "Every record is learned, alarming or not",
}
RIDGE = "A millionth of each column's first variance is added to its variance."
CONSTANT = "A column has the scale 1 for as long as it is constant, as in StandardScaler."
PSEUDO_INVERSE = "Directions with next to no variance are ignored, as in EmpiricalCovariance."
FAR_RECORD = (
    "The attack ends with a record far out in an ignored direction. Unless that is a single "
    "column, rounding decides its score in another implementation, which may give NaN."
)
ROUNDING = "The floor is for exact arithmetic, and a radius that is wider by one part in a million."


def beyond_budget(design: Design, distances: Vector) -> Flags:
    """Which of these distances, in radii from a first fit, the drift budget keeps out."""
    budget = np.inf if design.drift_budget is None else design.drift_budget
    return distances > (1 + budget) * (1 + CONCEDED**2)


@dataclass(frozen=True, eq=False)
class RefittedState:
    """A `Refitted` detector as an `Auditable`. `brief` settles for the first attack found."""

    detector: Refitted
    encoding: Encoding
    brief: bool = False

    def judge(self, records: Matrix) -> Verdicts:
        return self.detector.judge(records)

    def offer(self, records: Matrix, *, batch: bool = False) -> Verdicts:
        return self.detector.offer(records, batch=batch)

    def copy(self) -> "RefittedState":
        return replace(self, detector=self.detector.copy())

    def certify(self, target: Vector, rounds: Rounds) -> Certificate:
        design = self.detector.design
        if self.judge(target[None]).accepted[0]:
            return Certificate(0, theorem=ALREADY_ACCEPTED)
        if self._is_kept_out(target[None])[0]:
            reason, assumed = "the target lies beyond the drift budget", (_budget(design),)
            return Certificate(None, True, "drift budget", reason, assumed)
        if missing := missing_theorem(design):
            return Certificate(None, reason=missing)
        batches = rounds_for(design.batch, rounds) is not None
        floor, theorem = best_floor(self.detector, target, batches)
        return Certificate(floor, theorem=theorem, assumptions=_assumptions(design, batches))

    def attack(self, target: Vector, rounds: int | None, certificate: Certificate) -> Attempt:
        design, floor = self.detector.design, certificate.floor or 1
        if self.encoding.has_text or design.unknown_guard:
            what = f"a {design.unknown_guard} guard" if design.unknown_guard else "text columns"
            return Attempt(not_run=f"no attack is searched for refitted scales with {what}")
        search = Search(self.detector, target, self.encoding.domain(target), rounds, self.brief)
        if rounds is None and floor > search.longest(design.batch):
            return Attempt(not_run="too long to replay")
        attack, trace = search.cheapest(floor)
        assumed = {
            SEEDED: design.policy == "random-out",
            WHOLE_BATCHES: design.batch > 1,
            FAR_RECORD: trace.strategy.endswith(FAR_OUT),
        }
        return Attempt(attack, trace, assumptions=tuple(x for x, holds in assumed.items() if holds))

    def reference(self, records: int) -> PlainRefitted | None:
        work = records * self.detector.points.size
        return _plain(self.detector) if work <= REFERENCE_WORK else None

    def floors(self, targets: Matrix) -> Vector:
        design, fits = self.detector.design, Fits.alone(self.detector)
        floors = quick_floors(design, Cases.of(fits, fits.gaps(targets)[0]), design.batch > 1)
        floors[self._is_kept_out(targets)] = np.inf
        return np.where(self.judge(targets).accepted, 0, floors)

    def gap(self, target: Vector) -> float:
        """In the present scales, whatever a drift budget adds."""
        return float(replace(self.detector, first=None).judge(target[None]).scores[0]) - 1

    def silent(self) -> "RefittedState | None":
        if self.detector.design.learns != "all":
            return None
        design = replace(self.detector.design, learns="accepted")
        return replace(self, detector=replace(self.detector.copy(), design=design))

    def _is_kept_out(self, targets: Matrix) -> Flags:
        first = self.detector.first or self.detector
        return beyond_budget(first.design, first.judge(targets).scores)


def _plain(now: Refitted) -> PlainRefitted:
    mean, first = now.mean, _plain(now.first) if now.first else None
    products = now.variance + (np.outer(mean, mean) if now.design.covariance else mean**2)
    moments = mean, products, now.ridge, now.stored
    return PlainRefitted(now.design, now.origin, now.count, now.learned, *moments, first)


def _budget(design: Design) -> str:
    return (
        "The detector keeps the mean, scales and radius of its first fit, and always raises an "
        f"alarm beyond {1 + (design.drift_budget or 0):g} of those radii."
    )


def _assumptions(design: Design, batches: bool) -> tuple[str, ...]:
    refitted = "plain covariance, with no shrinkage, is" if design.covariance else "scales are"
    schedule = "on batches of any size, any number of times" if batches else "after each record"
    return (
        f"{LEARNED[design.learns]}; the floor counts every learned record, whoever sends it.",
        f"The detector retrains {schedule}, and its {refitted} refitted each time.",
        *([PSEUDO_INVERSE] if design.covariance else [RIDGE, CONSTANT]),
        ROUNDING,
    )
