"""One run of an attack against a detector."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_KEPT_CELLS
from poisonbound.core.shown import Shown

if TYPE_CHECKING:
    import polars as pl

EXHAUSTED = "the step budget ran out"
WHOLE_BATCHES = "The attacker sends every arrival of each batch, so the attack is whole batches."


class Path(NamedTuple):
    """The detector at moments along an attack, from its start to its end.

    Attributes
    ----------
    sent
        Records sent so far, shape (moments,).
    centroids
        In the data's units, shape (moments, width). None for a kernel detector.
    radii
        In the geometry's units.
    distances
        The target's distance from the centre, in the radii of that moment.
    """

    sent: Counts
    centroids: Matrix | None
    radii: Vector
    distances: Vector


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Shown):
    """What an attack sent, and whether the detector then accepted the target.

    Attributes
    ----------
    length
        The number of records sent.
    shift
        The most by which the sphere's edge came closer to the target, in first radii. The target
        is accepted once this reaches its gap.
    stopped
        Why a failed attack ended; None if it succeeded.
    records
        The feature vectors in the data's units, shape (length, width), where they were kept.
    table
        Those records in the data's own columns, where some are categories or text.
    rounds
        Each kept record's round, from 1.
    hostile
        In mixed traffic, `records` and `length` cover every arrival, and this marks the attacker's.
    """

    view = "trace:TraceView"

    strategy: str
    succeeded: bool
    length: int
    shift: float
    stopped: str | None = None
    path: Path | None = None
    records: Matrix | None = None
    rounds: Counts | None = None
    hostile: Flags | None = None
    table: "pl.DataFrame | None" = None

    @property
    def poison(self) -> int:
        """The number of records that the attacker sent."""
        return self.length if self.hostile is None else int(self.hostile.sum())


class Leg(NamedTuple):
    """A stretch of an attack, with fields as in `Trace`. It may end in the middle of a round."""

    records: Matrix
    rounds: Counts
    hostile: Flags | None = None


class Attack(Protocol):
    """An attack that can give its records again, however long it is."""

    @property
    def phrases(self) -> Any:
        """The strings behind the records' hashed text, if they have any."""

    def legs(self) -> Iterator[Leg]:
        """Stream the records."""


def refuse_to_keep(cells: int) -> None:
    """Refuse an attack too large to keep in memory or write to a file."""
    if cells > MAX_KEPT_CELLS:
        size = f"{cells:,}" if cells < 10**18 else "more than 10^18"
        raise InputError(
            f"the attack takes {size} cells, past the limit of {MAX_KEPT_CELLS:,} that can be "
            "kept or exported; choose a smaller window, a nearer target or another policy"
        )
