"""Linear geometries: after one of these maps, distance is Euclidean."""

from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector, blocks_of
from poisonbound.core.errors import InputError
from poisonbound.core.lazy_rows import Rows

EPSILON = float(np.finfo(np.float64).eps)
LEAST_VARIANCE = 1e-9
"""In scaled units. It keeps columns that determine each other from giving infinite distances."""


class LinearMap(NamedTuple):
    """``mixing @ (weights * (record - origin))``. A diagonal map has an empty `mixing`."""

    origin: Vector
    weights: Vector
    mixing: Matrix
    unmixing: Matrix

    @staticmethod
    def diagonal(weights: Vector) -> "LinearMap":
        """The map that multiplies each coordinate by its weight."""
        return LinearMap(np.zeros(len(weights)), weights, np.empty((0, 0)), np.empty((0, 0)))

    def apply(self, records: Matrix) -> Matrix:
        """Map records, or one record, from the data's units."""
        points = records - self.origin
        points *= self.weights
        return points @ self.mixing.T if self.mixing.size else points

    def undo(self, points: Matrix) -> Matrix:
        """Map points, or one point, back to the data's units."""
        unmixed = points @ self.unmixing.T if self.mixing.size else points
        return self.origin + unmixed / self.weights

    def undo_column(self, points: Matrix, column: int) -> Vector:
        """One column of what `undo` gives."""
        unmixed = points @ self.unmixing[column] if self.mixing.size else points[:, column]
        return np.asarray(self.origin[column] + unmixed / self.weights[column])

    def extents(self) -> Vector:
        """How far each coordinate can stray, in its own units, within distance 1."""
        spread = np.linalg.norm(self.unmixing, axis=1) if self.mixing.size else 1.0
        return np.asarray(spread / self.weights)

    def box(self, centres: Matrix, radii: Vector | float) -> tuple[Matrix, Matrix]:
        """Each coordinate's least and largest value in a sphere, or in one a row.

        >>> LinearMap.diagonal(np.array([0.5, 1.0])).box(np.array([10.0, 0.0]), 3.0)
        (array([ 4., -3.]), array([16.,  3.]))
        """
        reaches = np.multiply.outer(radii, self.extents())
        return centres - reaches, centres + reaches


def mean_of(rows: Rows) -> Vector:
    """The mean row, exact for a constant column and accurate far from the origin."""
    first = rows[0]
    sums = [(block - first).sum(axis=0) for block in blocks_of(rows)]
    return np.asarray(first + np.sum(sums, axis=0) / len(rows))


def scaled(rows: Rows, numeric: Flags) -> LinearMap:
    """Divide each numeric column by its standard deviation, or by 1 if it is constant.

    >>> scaled(np.array([[0.0, 5.0], [4.0, 5.0]]), np.array([True, True])).weights
    array([0.5, 1. ])
    """
    deviations, columns = np.ones(rows.shape[1]), np.flatnonzero(numeric)
    numbers = rows[:] if numeric.all() else rows[:, columns]
    for column, values in zip(columns, numbers.T, strict=True):
        deviation = (values - values[0]).std()
        if deviation > 4 * EPSILON * abs(values[0]):  # Less is only rounding.
            deviations[column] = deviation
    return LinearMap.diagonal(1 / deviations)


def mahalanobis(rows: Matrix, numeric: Flags) -> LinearMap:
    """Whiten the scaled columns by their Ledoit-Wolf covariance."""
    from sklearn.covariance import ledoit_wolf

    scaling = scaled(rows, numeric)._replace(origin=mean_of(rows))
    points = scaling.apply(rows)
    covariance = np.array(ledoit_wolf(points, assume_centered=True)[0], ndmin=2)
    constant = np.flatnonzero(np.ptp(points, axis=0) < LEAST_VARIANCE)
    covariance[constant, constant] = 1.0
    variances, axes = np.linalg.eigh(covariance)
    return _whitening(scaling.weights, np.maximum(variances, LEAST_VARIANCE), axes)


def from_covariance(covariance: Matrix, width: int) -> LinearMap:
    """Whiten by the user's own covariance, in the data's units."""
    if covariance.shape != (width, width):
        raise InputError(f"the covariance must be {width} by {width}, not {covariance.shape}")
    if not np.isfinite(covariance).all() or (np.diag(covariance) <= 0).any():
        raise InputError("the covariance must be finite and positive definite")
    weights = 1 / np.sqrt(np.diag(covariance))
    correlation = covariance * np.outer(weights, weights)
    if not np.allclose(correlation, correlation.T):
        raise InputError("the covariance must be symmetric and positive definite")
    variances, axes = np.linalg.eigh(correlation)
    if variances[0] <= width * EPSILON * variances[-1]:
        raise InputError("the covariance is not positive definite")
    return _whitening(weights, variances, axes)


def _whitening(weights: Vector, variances: Vector, axes: Matrix) -> LinearMap:
    roots = np.sqrt(variances)
    mixing, unmixing = (axes / roots) @ axes.T, (axes * roots) @ axes.T
    return LinearMap(np.zeros(len(weights)), weights, mixing, unmixing)
