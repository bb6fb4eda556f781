"""What an attack is after, and what it may spend."""

import math
from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.domain import Domain
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.engine.protocol import AnySphere, linear
from poisonbound.features.known_strings import KnownStrings
from poisonbound.geometry.linear import EPSILON

WORK = 10**9
"""About how many coordinates one run may touch. Searches stop on this, never on a clock."""
ANY_POINT = "an attack that may send any point"


@dataclass(frozen=True, eq=False)
class Goal:
    """A target, the records that may be sent, and what is known of the cost.

    Attributes
    ----------
    target
        A feature vector in the data's units.
    rounds
        The deadline, or None for one retraining per record.
    least
        No shorter attack exists, so searches start here.
    schedule
        The records in each round of an attack that is known to be optimal.
    batch
        The records in every round, where there is no deadline.
    """

    target: Vector
    domain: Domain
    rounds: int | None = None
    least: int = 1
    schedule: tuple[int, ...] | None = None
    batch: int = 1

    @property
    def phrases(self) -> KnownStrings | None:
        """The strings of the records that were sent, where they have text."""
        return None

    def distance(self, sphere: AnySphere) -> float:
        """The target's distance from the centre, in radii."""
        return float(sphere.distances(self.target[None])[0])

    def margin(self, sphere: AnySphere) -> float:
        """How far inside the edge records are placed, and the target must end, in radii.

        It covers the rounding of a detector that keeps its centre in the data's own units, so that
        an exported attack works there too. It is never less than is free: a fiftieth of a record.
        """
        sphere = linear(sphere, ANY_POINT)
        mapping, records = sphere.mapping, sphere.count + min(self.least, WORK)
        sizes = np.maximum(np.abs(mapping.origin), np.abs(sphere.centroid)) * mapping.weights
        size = np.linalg.norm(np.abs(mapping.mixing) @ sizes if mapping.mixing.size else sizes)
        # A window rounds the same way at each step. Under grow the steps differ, and errors cancel.
        grows = sphere.retraining.policy is Policy.GROW
        roundings = 32 * math.sqrt(records) if grows else sphere.count
        distance = self.distance(sphere)
        rounding = roundings * EPSILON * (len(sizes) + 4 + size / (sphere.radius or 1))
        free = min(1e-6, 0.02 / (records * min(distance, 20)))
        return float(min(max(rounding, free), 0.01))

    def longest(self, sphere: AnySphere) -> int:
        """The most records that one run may send."""
        return linear(sphere, ANY_POINT).affordable(WORK, passes=4 if self.domain.restricted else 1)
