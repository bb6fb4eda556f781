"""A covariance that is singular, or can be made so.

``EmpiricalCovariance`` inverts it with ``scipy.linalg.pinvh``, which ignores each direction whose
variance is at most the width times `EPSILON` times the largest. The detector here does the same.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.families.refitted.design import NOISE, Design
from poisonbound.geometry.linear import EPSILON

MARGIN = 2
"""The floors take a direction to be ignored at this many times the variance at which it is."""
LEAST_SHARE = 1e-9
"""A smaller share of a direction's variance counts as none."""


def spectrum(covariance: Matrix) -> tuple[Matrix, Matrix, Flags]:
    """The variance along each axis in rising order, the axes as columns, and the ignored ones.

    >>> spectrum(np.diag([1e-12, 1.0, 1e6]))[2]
    array([ True, False, False])
    """
    variances, axes = np.linalg.eigh(_without_noise(covariance))
    return variances, axes, _is_ignored(variances)


def is_singular(covariance: Matrix) -> Flags:
    """Whether a covariance, or each one in a stack, has a direction that is ignored."""
    return _is_ignored(np.asarray(np.linalg.eigvalsh(_without_noise(covariance))))[..., 0]


def pseudo_whitener(covariance: Matrix) -> Matrix:
    """The matrix that turns an offset into standard scores along the axes that are not ignored."""
    variances, axes, ignored = spectrum(covariance)
    weights = np.where(ignored, np.inf, variances) ** -0.5
    return np.asarray(axes.swapaxes(-1, -2) * weights[..., None])


def _without_noise(covariance: Matrix) -> Matrix:
    return covariance * (1 - NOISE * np.eye(covariance.shape[-1]))


def _is_ignored(variances: Matrix) -> Flags:
    return np.asarray(variances <= variances.shape[-1] * EPSILON * variances[..., -1:])


def thresholds(variances: Matrix) -> Matrix:
    """From the columns' variances, a diagonal matrix above which a covariance ignores nothing."""
    cut = variances.shape[-1] * EPSILON * variances.sum(axis=-1, keepdims=True)
    return np.asarray(np.maximum(MARGIN * (NOISE * variances + cut), 1e-280))


def headroom(covariance: Matrix, threshold: Matrix) -> Vector:
    """How many times a covariance, or each one in a stack, exceeds a diagonal matrix."""
    sizes = np.sqrt(threshold)
    return np.asarray(
        np.linalg.eigvalsh(covariance / sizes[..., None] / sizes[..., None, :])[..., 0]
    )


def records_to_singular(design: Design, rows: Matrix, radius: float) -> tuple[int, Vector]:
    """A count of evictions from a window, and a diagonal that its scatter exceeds until then.

    It is the largest count at which that diagonal leaves room for what those records can add.
    """
    count, offsets = len(rows), rows - rows[0]
    offsets -= offsets.mean(axis=0)
    covariance = offsets.T @ offsets / count
    threshold = thresholds(np.diag(covariance))
    if (room := float(headroom(covariance, threshold))) <= 1:
        return 0, np.zeros(len(threshold))
    scores = np.linalg.solve(np.linalg.cholesky(covariance), offsets.T).T
    left: Callable[[int], float] = (
        partial(_left_in_order, scores) if design.policy == "oldest-out" else _left_at_worst(scores)
    )
    rate = math.log1p(min(radius, 1e100) ** 2 / count)

    def is_lost(evicted: int) -> bool:
        share = left(evicted)
        return share < LEAST_SHARE or math.log(share * room) <= rate * evicted

    after = bisect_left(range(count), True, key=is_lost)
    return after, count * left(max(after - 1, 0)) * room * threshold


def _left_in_order(scores: Matrix, evicted: int) -> float:
    """The least share of its variance that a direction keeps once the oldest rows have left."""
    staying = scores[evicted:] - scores[evicted:].mean(axis=0)
    return float(np.linalg.eigvalsh(staying.T @ staying)[0]) / len(scores)


def _left_at_worst(scores: Matrix) -> Callable[[int], float]:
    """The same whichever rows leave. Small groups do best, unless many rows are alike."""
    count, width = scores.shape
    shares, groups = np.zeros(count), max(count // (width + 2), 1)
    while True:
        own = _left_in_groups(scores, groups)
        shares[: len(own)] = np.maximum(shares[: len(own)], own)
        if groups == 1:
            return shares.item
        groups = max(groups // 4, 1)


def _left_in_groups(scores: Matrix, groups: int) -> Vector:
    """Each group spans every direction until rows whose leverages sum to 1 have left it."""
    size = len(scores) // groups
    dealt = scores[: size * groups].reshape(size, groups, -1).swapaxes(0, 1)
    dealt = dealt - dealt.mean(axis=1, keepdims=True)
    spreads, axes = np.linalg.eigh(dealt.swapaxes(1, 2) @ dealt)
    leverages = 1 / size + ((dealt @ axes) ** 2 / np.maximum(spreads, 1e-100)[:, None]).sum(axis=2)
    leverages = np.sort(leverages, axis=1)[:, :0:-1]
    kept = np.maximum(1 - np.pad(np.cumsum(leverages, axis=1), ((0, 0), (1, 0))), 0)
    return np.asarray(np.sort(kept * spreads[:, :1], axis=None)[::-1] / len(scores))
