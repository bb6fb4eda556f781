"""How soon a window can lose all the variety in a column.

``StandardScaler`` then gives that column the scale 1, so the floors must allow for it.
"""

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.refitted.design import Design

ALIKE = 1e-12
"""Values count as equal within this share of their column's largest, for rounding."""
LOOKS = 8
"""A moving window is read so many times as it turns over. Each record between counts against it."""


def records_to_constant(design: Design, held: Matrix, unseen: int = 0) -> Vector:
    """For each column, a floor on the records that make it constant, once `unseen` rows have left.

    >>> design = Design("oldest-out", False, np.ones(2, bool))
    >>> records_to_constant(design, np.array([[7.0, 1], [0, 1], [0, 2], [0, 1]]))
    array([1., 3.])
    """
    if design.covariance or not design.evicts:
        return np.full(1 if design.covariance else len(design.numeric), np.inf)
    is_ordered = design.policy == "oldest-out"
    values = held if is_ordered else np.sort(held, axis=0)
    is_new = np.abs(np.diff(values, axis=0, prepend=np.inf)) > ALIKE * np.abs(values).max(axis=0)
    places = np.arange(len(values))[:, None]
    runs = places + 1 - np.maximum.accumulate(places * is_new)
    staying = runs[-1] if is_ordered else runs.max(axis=0)
    return np.where(design.numeric, len(values) - staying - unseen, np.inf)
