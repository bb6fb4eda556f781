"""The floor for detectors that accept a record whose k-th nearest stored one is within a radius.

docs/proofs/neighbours.md proves it. Distances come as rows of the k least, in rising order.
"""

from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.directions import angle_of

THEOREM = "steps of one radius"
LOUD_THEOREM = "missing neighbours"
SLACK = 1e-9
"""The relative error that is conceded to every computed distance."""
_MOST_STEPS = 2.0**40


class Reach(NamedTuple):
    """How far an accepted record may lie from its k-th nearest stored one.

    Attributes
    ----------
    radius
        One for all the rows of distances, or one for each.
    chords
        Whether distances are chords between unit vectors. Steps are then counted in angles.
    """

    radius: Vector | float
    chords: bool = False
    slack: float = SLACK

    def steps(self, nearest: Matrix) -> Matrix:
        """For each distance, the least number of radii that must come off to leave at most one.

        >>> Reach(2.0).steps(np.array([[1.0, 2.0, 2.1, 7.0]]))
        array([[0., 0., 1., 3.]])
        """
        lengths = nearest * (1 - self.slack)
        radius = np.reshape(self.radius, (-1, 1)) * (1 + self.slack)
        if self.chords:
            lengths, radius = angle_of(lengths), angle_of(radius)
        with np.errstate(over="ignore"):
            radii = lengths / np.maximum(radius, 1e-300) * (1 - SLACK)
        return np.asarray(np.clip(np.ceil(radii) - 1, 0, _MOST_STEPS))

    def floors(self, nearest: Matrix, *, loud: bool = False) -> Vector:
        """The least number of learned records. With `loud`, alarming ones are learned too."""
        steps = self.steps(nearest)
        return np.asarray((np.minimum(steps, 1) if loud else steps).sum(axis=1))

    def retrainings(self, nearest: Matrix) -> Vector:
        """The least number of retrainings, where only accepted records are learned."""
        return self.steps(nearest)[:, -1]

    def excludes(self, nearest: Matrix) -> Flags:
        """Whether the k-th distance is beyond the radius, whatever the rounding."""
        return np.asarray(nearest[:, -1] * (1 - self.slack) > self.radius * (1 + self.slack))
