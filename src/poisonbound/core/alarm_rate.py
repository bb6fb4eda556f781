"""The threshold that gives a chosen rate of false alarms."""

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.numbers import exact

DEFAULT_FALSE_ALARMS = 0.01


def radius_for(distances: Vector, false_alarms: float) -> float:
    """The least radius that leaves at most the share `false_alarms` of the distances outside.

    >>> radius_for(np.array([1.0, 1.0, 2.0, 2.0, 2.0]), 0.4)
    2.0
    """
    rank = len(distances) - 1 - int(exact(false_alarms, "‹false_alarms›") * len(distances))
    return float(np.partition(distances, rank)[rank])
