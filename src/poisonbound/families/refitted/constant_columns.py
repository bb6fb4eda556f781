"""How soon a detector can lose all the variety in a column.

``StandardScaler`` then gives that column the scale 1, so the floors must allow for it.
"""

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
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


def records_to_fade(design: Design, means: Matrix, variances: Matrix, counts: Counts) -> Matrix:
    """The same under ``grow`` or ``average-out``, for each column of each state.

    A column counts as constant once its deviation is small enough beside its mean, which takes
    the first rows' weight to have fallen that far.
    """
    count = counts[:, None]
    with np.errstate(all="ignore"):
        left = np.fmin((2 * count * EPSILON * (1 + abs(means) / np.sqrt(variances))) ** 2, 1)
        diluted, decayed = count * (left ** (-1 / 3) - 1), np.log(left) / np.log1p(-1 / count)
    return np.where(design.numeric, diluted if design.policy == "grow" else decayed, np.inf)
