"""The floor of a probed detector that is a plain k-th nearest neighbour rule.

docs/proofs/neighbours.md states each condition, and what it takes from the library.
"""

import math
from typing import Any

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.certificate import Certificate
from poisonbound.families.external.refitting import Refitting
from poisonbound.families.external.wrapped import Wrapped
from poisonbound.families.neighbour_floor import SLACK, THEOREM, Reach
from poisonbound.geometry.clouds import lengths
from poisonbound.geometry.linear import EPSILON
from poisonbound.geometry.nearest import nearest_distances

PYOD_KNN = "pyod.models.knn.KNN"
NEAREST_NEIGHBORS = "sklearn.neighbors._unsupervised.NearestNeighbors"
MOST_SLACK = 1e-3
ASSUMPTION = (
    "The floor counts the attacker's records, whichever of the file's normal rows arrive among "
    "them. Other honest records count towards it."
)
SLIDES = (
    "no theorem covers nearest neighbours whose threshold is re-estimated on a sliding window. "
    "Give ‹policy=grow› if yours keeps every accepted record, or ‹neighbours› in place of "
    "‹detector› if its threshold is fixed"
)
READS_CODES = (
    "no floor is proved, as the detector reads a category or text column as numbers; make it a "
    "number column, or give ‹geometry=euclidean› if yours gets one-hot columns"
)
NEAR_NORMAL = "no floor is proved, as repeats of a normal row may get the target accepted"
COARSE = "no floor is proved, as the rows lie so far from 0 that the library's distances are coarse"


def known_floor(detector: Wrapped, normal: Matrix, target: Vector) -> Certificate | None:
    """What is proved about a rejected target. None if the detector is not of this kind."""
    if not isinstance(detector, Refitting) or (index := _index_of(detector)) is None:
        return None
    if not detector.grows:
        return Certificate(None, reason=SLIDES)
    units, count, radius = detector.present.units, index.n_neighbors, _widest_radius(detector)
    if units is None and not detector.present.encoding.all_numbers:
        return Certificate(None, reason=READS_CODES)
    points, aim = (x if units is None else units.apply(x) for x in (normal, target[None]))
    nearest = nearest_distances(aim, points, 1).repeat(count, axis=1)
    most = float(Reach(radius).floors(nearest)[0]) + 1
    # A matrix product's error grows with the points' lengths, and may widen each new threshold.
    size = float(lengths(points).max() + lengths(aim)[0]) / max(radius, 1e-100) + most
    slack = SLACK + most * 8 * (points.shape[1] + 4) * EPSILON * min(size, 1e100) ** 2
    if slack > MOST_SLACK:
        return Certificate(None, reason=COARSE)
    if not (floor := int(Reach(radius, slack=slack).floors(nearest)[0])):
        return Certificate(None, reason=NEAR_NORMAL)
    return Certificate(floor, theorem=THEOREM, assumptions=(ASSUMPTION,))


def _index_of(detector: Refitting) -> Any:
    """The NearestNeighbors whose k-th Euclidean distance is the score. A subclass may differ."""
    fitted = detector.fitted
    index, kind = fitted.model, type(fitted.model)
    if f"{kind.__module__}.{kind.__qualname__}" == PYOD_KNN:
        has_quantile = fitted.false_alarms is not None or isinstance(index.contamination, float)
        index = index.neigh_ if index.method == "largest" and has_quantile else None
    if f"{type(index).__module__}.{type(index).__qualname__}" != NEAREST_NEIGHBORS:
        return None
    return index if index.effective_metric_ == "euclidean" and not index.metric_params else None


def _widest_radius(detector: Refitting) -> float:
    """PyOD interpolates between two scores, so its threshold may rise as far as the upper one."""
    fitted = detector.fitted
    if fitted.false_alarms is not None:
        return fitted.threshold
    scores = np.sort(fitted.model.decision_scores_)
    above = max(math.floor(fitted.model.contamination * (len(scores) - 1) - 1e-6), 0)
    return float(scores[-1 - above])
