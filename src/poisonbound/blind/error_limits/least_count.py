"""The search for the least count that is enough."""

import math
from collections.abc import Callable


def least_count(
    enough: Callable[[int], bool], guess: float, most: int, tolerance: float = 0.0
) -> int | None:
    """The least count from 1 to `most` that is enough, or None. Larger counts must stay enough.

    The answer was always tested, and is too large by at most the relative `tolerance`.

    >>> least_count(lambda count: count * count >= 1000, guess=5, most=100)
    32
    """
    too_few, count, factor = 0, int(min(max(guess, 1), most)), 1.25
    while not enough(count):
        if count == most:
            return None
        too_few, count, factor = count, min(most, math.ceil(count * factor)), factor**2
    while count - too_few > max(1, tolerance * count):
        trial = (too_few + count) // 2 if too_few else max(1, int(count / factor))
        if enough(trial):
            count, factor = trial, min(factor**2, 1e6)
        else:
            too_few = trial
    return count
