"""What the functions of `poisonbound.decoys` return."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from poisonbound.core.arrays import Vector
from poisonbound.core.shown import Shown

if TYPE_CHECKING:
    from poisonbound.blind.error_limits.worst_family import Family
    from poisonbound.blind.error_limits.worst_injection import Design, Disguise
    from poisonbound.blind.privacy.comparing import Candidate
    from poisonbound.blind.privacy.release_plan import Plan


@dataclass(frozen=True, repr=False)
class PrivacyPlan(Shown):
    """The decoys that protect each person, and the RMSE of a share if the records are counted.

    `modes` compares the modes for `records` people. The recommended one comes first.
    """

    view = "decoys:PrivacyPlanView"

    plan: "Plan"
    error: float | None
    modes: "tuple[Candidate, ...]"
    records: int


@dataclass(frozen=True, repr=False)
class HidingPlan(Shown):
    """The decoys that hide the population's shares. `floor` is a squared error."""

    view = "decoys:HidingPlanView"

    cells: int
    records: int
    decoys: int
    floor: float


@dataclass(frozen=True, repr=False)
class WrittenRelease(Shown):
    """A release and its manifest, as they were written."""

    view = "decoys:WrittenReleaseView"

    plan: "Plan"
    rows: int
    out: Path
    manifest: Path
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class DecoyDesign(Shown):
    """The decoys' chances at `values`: without knowing the truth, and two ways when knowing it."""

    view = "decoys:DecoyDesignView"

    values: Vector
    blind: "Design"
    epsilon: float
    informed: "tuple[Design, Disguise] | None"


@dataclass(frozen=True, eq=False, repr=False)
class DecoyFamily(Shown):
    """The decoys' chances at `values` for each of the `hypotheses`, against a blind learner."""

    view = "decoys:DecoyFamilyView"

    values: Vector
    hypotheses: Vector
    family: "Family"
