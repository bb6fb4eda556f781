"""A detector at one moment, as the bounds see it."""

from dataclasses import dataclass

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.sphere.retraining import Retraining


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A frozen copy of a detector's state between two rounds.

    Vectors are in the geometry's Euclidean space, with the anchor at the origin.

    Attributes
    ----------
    count
        The window; under ``grow``, the number of records held so far.
    centre, radius
        The sphere that tests the next record.
    mean
        The mean of what is held. It differs from `centre` only under ``mad``, whose centre is the
        median, and where a drift budget holds the centre back.
    variance
        The mean squared distance from `mean` of what is held.
    first_radius
        The radius at fitting, which is the drift budget's unit.
    points
        The stored points, shape (count, width), oldest first under ``oldest-out``. None under
        ``average-out``, and under ``grow`` unless the radius rule needs them.
    trusted
        The rows on which the reset guard tests a retraining; None without that guard.
    tolerated
        How many trusted rows a retraining may reject.
    """

    retraining: Retraining
    count: int
    centre: Vector
    radius: float
    mean: Vector
    variance: float
    first_radius: float
    points: Matrix | None = None
    trusted: Matrix | None = None
    tolerated: int = 0
