"""The nearest-neighbour detectors as a family: one subject for each policy."""

import math
from dataclasses import dataclass

from poisonbound.core.arrays import Matrix
from poisonbound.core.claim import Basis, Claim, Side
from poisonbound.core.errors import InputError
from poisonbound.core.results import Advice, FalseAlarms
from poisonbound.families.neighbours.audit.advice import advise
from poisonbound.families.neighbours.audit.subject import NeighboursSubject
from poisonbound.families.neighbours.bounds import BUDGET_THEOREM
from poisonbound.families.neighbours.description import AssumedNeighbours
from poisonbound.families.neighbours.design import Design, Space
from poisonbound.families.neighbours.own_scores import fixed_radius
from poisonbound.families.protocol import Family, Subject
from poisonbound.families.request import Progress, Request
from poisonbound.features.directions import by_direction
from poisonbound.features.traffic import Traffic

NO_SHARE = "for nearest neighbours, only a ‹drift_budget› proves a share"


@dataclass(frozen=True, eq=False)
class NeighbourDesigns:
    """One design for each policy; they differ in nothing else."""

    designs: tuple[Design, ...]

    def fit(self, traffic: Traffic, request: Request, progress: Progress) -> "NeighboursFamily":
        """Fit every policy in one geometry."""
        progress("Fitting the detector")
        first = self.designs[0]
        for design in self.designs:
            design.window_for(len(traffic.normal))
        traffic = by_direction(traffic) if first.geometry_name == "cosine" else traffic
        normal = traffic.normal[:]
        space = first.space_of(normal, traffic.encoding.numeric)
        subjects = [_subject(each, traffic, normal, space, request) for each in self.designs]
        return NeighboursFamily(subjects, request)


def _subject(
    design: Design, traffic: Traffic, normal: Matrix, space: Space, request: Request
) -> NeighboursSubject:
    window = normal[-design.window_for(len(normal)) :]
    own = design.space_of(window, traffic.encoding.numeric) if design.refits_scales else space
    radius = design.radius or fixed_radius(own.apply(window), design)
    if not radius:
        raise InputError(
            f"the radius comes out as 0, as nearly all of the last {len(window):,} normal rows "
            "are repeats; give a fixed ‹radius›, more ‹neighbours›, or rows that vary"
        )
    in_batches = request.threat.rounds is not None
    subject = NeighboursSubject(design, traffic, normal, space, radius, in_batches)
    return subject.with_history(needed=request.thresholds.on_poison)


@dataclass(frozen=True, eq=False)
class NeighboursFamily(Family):
    """Detectors that accept a record with enough stored ones within a radius."""

    subjects: list[NeighboursSubject]
    request: Request
    name = "neighbours"

    def describe(self) -> AssumedNeighbours:
        return AssumedNeighbours(
            design=self.subjects[0].design,
            windows={each.name: each.window for each in self.subjects},
            radii={each.name: each.current.detector.radius for each in self.subjects},
            rounds=self.request.threat.rounds,
        )

    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"Under {each.name}, only the last window was audited; an earlier one may be weaker."
            for each in self.subjects
            if not each.has_history and each.window < len(each.normal)
        )

    def remedies(self, measured: list[FalseAlarms]) -> tuple[Advice, ...]:
        return tuple(advise(self.subjects))

    def safe_share(self, subject: Subject, targets: Matrix, floor: float) -> Claim:
        if math.isinf(floor):
            return Claim(1.0, Side.AT_LEAST, Basis.PROVED, BUDGET_THEOREM)
        return Claim(None, Side.AT_LEAST, Basis.PROVED, reason=NO_SHARE)
