"""Where the fences may stand, and what that proves. See docs/proofs/fences.md."""

from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.metric.settings import ABOVE_ZERO, FIRST_RUNG, LIMIT_RUNG, RUNGS

LEAST_RANGE = 1e-100
ROWS_TO_TELL_WILD = 20


class Interval(NamedTuple):
    """The values from `low` to `high`, with both ends."""

    low: float
    high: float


def trusted_range(values: Vector) -> Interval:
    """The least and greatest value, without a lone one beyond the limits that the others give.

    >>> trusted_range(np.array([40.0, 50.0] * 20 + [1e9]))
    Interval(low=40.0, high=50.0)
    """
    low, high = float(values.min()), float(values.max())
    if len(values) < ROWS_TO_TELL_WILD:
        return Interval(low, high)
    others = Interval(*np.partition(values, [1, -2])[[1, -2]].tolist())
    if others == (0, 0):  # They give no scale.
        return Interval(low, high)
    middle, reach = sum(others) / 2, FIRST_RUNG * 2**LIMIT_RUNG * scale_of(others)
    return Interval(
        others.low if low < middle - reach else low, others.high if high > middle + reach else high
    )


def scale_of(trusted: Interval) -> float:
    """The trusted range's width. A flat series is measured by its level, or by 1 if that is 0."""
    return max(trusted.high - trusted.low or abs(trusted.low) or 1.0, LEAST_RANGE)


def rungs_around(trusted: Interval) -> Matrix:
    """The lower and the upper rungs, shape (2, `RUNGS`). Well above zero, the lower ones halve.

    >>> rungs_around(Interval(40.0, 60.0)).tolist()
    [[35.0, 20.0, 5.0, 2.5, 1.25], [65.0, 80.0, 110.0, 170.0, 290.0]]
    """
    middle, scale, doubling = sum(trusted) / 2, scale_of(trusted), 2.0 ** np.arange(RUNGS)
    lower, upper = middle - FIRST_RUNG * scale * doubling, middle + FIRST_RUNG * scale * doubling
    if trusted.low > ABOVE_ZERO * scale:
        lower = np.maximum(lower, trusted.low / 2 / doubling)
    return np.array([lower, upper])


def notices_needed(rungs: Matrix, levels: Vector, value: float) -> int | None:
    """The fence notices that must come before a value is accepted; None if it never is.

    `levels` are the rungs on which the lower and the upper fence stand now.
    """
    lower, upper = rungs
    passed = np.array([(value < lower).sum(), (value > upper).sum()])
    return None if passed.max() > LIMIT_RUNG else int(max(*(passed - levels), 0))
