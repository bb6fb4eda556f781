"""The detector's state, as the kernels see it.

Vectors are in the geometry's space with the anchor at the origin, so that rounding does not grow
with the data's distance from zero.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.sphere.choices import Learns, RadiusRule

# Kernels know a choice by its position. The policies' codes stand beside their rules.
FIXED, QUANTILE, SD, MAD = range(len(RadiusRule))
ACCEPTED, CLIPPED, ALL = range(len(Learns))

TALLY = np.dtype(
    [
        ("radius", np.float64),
        ("count", np.int64),  # The window, or under grow the records held.
        ("squares", np.float64),  # The count times the variance.
        ("learned", np.int64),  # Records learned since fitting.
        ("pending", np.int64),  # Those of them learned in the open round.
        ("pending_squares", np.float64),  # Their squared distances from the centre.
        ("peak_squares", np.float64),  # The largest `squares` since it was last recomputed.
    ],
    align=True,
)


class Memory(NamedTuple):
    """All that learning changes."""

    centre: Vector  # The deployed centre, which stands still during a round.
    mean: Vector  # Of the records held. Average-out has only its centre.
    pull: Vector  # Average-out's centre plus the offsets of an open round's records.
    points: Matrix  # The stored points, if any. Under grow, rows past the count are spare.
    tally: NDArray[Any]  # One TALLY record.

    def copy(self) -> "Memory":
        """A copy that shares no array."""
        return Memory(*(array.copy() for array in self))


class Rules(NamedTuple):
    """A `Retraining` in plain numbers. A guard that is off has a value that never binds."""

    policy: int
    radius_rule: int
    learns: int
    sigmas: float
    false_alarms: float
    first_radius: float
    drift_budget: float
    leak: float
    rate_limit: int
    tolerated: int
    seed: int


class State(NamedTuple):
    """One detector."""

    rules: Rules
    memory: Memory
    fallback: Memory  # What the reset guard returns to.
    trusted: Matrix  # Empty without that guard.
    point: Vector  # Scratch: the record in hand, mapped.
    ranked: Vector  # One value for each stored point: sorted if they have one column, else scratch.
