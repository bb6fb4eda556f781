"""How a refitted detector retrains: the value that the detector, bounds and attacks all read."""

import math
import random
from dataclasses import dataclass

from poisonbound.core.alarm_rate import DEFAULT_FALSE_ALARMS
from poisonbound.core.arrays import Flags

RIDGE = 1e-6
"""Column scales add this share of a column's first variance, so that no scale reaches 0."""
STEADYING = 1e-12
"""A covariance's diagonal is raised by this share, so that rounding never makes it singular."""
NOISE = 1e-13
"""A direction with less than this share of its columns' variance has only rounding errors in it."""


@dataclass(frozen=True, eq=False)
class Design:
    """The fields are named after the audit's options, and hold their values.

    Attributes
    ----------
    covariance
        Whether the whole covariance is refitted, and not only each column's variance.
    numeric
        The coordinates that are number columns. Without `covariance`, others keep the scale 1.
    radius
        Under the fixed rule. None leaves it to the normal rows.
    drift_budget
        Whatever it has learned, it raises an alarm this many radii beyond the edge of its first
        fit, measured in the scales of that fit.
    batch
        The arrivals from one retraining to the next.
    most_spread
        No stored records have a larger mean squared score than this.
    unknown_guard
        The name of a guard of the user's that this family knows nothing about.
    """

    policy: str
    covariance: bool
    numeric: Flags
    radius: float | None = None
    radius_rule: str = "fixed"
    sigmas: float = 3.0
    false_alarms: float = DEFAULT_FALSE_ALARMS
    learns: str = "accepted"
    drift_budget: float | None = None
    batch: int = 1
    seed: int = 0
    most_spread: float = math.inf
    unknown_guard: str | None = None

    @property
    def evicts(self) -> bool:
        """Whether it stores a window of records and replaces one with each that it learns."""
        return self.policy.endswith("-out") and self.policy != "average-out"

    @property
    def stores_points(self) -> bool:
        """Whether it needs each record that it holds, and not only their moments."""
        return self.evicts or self.radius_rule == "quantile"

    def random_place(self, learned: int, count: int) -> int:
        """The stored record that ``random-out`` replaces, after it has learned so many."""
        return random.Random(self.seed * 2**64 + learned).randrange(count)

    def round_work(self, count: int) -> float:
        """About the nanoseconds of one retraining. Searches stop on this, never on a clock."""
        width = len(self.numeric)
        scans = (self.policy == "nearest-out") + (self.radius_rule == "quantile")
        matrices = 2e4 + 40 * width**2 + width**3 / 4 if self.covariance else 0
        return 3e4 + 20 * width + matrices + 3 * scans * count * (width + 4)
