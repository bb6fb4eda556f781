"""A fit that a minority of rows cannot carry away, however far off their features lie."""

import numpy as np
from scipy.special import chdtri, ndtri

from poisonbound.core.arrays import Flags, Matrix, Vector

_SEARCHED_ROWS = 1500
_STARTS = 150
_FINALISTS = 5
_MOST_STEPS = 50
_BISQUARE = 3.44
"""Tukey's cut-off in standard deviations, for 85% of least squares' efficiency."""
_UNUSUAL = 1e-3


def measured(design: Matrix) -> Flags:
    """The columns with more than two values: all but an intercept and categories."""
    return np.asarray(np.any((design != design.min(0)) & (design != design.max(0)), axis=0))


def sampled(rows: int, most: int) -> Flags:
    """Mark all rows, or if there are too many a random part that is always the same."""
    return np.random.default_rng(0).permutation(rows) < most


def remoteness(design: Matrix) -> Vector:
    """Each row's squared distance from the tightest 60% of the features, over the usual limit.

    One Gaussian row in a thousand is above 1. Columns that are mostly one value are left out.
    """
    points = design[:, measured(design)]
    points = points - np.median(points, axis=0)
    scales = np.median(abs(points), axis=0)
    points = points[:, scales > 0] / scales[scales > 0]
    if not (columns := points.shape[1]):
        return np.zeros(len(design))
    distances = np.sum(points**2, axis=1)
    for _ in range(8):
        core = points[distances <= np.quantile(distances, 0.6)]
        offsets = points - core.mean(axis=0)
        scatter = np.atleast_2d(np.cov(core.T, bias=True)) + 1e-8 * np.eye(columns)
        distances = np.sum(offsets @ np.linalg.pinv(scatter, hermitian=True) * offsets, axis=1)
    typical = max(float(np.median(distances)), 1e-300) / chdtri(columns, 0.5)
    return np.asarray(distances / typical / chdtri(columns, _UNUSUAL))


def resistant_fit(design: Matrix, responses: Vector, injected: float) -> tuple[Vector, Vector]:
    """The coefficients, and the weight from 0 to 1 that each row had in them.

    Rows with remote features are set aside, but never so many that the injected rows could be a
    majority of the rest. Least trimmed squares then starts Tukey's bisquare fit, at a fixed scale.
    """
    distances = remoteness(design)
    aside = max(0.0, min(1.2 * injected, 0.5 - injected))
    kept = distances <= max(1, np.quantile(distances, 1 - aside))
    if np.linalg.matrix_rank(_unit_columns(design[kept])[0]) < design.shape[1]:
        kept[:] = True
    (rows, sizes), values = _unit_columns(design[kept]), responses[kept]
    line = _least_trimmed(rows, values)
    residuals = np.sort(abs(values - rows @ line))
    middle = residuals[min(len(rows) + len(line), 2 * len(rows) - 1) // 2]
    reach = _BISQUARE * max(middle / ndtri(0.75), 1e-12 * np.median(abs(values)), 1e-300)
    for _ in range(_MOST_STEPS):
        residuals = values - rows @ line
        roots = 1 - (np.minimum(abs(residuals), reach) / reach) ** 2
        step = np.linalg.lstsq(rows * roots[:, None], residuals * roots)[0]
        line = line + step
        if np.linalg.norm(step) < 1e-4 * reach:
            break
    weights = np.zeros(len(design))
    weights[kept] = roots**2
    return line / sizes, weights


def _unit_columns(design: Matrix) -> tuple[Matrix, Vector]:
    sizes = np.maximum(np.sqrt(np.mean(design**2, axis=0)), 1e-300)
    return design / sizes, sizes


def _least_trimmed(design: Matrix, responses: Vector) -> Vector:
    """Search for the line whose better half of the rows has the least squared error.

    A start goes through a few random rows. It keeps the fit of least absolute error for what they
    leave open, such as a category that none of them has.
    """
    base = least_absolute(design, responses)
    part = sampled(len(design), _SEARCHED_ROWS)
    rows, values = design[part], (responses - design @ base)[part]
    picks = np.random.default_rng(0).integers(len(rows), size=(_STARTS, len(base)))
    lines = np.vstack([0 * base, _solved(rows[picks], values[picks])])
    half = min(len(rows), (len(rows) + len(base) + 1) // 2)
    for survivors in (4 * _FINALISTS, *[_FINALISTS] * 6, 1):
        squares = (values - lines @ rows.T) ** 2
        best = np.argpartition(squares, half - 1, axis=1)[:, :half]
        order = np.argsort(np.take_along_axis(squares, best, axis=1).sum(axis=1))[:survivors]
        lines = _solved(rows[best[order]], values[best[order]])
    return np.asarray(base + lines[0])


def _solved(rows: Matrix, values: Matrix) -> Matrix:
    """Least squares on each of a stack of tables."""
    turned = rows.swapaxes(1, 2)
    gram = turned @ rows
    gram += (1e-13 * gram.diagonal(axis1=1, axis2=2) + 1e-100)[..., None] * np.eye(rows.shape[2])
    return np.asarray(np.linalg.solve(gram, turned @ values[..., None])[..., 0])


def least_absolute(design: Matrix, responses: Vector) -> Vector:
    """Roughly the fit of least absolute error. The columns may be redundant."""
    design, sizes = _unit_columns(design)
    line = np.linalg.lstsq(design, np.full_like(responses, np.median(responses)))[0]
    for _ in range(10):
        residuals = responses - design @ line
        least = max(0.1 * float(np.median(abs(residuals))), 1e-300)
        roots = np.sqrt(least / np.maximum(abs(residuals), least))
        line = line + np.linalg.lstsq(design * roots[:, None], residuals * roots)[0]
    return np.asarray(line / sizes)
