"""No removal rule does better than dropping the lowest offset. See docs/proofs/any-removal.md."""

import heapq
import math
from collections.abc import Iterator
from itertools import repeat

from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.refitted_radius import quantile, sd_sliding
from poisonbound.families.sphere.choices import RadiusRule

MOST_STEPS = 100_000
"""The recursion takes one step a record, so it proves no more than this."""
OWN_ROUNDING = 1 + 1e-9
"""Covers the error of that many steps in floating point."""


def min_points(offsets: list[float], radii: Iterator[float], distance: float) -> int:
    """The first count whose reach is the distance. `radii` bounds R after 0, 1, 2, ... records.

    >>> min_points([0.0, 0.0], repeat(1.0), 2.5)
    3
    """
    highest, total = sorted(offsets), max(math.fsum(offsets), 0.0)
    for points in range(MOST_STEPS):
        reach = (total / len(highest) + next(radii)) * OWN_ROUNDING
        if not reach < distance:
            return points
        total += reach - heapq.heappushpop(highest, reach)
    return MOST_STEPS


def floor(cases: Cases) -> int:
    """The floor of a single case; 1 where a drift budget breaks the proof."""
    is_fixed = cases.retraining.radius_rule is RadiusRule.FIXED
    if not cases.directed or (cases.budgeted and not is_fixed):
        return 1
    return min_points(cases.offsets()[:, 0].tolist(), _radii(cases), float(cases.distance[0]))


def _radii(cases: Cases) -> Iterator[float]:
    retraining, radius = cases.retraining, float(cases.radius[0])
    if retraining.radius_rule is RadiusRule.QUANTILE:
        return quantile.radii(cases)
    if retraining.radius_rule is RadiusRule.SD:
        radius = max(radius, retraining.sigmas * math.sqrt(cases.variance[0]))
        return sd_sliding.radii(radius, cases.count, retraining.sigmas, (), holding=True)
    return repeat(radius)
