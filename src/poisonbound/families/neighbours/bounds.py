"""Which floor a design has, if any. docs/proofs/neighbours.md proves each."""

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.certificate import Certificate
from poisonbound.core.threat import Rounds
from poisonbound.families.neighbour_floor import LOUD_THEOREM, THEOREM, Reach
from poisonbound.families.neighbours.design import Design

BUDGET_THEOREM = "drift budget"
BEYOND_BUDGET = "the target lies beyond the drift budget"
ASSUMPTIONS = (
    "The attacker knows the stored records, and may send any vector.",
    "The detector computes each distance with a relative error of at most 1e-9.",
)


def missing_theorem(design: Design) -> str | None:
    """Why no floor is proved for this design; None if one is."""
    if design.scales != "frozen":
        return "no theorem covers nearest neighbours whose scales are refitted"
    if design.radius_rule == "fixed" and design.learns in ("accepted", "all"):
        return None
    if (design.radius_rule, design.policy, design.learns) == ("quantile", "grow", "accepted"):
        return None
    return (
        "no theorem covers nearest neighbours whose radius is re-estimated, unless they keep "
        "every record and learn only accepted ones"
    )


def reach_of(design: Design, radius: Vector | float) -> Reach:
    """The design's test, at this radius."""
    return Reach(radius, chords=design.geometry_name == "cosine")


def floors_of(design: Design, nearest: Matrix, radius: Vector | float) -> Vector:
    """A floor for each row of distances, with no regard to a budget. NaN where none is proved."""
    if missing_theorem(design):
        return np.full(len(nearest), np.nan)
    return reach_of(design, radius).floors(nearest, loud=design.learns_all)


def certificate_of(design: Design, nearest: Matrix, radius: float, rounds: Rounds) -> Certificate:
    """What is proved about one target that is rejected now, and that no budget excludes."""
    if reason := missing_theorem(design):
        return Certificate(None, reason=reason)
    theorem = LOUD_THEOREM if design.learns_all else THEOREM
    needed = 1 if design.learns_all else int(reach_of(design, radius).retrainings(nearest)[0])
    if rounds is not None and rounds < needed:
        reason = f"it takes at least {needed:,} retrainings"
        return Certificate(None, True, theorem, reason, ASSUMPTIONS, deadline=int(rounds))
    floor = max(int(floors_of(design, nearest, radius)[0]), 1)
    return Certificate(floor, theorem=theorem, assumptions=ASSUMPTIONS)
