"""Floors for a band of mean ± k standard deviations that stores no points.

Two families use them. The gap is in first radii, of k deviations each. See docs/proofs/sd-band.md.
"""

import math
from functools import lru_cache

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.limits import LARGEST_COUNT
from poisonbound.geometry.linear import EPSILON

FOLLOWED_RECORDS = 2**17


def average_out(window: float, sigmas: float, gap: Vector, batches: bool) -> Vector:
    """The radius changes by one factor with each record, so the reach is a geometric sum.

    >>> np.ceil(average_out(500, 3.0, np.array([1.0]), batches=False))
    array([75.])
    """
    rate = 1 / window
    change = rate * (max(sigmas**2 - 1, 0) if batches else sigmas**2 * (1 - rate) - 1)
    widening = change / (1 + math.sqrt(1 + change))
    widening += 2 * EPSILON * (abs(widening) + rate * sigmas**2)
    if widening + rate <= 0:
        return np.full(len(gap), np.inf)
    if widening == 0:
        return window * gap
    needed = gap * widening / (widening + rate)
    return np.where(needed <= -1, np.inf, np.log1p(needed) / math.log1p(widening))


def growing(window: int, sigmas: float, gap: Vector, batches: bool) -> Vector:
    """Follow the first records one by one, and bound the rest by a power of the count.

    >>> growing(500, 3.0, np.array([1.0]), batches=False)
    array([80.])
    """
    for followed in (FOLLOWED_RECORDS >> 7, FOLLOWED_RECORDS >> 4, FOLLOWED_RECORDS):
        reach, radius = _grown(window, sigmas, batches, followed)
        if (gap <= reach[-1]).all():
            break
    counts = np.searchsorted(reach, gap) + 1.0
    power = (max(sigmas**2 - 1, 0) if batches else sigmas**2 - 1) / 2
    held = window + len(reach)
    # A shrinking radius is largest at the start of each step.
    pace = math.exp(max(-power, 0) / held) + power
    missing = (gap - reach[-1]) / (radius * pace)
    harmonic = np.log1p(np.maximum(power * missing, EPSILON - 1)) / power if power else missing
    extra = np.minimum((held + 0.5) * np.expm1(harmonic), LARGEST_COUNT)
    later = np.where(power * missing <= -1, np.inf, len(reach) + extra)
    return np.where(counts <= len(reach), counts, later)


@lru_cache(maxsize=24)
def _grown(window: int, sigmas: float, batches: bool, followed: int) -> tuple[Vector, float]:
    """The gap closed after each of the first records, and the last radius."""
    rate = 1 / (window + np.arange(1.0, followed + 1))
    change = rate * (max(sigmas**2 - 1, 0) if batches else sigmas**2 * (1 - rate) - 1)
    widened = np.minimum(np.cumsum(np.log1p(change)) / 2, math.log(LARGEST_COUNT) / 2)
    radius = np.exp(widened)
    closed = np.cumsum(rate * np.append(1, radius[:-1])) + np.expm1(widened)
    return np.maximum.accumulate(closed) * (1 + EPSILON * FOLLOWED_RECORDS), float(radius[-1])
