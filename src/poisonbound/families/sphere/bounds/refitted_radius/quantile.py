"""A radius refitted to a quantile of the stored distances. See docs/proofs/quantile.md."""

import math
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.nearest_out import nearest_out_ceiling
from poisonbound.families.sphere.bounds.oldest_out import oldest_out_scan
from poisonbound.families.sphere.choices import Policy
from poisonbound.geometry.clouds import lengths

OWN_ROUNDING = 1 + 1e-9
"""Covers the error of a million steps of a recursion in floating point."""


def refitted(cases: Cases) -> Vector:
    """The radius that the rule gives now, whatever a budget has made of it."""
    # Leaving one point fewer outside covers either rounding of the product.
    outside = math.floor(cases.retraining.false_alarms * cases.count * (1 - 1e-12))
    distances = lengths(cases.stored())
    return np.asarray(np.sort(distances, axis=0)[cases.count - outside - 1])


def growing(window: int, gap: Vector) -> Vector:
    """The cost is linear in the gap.

    >>> growing(200, np.array([5.0]))
    array([502.5])
    """
    return (window + 1) * gap / 2


def paths(cases: Cases) -> Matrix:
    """The longest path of a window's centre after 1, ..., N records; shape (N, cases)."""
    count, evicted = cases.count, lengths(cases.stored())
    if cases.retraining.policy is not Policy.OLDEST_OUT:
        evicted = np.maximum(np.sort(evicted, axis=0)[::-1], cases.radius)
    powers = np.exp(math.log1p(2 / count) * np.arange(1, count + 1))[:, None]
    path: Matrix = powers * np.cumsum((cases.radius + evicted) / (count * powers), axis=0)
    return path


def evicting(cases: Cases) -> Vector:
    """Solve the recursion for the centre's path: geometric once the first points are gone."""
    count, path = cases.count, paths(cases)
    needed = (cases.distance - cases.radius) / 2
    later = np.log((cases.radius + needed) / (cases.radius + path[-1])) / math.log1p(2 / count)
    within: Vector = (path < needed).sum(axis=0) + 1.0
    return np.where(within <= count, within, count + later)


def nearest_singly(cases: Cases) -> Vector:
    """The ceiling on the shift under a fixed radius bounds the logarithm of the path."""
    spread = cases.variance / cases.radius**2
    return nearest_out_ceiling.min_points(cases.count, np.log1p(cases.gap / 2), spread)


def radii(cases: Cases) -> Iterator[float]:
    """A single case's largest radius after 0, 1, 2, ... records."""
    radius = float(cases.radius[0])
    yield radius
    yield from (first := (radius + paths(cases)[:, 0]).tolist())
    radius = first[-1]
    while True:
        radius *= 1 + 2 / cases.count
        yield radius


def sliding_floor(cases: Cases) -> int:
    """For a single case with no drift budget, bound the centre along the heading."""
    kept, distance = oldest_out_scan.per_record(cases.kept(), cases), float(cases.distance[0])
    reaches = oldest_out_scan.reaches(kept, cases.count, radii(cases), cases.holding)
    return 1 + sum(1 for _ in takewhile(lambda reach: reach * OWN_ROUNDING < distance, reaches))
