"""The moving average that leaks back to its anchor. See docs/proofs/guards.md."""

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.rounding import LONGEST_ROUND
from poisonbound.geometry.clouds import lengths


def floors(cases: Cases) -> Vector:
    """The larger of a floor measured from the anchor and one measured along the centre's path."""
    leak = cases.retraining.guards.leak
    assert leak is not None
    step, away = cases.radius / cases.count, lengths(cases.drift)
    limit = step / leak
    if cases.heading is None:
        needed, start = cases.distance - away - cases.radius, away
    else:
        target = cases.drift + cases.heading * cases.distance[:, None]
        needed = lengths(target) - cases.radius
        start = np.maximum(np.einsum("cw,cw->c", cases.drift, target) / lengths(target), 0)
    climb = np.log1p(-(needed - start) / (limit - start)) / np.log1p(-leak)
    climb = np.where(needed > limit, np.inf, np.nan_to_num(climb, nan=0, posinf=1 / leak))
    in_time = (cases.rounds or np.inf) * LONGEST_ROUND * cases.radius
    climb = np.where(needed - start > in_time, np.inf, climb)
    walk = (cases.distance - cases.radius) / (step + leak * np.maximum(away, limit))
    return np.maximum(np.where(needed > start, climb, 0), walk)
