"""Shrinking noisy shares by what all categories together say about a share's likely size.

This is hierarchical Bayes. Under each prior, a part of the categories is empty and the others have
lognormal shares, with a mean that makes them add up to 1. The priors are averaged by how well they
explain the data. Shares that the noise could explain move a long way, and clear ones hardly move.
"""

from itertools import product

import numpy as np
from scipy.special import ndtr, softmax

from poisonbound.blind.estimators.shares import onto_simplex
from poisonbound.core.arrays import Matrix, Vector

FEWEST_SHRUNK = 4
"""With fewer categories, shrinking cannot lower the error at all true shares (Stein)."""
_OCCUPIED = (1.0, 0.7, 0.45, 0.25, 0.1)
_DOUBT_OF_EMPTY = 4
"""A prior weighs its occupied part to this power, so that a few small shares are not emptied."""
_SPREADS = np.geomspace(0.1, 4, 10)
_REACH = 6
_STEPS = np.linspace(0, 1, 37)


def shrink(raw: Vector, errors: Vector) -> Vector:
    """The posterior means of shares that were measured with these standard errors.

    Equal values of `raw` must have equal errors.

    >>> raw = np.array([0.9, 0.06, -0.03, 0.05, 0.02])
    >>> shrink(raw, np.full(5, 0.05)).round(2).tolist()
    [0.9, 0.03, 0.02, 0.03, 0.02]
    """
    if len(raw) < FEWEST_SHRUNK:
        return onto_simplex(raw)
    values, first, places, times = np.unique(
        raw, return_index=True, return_inverse=True, return_counts=True
    )
    values, errors = values[:, None], np.maximum(errors[first, None], 1e-12)
    low, high = np.maximum(values - _REACH * errors, 0), np.maximum(values, 0) + _REACH * errors
    edges = low + (high - low) * _STEPS
    likelihood = np.exp(-0.5 * (((edges[:, 1:] + edges[:, :-1]) / 2 - values) / errors) ** 2)
    if_empty = np.exp(-0.5 * (values / errors)[:, 0] ** 2)
    logs = np.log(np.maximum(edges * len(raw), 1e-300))
    heights, means = [], []
    for occupied, spread in product(_OCCUPIED, _SPREADS):
        scores = (logs + np.log(occupied)) / spread
        evidence = occupied * _averaged(likelihood, scores + spread / 2)
        evidence += (1 - occupied) * if_empty + 1e-300
        heights.append(np.log(evidence) @ times + _DOUBT_OF_EMPTY * np.log(occupied))
        means.append(_averaged(likelihood, scores - spread / 2) / len(raw) / evidence)
    return onto_simplex(np.clip(softmax(heights) @ means, low[:, 0], high[:, 0])[places])


def _averaged(heights: Matrix, edges: Matrix) -> Vector:
    """Each row's mean under a standard normal, if it has these heights between these edges."""
    # The nearer tail keeps its precision.
    flipped = np.where(edges[:, :1] > 0, -edges, edges)
    return np.asarray(np.sum(heights * abs(np.diff(ndtr(flipped), axis=1)), axis=1))
