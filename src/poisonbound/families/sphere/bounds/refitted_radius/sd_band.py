"""Bands of mean ± k standard deviations. See docs/proofs/sd-band.md.

The gap is in first radii, of k standard deviations each.
"""

import math

import numpy as np

from poisonbound.core.arrays import Flags, Vector
from poisonbound.core.limits import LARGEST_COUNT
from poisonbound.families.band_floors import FOLLOWED_RECORDS, average_out, growing
from poisonbound.families.sphere.bounds.count_search import first_counts
from poisonbound.families.sphere.bounds.rounding import LONGEST_ROUND
from poisonbound.families.sphere.choices import Policy

ATTACK_MARGIN = 1 + 1e-10
"""An attack counted in floating point aims this much past its target."""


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
