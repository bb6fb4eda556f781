"""The first count at which a rising quantity is large enough."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Vector


@dataclass(frozen=True)
class Bracket:
    """A floor, and the count of a known attack where there is one."""

    floor: int
    attained: int | None = None
    schedule: tuple[int, ...] | None = None


def first_count(suffices: Callable[[int], bool], guess: int, least: int = 1) -> int:
    """The least count that suffices, galloping out from a guess. Some count must.

    >>> first_count(lambda count: count**2 >= 200, guess=3)
    15
    """
    stride, high = 1, max(guess, least)
    if suffices(high):
        while (low := max(high - stride, least - 1)) >= least and suffices(low):
            high, stride = low, 2 * stride
    else:
        low = high
        while not suffices(high := low + stride):
            low, stride = high, 2 * stride
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high


def first_counts(reach: Callable[[Vector], Vector], needed: Vector, enough: Vector) -> Vector:
    """For each entry, the least count up to `enough` whose reach is what is needed.

    >>> first_counts(np.sqrt, np.array([2.0, 2.1]), np.array([100.0, 100.0]))
    array([4., 5.])
    """
    low, high = np.zeros_like(needed), np.ceil(enough)
    while True:
        middle = np.floor((low + high) / 2)
        undecided = (low < middle) & (middle < high)
        if not undecided.any():
            return low + 1
        short = reach(np.maximum(middle, 1)) < needed
        low = np.where(undecided & short, middle, low)
        high = np.where(undecided & ~short, middle, high)
