"""Bands of mean ± k standard deviations. See docs/proofs/sd-band.md.

The gap is in first radii, of k standard deviations each.
"""

import math
from functools import lru_cache

import numpy as np

from poisonbound.core.arrays import Flags, Vector
from poisonbound.families.sphere.bounds.count_search import LARGEST_COUNT, first_counts
from poisonbound.families.sphere.bounds.grow import grow_singly
from poisonbound.families.sphere.bounds.rounding import LONGEST_ROUND
from poisonbound.families.sphere.choices import Policy
from poisonbound.geometry.linear import EPSILON

FOLLOWED_RECORDS = 2**17
ATTACK_MARGIN = 1 + 1e-10
"""An attack counted in floating point aims this much past its target."""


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
    reach, radius = _grown(window, sigmas, batches)
    counts = np.searchsorted(reach, gap) + 1.0
    power = (max(sigmas**2 - 1, 0) if batches else sigmas**2 - 1) / 2
    held = window + len(reach)
    # A shrinking radius is largest at the start of each step.
    pace = math.exp(max(-power, 0) / held) + power
    missing = (gap - reach[-1]) / (radius * pace)
    harmonic = np.log1p(np.maximum(power * missing, EPSILON - 1)) / power if power else missing
    later = np.where(power * missing <= -1, np.inf, len(reach) + grow_singly.floors(held, harmonic))
    return np.where(counts <= len(reach), counts, later)


@lru_cache(maxsize=8)
def _grown(window: int, sigmas: float, batches: bool) -> tuple[Vector, float]:
    """The gap closed after each of the first records, and the last radius."""
    rate = 1 / (window + np.arange(1.0, FOLLOWED_RECORDS + 1))
    change = rate * (max(sigmas**2 - 1, 0) if batches else sigmas**2 * (1 - rate) - 1)
    widened = np.minimum(np.cumsum(np.log1p(change)) / 2, math.log(LARGEST_COUNT) / 2)
    radius = np.exp(widened)
    closed = np.cumsum(rate * np.append(1, radius[:-1])) + np.expm1(widened)
    return np.maximum.accumulate(closed) * (1 + EPSILON * FOLLOWED_RECORDS), float(radius[-1])


def edge_attack(policy: Policy, window: int, sigmas: float, gap: float) -> int | None:
    """The length of the edge attack on a band that stores no points, where it is known."""
    count = growing if policy is Policy.GROW else average_out
    points = count(window, sigmas, np.array([gap]), batches=False)[0]
    known = FOLLOWED_RECORDS if policy is Policy.GROW else LARGEST_COUNT
    return max(math.ceil(points), 1) if points <= known else None


def any_removal(window: int, sigmas: float, gap: Vector) -> Vector:
    """The floor for a window that may drop any point, in any batches."""
    widening = math.log1p(sigmas**2 / window) / 2

    def closed(points: Vector) -> Vector:
        widened = np.expm1(widening * points)
        radii = widened / math.expm1(widening)
        # The first sum of squares and all the squared radii add up to one term.
        evicted = np.sqrt(points * window) * (1 + widened) / sigmas
        return np.asarray(widened + (radii + evicted) / window)

    return first_counts(closed, gap, np.minimum(np.log1p(gap) / widening, window * gap) + 1)


def out_of_time(policy: Policy, sigmas: float, gap: Vector, rounds: int | None) -> Flags:
    """Which targets no batches reach in time, as one round can do only so much.

    >>> out_of_time(Policy.GROW, 3.0, np.array([2.9, 3.1]), rounds=1)
    array([False,  True])
    """
    if rounds is None:
        return np.zeros(len(gap), bool)
    widening = math.hypot(1, sigmas) if policy.evicts else max(sigmas, 1)
    step = math.hypot(1, 1 / sigmas) if policy.evicts else 1
    growth = math.log(widening * LONGEST_ROUND)
    pace = step * LONGEST_ROUND / math.expm1(growth) + 1
    return np.log1p(gap / pace) > growth * rounds
