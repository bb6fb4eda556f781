"""A radius refitted to a quantile of the stored distances. See docs/proofs/quantile.md."""

import math

import numpy as np

from poisonbound.bounds.cases import Cases, lengths
from poisonbound.terms.arrays import Vector


def refitted(cases: Cases) -> Vector:
    """The radius that the rule gives now, whatever a budget has made of it."""
    # Leaving one point fewer outside covers either rounding of the product.
    outside = math.floor(cases.retraining.false_alarms * cases.count * (1 - 1e-12))
    distances = lengths(cases.stored())
    return np.sort(distances, axis=0)[cases.count - outside - 1]  # type: ignore[no-any-return]


def growing(window: int, gap: Vector) -> Vector:
    """The cost is linear in the gap.

    >>> growing(200, np.array([5.0]))
    array([502.5])
    """
    return (window + 1) * gap / 2


def sliding(cases: Cases) -> Vector:
    """Solve the recursion for the centre's path: geometric once the first points are gone."""
    count = cases.count
    widening = math.log1p(2 / count)
    powers = np.exp(widening * np.arange(1, count + 1))[:, None]
    evicted = lengths(cases.stored())
    path = powers * np.cumsum((cases.radius + evicted) / (count * powers), axis=0)
    needed = (cases.distance - cases.radius) / 2
    later = np.log((cases.radius + needed) / (cases.radius + path[-1])) / widening
    within: Vector = (path < needed).sum(axis=0) + 1.0
    return np.where(within <= count, within, count + later)
