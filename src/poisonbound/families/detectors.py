"""What every family of detector offers for one detector in one state.

Records and targets are feature vectors in the data's units.
"""

from typing import NamedTuple, Protocol, Self

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.certificate import Certificate
from poisonbound.core.threat import Rounds
from poisonbound.core.trace import Attack, Trace


class Verdicts(NamedTuple):
    """For each record a score, high when anomalous, and whether it is accepted."""

    scores: Vector
    accepted: Flags


class Detector(Protocol):
    """A detector that retrains itself."""

    def judge(self, records: Matrix) -> Verdicts:
        """Test each record as if it came alone. Nothing is learned."""

    def offer(self, records: Matrix, *, batch: bool = False) -> Verdicts:
        """Test and learn records, retraining after each one or, with `batch`, after the last."""


class Attempt(NamedTuple):
    """The cheapest attack that a family found or, if none won, the one that got farthest.

    Attributes
    ----------
    not_run, by_formula
        Why no attack was run, and the length of one that is known by formula even so.
    assumptions
        What a successful attack takes for granted.
    """

    attack: Attack | None = None
    trace: Trace | None = None
    not_run: str | None = None
    by_formula: int | None = None
    assumptions: tuple[str, ...] = ()


class Auditable(Detector, Protocol):
    """A detector in one state, with its floors and attacks. Only `offer` changes it."""

    def copy(self) -> Self:
        """A detector in the same state that learns on its own."""

    def certify(self, target: Vector, rounds: Rounds) -> Certificate:
        """What is proved about one target."""

    def attack(self, target: Vector, rounds: int | None, certificate: Certificate) -> Attempt:
        """Search for the cheapest attack. The search must be able to go below the floor."""

    def reference(self, records: int) -> Detector | None:
        """A plain detector in the same state; None if it is too slow for so many records."""

    def floors(self, targets: Matrix) -> Vector:
        """A quick floor for each target, for ranking them. NaN where none is proved."""

    def gap(self, target: Vector) -> float | None:
        """How far outside the target lies, in radii, if the detector has a radius."""

    def silent(self) -> "Auditable | None":
        """If it learns alarming records too, the same detector ignoring them; else None."""
