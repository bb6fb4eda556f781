"""What the layers above ask of a running detector, whatever its geometry."""

from typing import Protocol, Self

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.families.sphere.choices import Learns
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.snapshot import Snapshot


class AnySphere(Protocol):
    """A linear or a kernel detector. Records are feature vectors in the data's units."""

    @property
    def retraining(self) -> Retraining:
        """How it learns."""

    @property
    def has_kernel(self) -> bool:
        """Whether it lives in a kernel's feature space, which has no coordinates."""

    @property
    def centroid(self) -> Vector | None:
        """The centre in the data's units. None for a kernel, whose centre is no record."""

    @property
    def radius(self) -> float:
        """The deployed radius, in the geometry's units."""

    @property
    def count(self) -> int:
        """The window; under ``grow``, the records held so far."""

    @property
    def window(self) -> Matrix:
        """The records that an evicting policy holds."""

    def length_to(self, record: Vector) -> float:
        """One record's distance from the centre, in the geometry's units."""

    def squares_between(self, left: Matrix, right: Matrix) -> Matrix:
        """The squared distance from each left record to each right one, in the geometry's units."""

    def distances(self, records: Matrix) -> Vector:
        """Each record's distance from the centre, in radii."""

    def offer(self, records: Matrix, *, batch: bool = False) -> Vector:
        """Test and learn records, as one round or as one each. Returns their distances in radii."""

    def reserve(self, records: int) -> None:
        """Make room for this many more records."""

    def affordable(self, work: float) -> int:
        """How many records it can be offered within about this much work."""

    def copy(self) -> Self:
        """A detector in the same state that learns on its own."""

    def learning(self, learns: Learns) -> "AnySphere":
        """A copy that treats alarming records in another way."""

    def snapshot(self) -> Snapshot:
        """The state as the bounds read it."""

    def facing(self, targets: Matrix) -> tuple[Snapshot, Matrix]:
        """A snapshot, and the targets in its coordinates."""


def linear(sphere: AnySphere, need: str) -> Sphere:
    """The sphere, for a `need` that only coordinates can meet. A kernel detector is refused."""
    if not isinstance(sphere, Sphere):
        raise InputError(f"{need} is not available with a kernel geometry")
    return sphere
