"""How soon a window can lose all the variety in a column.

``StandardScaler`` then gives that column the scale 1, so the floors must allow for it.
"""

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.refitted.design import Design
from poisonbound.geometry.linear import EPSILON


def records_to_constant(design: Design, rows: Matrix) -> Vector:
    """For each column of a window, oldest row first, a floor on the records that make it constant.

    >>> design = Design("oldest-out", False, np.ones(2, bool))
    >>> records_to_constant(design, np.array([[7.0, 1], [0, 1], [0, 2], [0, 1]]))
    array([1., 3.])
    """
    is_ordered, count = design.policy == "oldest-out", len(rows)
    values = rows if is_ordered else np.sort(rows, axis=0)
    # No two values are farther apart than this in a column that counts as constant.
    alike = 2 * count**1.5 * EPSILON * np.abs(values).max(axis=0) + 1e-130
    is_new = np.abs(np.diff(values, axis=0, prepend=np.inf)) > alike
    places = np.arange(count)[:, None]
    runs = places + 1 - np.maximum.accumulate(places * is_new)
    return np.asarray(count - (runs[-1] if is_ordered else runs.max(axis=0)), float)
