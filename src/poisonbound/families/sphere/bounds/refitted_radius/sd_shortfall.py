"""A sliding sd band that moves on is far from what it evicts. See docs/proofs/sd-band.md."""

from itertools import islice

import numpy as np

from poisonbound.core.arrays import Matrix
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.oldest_out.oldest_out_scan import per_record, reaches
from poisonbound.families.sphere.bounds.refitted_radius.sd_sliding import radii

MOST_RECORDS = 20_000
RUNGS = np.geomspace(1e-3, 1, 48)
"""The shortfalls that are told apart, as shares of the largest that an attack can afford."""


def min_points(cases: Cases, floor: int) -> int:
    """Raise a single case's floor, for one retraining per record and no drift budget."""
    count, sigmas, distance = cases.count, cases.retraining.sigmas, cases.distance[0]
    steps = min(2 * floor, count, MOST_RECORDS)
    if floor > steps:
        return floor
    radius = float(max(cases.radius[0], sigmas * np.sqrt(cases.variance[0])))
    evicted, kept = per_record(cases.evicted_idly(), cases), per_record(cases.kept(), cases)
    widest = list(islice(radii(radius, count, sigmas, evicted, holding=False), steps + 1))
    reach = np.array(list(reaches(kept, count, iter(widest), holding=False)))
    shifts, shortfalls = reach - widest[1:], max(reach.max() - distance, 0) * RUNGS
    behind = np.append(0, shifts[:-1])[:, None] - cases.offsets(0, steps)
    narrower = _radii(radius, sigmas**2 / count, np.maximum(behind - shortfalls, -behind).clip(0))
    net = np.minimum(narrower, np.array(widest[1:])[:, None]) - np.append(0, shortfalls[:-1])
    short = shifts + net.max(axis=1) < distance
    return max(floor, int(np.logical_and.accumulate(short).sum()) + 1)


def _radii(radius: float, rate: float, evicted: Matrix) -> Matrix:
    """The largest radius after each record, given the evicted points' least distances."""
    powers = (1 + rate) ** np.arange(1, len(evicted) + 1)[:, None]
    squared = powers * (radius**2 - rate * np.cumsum(evicted**2 / powers, axis=0))
    return np.asarray(np.sqrt(squared.clip(0)))
