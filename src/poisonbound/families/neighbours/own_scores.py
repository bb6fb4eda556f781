"""The radius from the stored points' own scores: each one's distance to its k-th nearest other."""

from typing import NamedTuple

import numpy as np

from poisonbound.core.alarm_rate import radius_for
from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.families.neighbours.design import Design
from poisonbound.geometry.clouds import thinned
from poisonbound.geometry.nearest import nearest_distances

SAMPLED_ROWS = 5000
"""A fixed radius is set from the scores of at most this many of the stored points."""
_TIE = 1 + 1e-10
"""Distances within this factor may be one distance, computed in two ways."""


def fixed_radius(points: Matrix, design: Design) -> float:
    """A radius that is set once. It is a hair wide, so that ties fall inside however they round."""
    scores = _scores(thinned(points, SAMPLED_ROWS), points, design)
    return radius_for(scores, design.false_alarms) * _TIE


class OwnScores(NamedTuple):
    """`scores` are exact at and above the radius. Those that are `stale` may be too high."""

    scores: Vector
    stale: Flags
    radius: float

    @staticmethod
    def of(points: Matrix, design: Design) -> "OwnScores":
        """Score every point."""
        return _settled(np.full(len(points), np.inf), np.ones(len(points), bool), points, design)

    def after(self, every: Matrix, gone: int, design: Design) -> "OwnScores":
        """`every` holds the scored points and then new ones. The first `gone` are evicted."""
        points, new = every[gone:], every[len(self.scores) :]
        scores = np.concatenate([self.scores, np.full(len(new), np.inf)])[gone:]
        stale = np.concatenate([self.stale, np.ones(len(new), bool)])[gone:]
        if gone:
            scores[_least(points, every[:gone]) <= scores * _TIE] = np.inf
        return _settled(scores, stale | (_least(points, new) < scores), points, design)


def _least(points: Matrix, others: Matrix) -> Vector:
    return nearest_distances(points, others, 1)[:, 0]


def _scores(some: Matrix, points: Matrix, design: Design) -> Vector:
    return nearest_distances(some, points, design.neighbours + 1)[:, -1]


def _settled(scores: Vector, stale: Flags, points: Matrix, design: Design) -> OwnScores:
    """Compute again only those stale scores that could decide the radius."""
    while (due := stale & (scores >= (radius := radius_for(scores, design.false_alarms)))).any():
        scores[due], stale[due] = _scores(points[due], points, design), False
    return OwnScores(scores, stale, radius)
