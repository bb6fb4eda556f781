"""The cosine geometry: a record counts only by its direction."""

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.errors import InputError

NO_DIRECTION = "is all zeros, so it has no direction for ‹geometry=cosine›"


def unit_rows(records: Matrix, numbers: Counts | None = None, what: str = "row") -> Matrix:
    """Scale each row to length 1. A zero row is refused by its number; one with NaN stays NaN.

    >>> unit_rows(np.array([[3e-200, 4e-200]]))
    array([[0.6, 0.8]])
    """
    largest = np.abs(records).max(axis=1, keepdims=True)
    if not largest.all():
        place = int(np.argmax(largest == 0))
        raise InputError(
            f"{what} {place + 1 if numbers is None else numbers[place]} {NO_DIRECTION}"
        )
    with np.errstate(invalid="ignore"):
        scaled: Matrix = records / largest
    scaled /= np.linalg.norm(scaled, axis=1, keepdims=True)
    return scaled


def angle_of(chord: Vector | float) -> Vector:
    """The angle between two unit vectors that lie this far apart."""
    return np.asarray(2 * np.arcsin(np.minimum(chord / 2, 1)))


def turned(start: Vector, goal: Vector, angle: float) -> Vector:
    """The unit vector `start`, turned by `angle` towards `goal`, or any way if they are in line.

    >>> turned(np.array([1.0, 0.0]), np.array([-1.0, 0.0]), np.pi / 2).round(9)
    array([0., 1.])
    """
    across = goal - (goal @ start) * start
    if np.linalg.norm(across) <= 1e-12 * np.linalg.norm(goal):
        across = np.eye(1, len(start), int(np.argmin(np.abs(start))))[0]
    across -= (across @ start) * start
    return np.asarray(np.cos(angle) * start + np.sin(angle) * across / np.linalg.norm(across))
