"""Bands of median ± k scaled MADs. See docs/proofs/mad-band.md."""

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.count_search import first_counts
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.retraining import MAD_TO_SD


def floors(cases: Cases) -> Vector:
    """The first count at which the band's edge can reach the target, whatever is learned."""
    assert cases.heading is not None
    count, policy = cases.count, cases.retraining.policy
    # Cases on the same side of the same window share their edges.
    _, example, side = np.unique(
        2 * cases.start + (cases.heading[:, 0] > 0), return_index=True, return_inverse=True
    )
    offsets = cases.among(example).offsets().T
    ages = np.argsort(offsets, axis=1)
    ordered = np.take_along_axis(offsets, ages, axis=1)
    width = MAD_TO_SD * cases.retraining.sigmas

    def reach(points: Vector) -> Vector:
        asked, answer = np.unique(side * (count + 2) + points.astype(int), return_inverse=True)
        sides, learned = np.divmod(asked, count + 2)
        pool = ordered if len(sides) == len(ordered) else ordered[sides]
        size = np.full(len(sides), count)
        if policy is Policy.OLDEST_OUT:
            pool = np.sort(np.where(ages[sides] < learned[:, None], np.inf, pool), axis=1)
            size = count - learned
        return _edge(pool, size, _majority(policy, count, learned), width)[answer]

    enough = count if policy is Policy.GROW else (count + 1) // 2
    return first_counts(reach, cases.distance, np.full(len(side), float(enough)))


def carried(policy: Policy, added: Counts, dropped: Counts) -> Counts:
    """How much lower the floor can be once a window has gained rows and lost its oldest.

    Under ``oldest-out`` it must have gained as many as it lost.
    """
    return added + dropped if policy is Policy.GROW else (added + dropped + 1) // 2


def _majority(policy: Policy, count: int, learned: Counts) -> Counts:
    """So many values of the pool always include most of the stored points."""
    if policy is Policy.GROW:
        return (count + learned) // 2 + 1
    return count // 2 + 1 + learned * (policy is not Policy.OLDEST_OUT)


def _edge(pool: Matrix, size: Counts, run: Counts, width: float) -> Vector:
    """Bound the upper edge, given each row's sorted pool of `size` values."""
    spare = np.maximum(size - run, 0)[:, None]
    firsts = np.minimum(np.arange(spare.max() + 1), spare)
    lows = np.take_along_axis(pool, firsts, axis=1)
    highs = np.take_along_axis(pool, np.minimum(firsts + run[:, None], pool.shape[1]) - 1, axis=1)
    # Each run answers for the medians to which its ends are nearer than any other run's.
    cuts = (lows[:, :-1] + highs[:, 1:]) / 2
    least, most = lows[:, -1:], highs[:, :1]
    starts = np.maximum(np.hstack([least, cuts]), least)
    stops = np.minimum(np.hstack([cuts, most]), most)
    edges = [
        median + width * np.maximum(median - lows, highs - median) for median in (starts, stops)
    ]
    highest = np.where(starts > stops, -np.inf, np.maximum(*edges)).max(axis=1)
    return np.where(run > size, np.inf, highest)
