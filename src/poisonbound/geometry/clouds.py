"""Summaries of many points, one a row."""

import numpy as np

from poisonbound.core.arrays import Matrix, Vector, blocks_of
from poisonbound.core.lazy_rows import Rows


def lengths(vectors: Matrix) -> Vector:
    """The Euclidean length along the last axis.

    >>> lengths(np.array([[3.0, 4.0]]))
    array([5.])
    """
    squares: Vector = np.einsum("...i,...i->...", vectors, vectors)
    return np.sqrt(squares)


def distances_from(origin: Vector, rows: Rows) -> Vector:
    """``lengths(rows - origin)``, without a copy of all the rows."""
    return np.concatenate([lengths(block - origin) for block in blocks_of(rows)])


def thinned(rows: Rows, most: int) -> Matrix:
    """At most this many of the rows, evenly spaced.

    >>> thinned(np.arange(10.0), 4)
    array([0., 3., 6., 9.])
    """
    return rows[:: len(rows) // most + 1]


def widest_axes(points: Matrix, count: int) -> Matrix:
    """Up to `count` unit vectors along which the points stray most from the origin, widest first.

    >>> abs(widest_axes(np.array([[1.0, 0.0], [0.0, -2.0]]), 1))
    array([[0., 1.]])
    """
    if len(points) < points.shape[1]:
        return np.asarray(np.linalg.svd(points, full_matrices=False).Vh[:count])
    return np.asarray(np.linalg.eigh(points.T @ points).eigenvectors.T[::-1][:count])
