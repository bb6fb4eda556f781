"""Scales from moments. Arrays may hold one fit, or a stack of fits along their first axis."""

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.families.refitted import singular
from poisonbound.families.refitted.design import RIDGE, STEADYING, Design
from poisonbound.geometry.linear import EPSILON


def squares(design: Design, offsets: Matrix) -> Matrix:
    """The offsets' sum of squares in each column, or of products in each pair of columns."""
    return offsets.T @ offsets if design.covariance else np.einsum("ij,ij->j", offsets, offsets)


def each_square(design: Design, offsets: Matrix) -> Matrix:
    """The same for each offset on its own."""
    return offsets[..., None] * offsets[..., None, :] if design.covariance else offsets * offsets


def column_variances(design: Design, variance: Matrix) -> Matrix:
    """The variance of each column alone."""
    return np.diagonal(variance, axis1=-2, axis2=-1) if design.covariance else variance


def ridge_for(design: Design, mean: Matrix, variance: Matrix, count: Counts | int) -> Matrix:
    """What a fit adds to each variance. A constant column gets 1, as in ``StandardScaler``.

    A covariance gets nothing, since any ridge would hide how closely its columns follow each other.
    """
    if design.covariance:
        return np.zeros_like(mean)
    varies = variance > np.maximum((count * EPSILON * mean) ** 2, 1e-280)
    return np.where(varies & design.numeric, RIDGE * variance, 1.0)


def whitener_for(design: Design, variance: Matrix, ridge: Matrix) -> Matrix:
    """Each column's weight, or the matrix, that turns an offset into standard scores."""
    if not design.covariance:
        return np.where(design.numeric, (variance + ridge) ** -0.5, 1.0)
    if not (is_singular := singular.is_singular(variance)).any():
        return _inverse_root(design, variance)
    whitener, others = singular.pseudo_whitener(variance), ~is_singular
    if others.any():
        whitener[others] = _inverse_root(design, variance[others])
    return whitener


def _inverse_root(design: Design, variance: Matrix) -> Matrix:
    weights = column_variances(design, variance) ** -0.5
    correlation = variance * weights[..., None] * weights[..., None, :]
    correlation += STEADYING * np.eye(len(design.numeric))
    return np.asarray(np.linalg.inv(np.linalg.cholesky(correlation)) * weights[..., None, :])


def collinearity(variance: Matrix, whitener: Matrix) -> Vector:
    """The trace of a covariance's inverse correlation matrix. It multiplies rounding errors."""
    return np.asarray(np.einsum("...ij,...ij,...jj->...", whitener, whitener, variance))


def whitened(design: Design, whitener: Matrix, offsets: Matrix) -> Matrix:
    """Standard scores. Each fit has a matrix of offsets."""
    if design.covariance:
        return offsets @ whitener.swapaxes(-1, -2)
    return offsets * whitener[..., None, :]


def band_radius(design: Design, variance: Matrix, whitener: Matrix) -> Vector:
    """The ``sd`` rule's radius: `sigmas` times the root mean squared score of what is held."""
    if design.covariance:
        spread = ((whitener @ variance) * whitener).sum(axis=(-2, -1))
    else:
        spread = (variance * whitener**2).sum(axis=-1)
    return np.asarray(design.sigmas * np.sqrt(np.maximum(spread, 0)))
