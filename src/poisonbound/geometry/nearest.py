"""The distances from points to their nearest stored ones."""

import numpy as np

from poisonbound.core.arrays import Matrix
from poisonbound.geometry.pairwise import SquaredDistances

_TREE_WIDTH, _TREE_POINTS = 12, 100
"""A tree pays for itself with at most this many columns, and at least this many points to ask."""
_CELLS_AT_ONCE = 2**21


def _squares_to(stored: Matrix) -> SquaredDistances:
    """Six bits are given up, so that the pairs within a cluster are not all computed twice."""
    return SquaredDistances(stored, np.ones(stored.shape[1]), excess=64)


def distances_between(points: Matrix, stored: Matrix) -> Matrix:
    """The Euclidean distance from each point to each stored one."""
    return np.sqrt(_squares_to(stored).to(points))


def nearest_distances(points: Matrix, stored: Matrix, count: int) -> Matrix:
    """Each point's `count` least distances in rising order, with infinity for those that lack.

    >>> nearest_distances(np.array([[0.0]]), np.array([[5.0], [-2.0]]), 3)
    array([[ 2.,  5., inf]])
    """
    found, most = np.full((len(points), count), np.inf), min(count, len(stored))
    if not most:
        return found
    if stored.shape[1] <= _TREE_WIDTH and len(points) >= _TREE_POINTS:
        from scipy.spatial import KDTree

        tree = KDTree(stored, leafsize=32, balanced_tree=False)
        found[:, :most] = tree.query(points, range(1, most + 1))[0]
        return found
    squares = _squares_to(stored)
    step = max(_CELLS_AT_ONCE // len(stored), 16)
    for start in range(0, len(points), step):
        block = squares.to(points[start : start + step])
        block.partition(most - 1, axis=1)
        found[start : start + step, :most] = np.sqrt(np.sort(block[:, :most], axis=1))
    return found
