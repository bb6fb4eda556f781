"""The sliding window's exact cost, one retraining per record. See docs/proofs/oldest-out.md."""

from collections.abc import Iterator

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.oldest_out.oldest_out_scan import SCANNED_WINDOWS
from poisonbound.families.sphere.bounds.rounding import relative_error
from poisonbound.geometry.clouds import lengths


def floors(cases: Cases, attained: bool = False) -> Vector:
    """The first count at which the ball of reachable centres comes within a radius of the target.

    All cases are of one detector. Past the scan the count is bracketed, and `attained` asks for
    the upper end.
    """
    assert cases.heading is not None
    count, distance = cases.count, cases.distance
    found = np.full(len(distance), np.inf)
    windows = max(SCANNED_WINDOWS, 64 // count)
    idle = _centres(cases.stored()[:, 0], np.broadcast_to(cases.lag[0], cases.centre[0].shape), 0.0)
    pushed = _centres(np.zeros((count, 1)), np.zeros(1), 1.0)
    for done, centres, shifts in zip(range(0, windows * count, count), idle, pushed, strict=False):
        away = lengths(centres)[:, None]
        reach = cases.radius * (1 + shifts[-1]) + away.max()
        near = np.flatnonzero(np.isinf(found) & (distance <= reach))
        along = centres @ cases.heading[near].T
        doubt = relative_error(centres.shape[1]) * away**2
        squared = (distance[near] - along) ** 2 + np.maximum(away**2 - along**2 - doubt, 0)
        reached = squared <= (cases.radius[near] * (1 + shifts)) ** 2
        found[near] = np.where(reached.any(axis=0), done + 1 + reached.argmax(axis=0), np.inf)
        if np.isfinite(found).all():
            return found
    low, high = _beyond(cases, centres, shifts[:, 0], done + count)
    return np.where(np.isfinite(found), found, high if attained else low)


def _centres(window: Matrix, centre: Vector, push: float) -> Iterator[Matrix]:
    """The centres after each record, a window at a time, if every record is the centre + push."""
    count = len(window)
    powers = ((1 + 1 / count) ** np.arange(1, count + 1))[:, None]
    while True:
        centres = powers * (centre + np.cumsum((push - window) / (count * powers), axis=0))
        yield centres
        window, centre = np.vstack([centre, centres[:-1]]) + push, centres[-1]


def _beyond(cases: Cases, centres: Matrix, shifts: Vector, done: int) -> tuple[Vector, Vector]:
    """Later idle centres are averages of these, and later shifts stay between two lines."""
    assert cases.heading is not None
    slope = 2 / (cases.count + 1)
    heights = shifts - slope * np.arange(done - cases.count + 1, done + 1)
    gap = lengths(cases.heading * cases.distance[:, None] - centres[-1]) / cases.radius - 1
    wobble = lengths(centres - centres[-1]).max() / cases.radius
    low, high = gap - wobble - heights.max(), gap + wobble - heights.min()
    return np.maximum(low / slope, done + 1), np.maximum(high / slope, done + 1)
