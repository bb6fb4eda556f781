"""A linear model with Gaussian noise among injected responses: EM, and likelihood-ratio limits.

A mean is the model with one column of ones. Every function works on many fits at once, one a row.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from poisonbound.blind.distributions.mixture import log_mixture
from poisonbound.blind.distributions.univariate import log_normal
from poisonbound.core.arrays import Flags, Matrix, Vector

_MOST_STEPS = 400
_RIDGE = 1e-9
_BATCH_CELLS = 10**6


class Line(NamedTuple):
    """Coefficients (fits × columns) and the noise's standard deviation (fits × 1)."""

    coefficients: Matrix
    sigma: Matrix

    def only(self, chosen: Flags | list[int]) -> "Line":
        """Some of the fits."""
        return Line(self.coefficients[chosen], self.sigma[chosen])


class Fits(NamedTuple):
    """The genuine records' line, and a mimic's. With known decoys the second is unused."""

    clean: Line
    mimic: Line

    def only(self, chosen: Flags | list[int]) -> "Fits":
        """Some of the fits."""
        return Fits(self.clean.only(chosen), self.mimic.only(chosen))


@dataclass(frozen=True, eq=False)
class Model:
    """The data, and what is known about them.

    Attributes
    ----------
    design
        Columns that are orthogonal, with a mean square of 1.
    weights
        How many records each row stands for.
    log_decoys
        The decoys' log density at each response; None for a mimic.
    sigmas
        The least and the largest standard deviation of the noise; equal if it is known.
    """

    design: Matrix
    responses: Vector
    weights: Vector
    genuine: float
    log_decoys: Vector | None
    sigmas: tuple[float, float]

    def residuals(self, line: Line) -> Matrix:
        """Each response's distance above each fit."""
        return self.responses - line.coefficients @ self.design.T

    def expect(self, fits: Fits) -> tuple[Vector, Matrix]:
        """Each fit's log-likelihood, and the chance that it gives each row of being genuine."""
        clean, decoys = log_normal(self.residuals(fits.clean), fits.clean.sigma), self.log_decoys
        if decoys is None:
            decoys = log_normal(self.residuals(fits.mimic), fits.mimic.sigma)
        mixed = log_mixture(clean, decoys, self.genuine)
        return mixed @ self.weights, self.genuine * np.exp(clean - mixed)

    def maximise(self, fits: Fits, belief: Matrix) -> tuple[Fits, Matrix]:
        """One step of EM, and the Gram matrices of the genuine records' least squares."""
        clean, gram = self.least_squares(fits.clean, belief * self.weights)
        if self.log_decoys is not None:
            return Fits(clean, fits.mimic), gram
        # Rounding must leave a distant record no weight at all.
        doubt = np.where(belief < 1 - 1e-12, 1 - belief, 0) * self.weights
        return Fits(clean, self.least_squares(fits.mimic, doubt)[0]), gram

    def least_squares(self, line: Line, weights: Matrix) -> tuple[Line, Matrix]:
        """Refit each line with its own weights. Also gives the Gram matrices."""
        if weights.size * self.design.shape[1] < _BATCH_CELLS:
            gram = (weights[:, None] * self.design.T) @ self.design
        else:
            gram = np.array([(self.design.T * row) @ self.design for row in weights])
        gram += _RIDGE * np.eye(self.design.shape[1])
        pull = (weights * self.residuals(line)) @ self.design
        moved = Line(line.coefficients + np.linalg.solve(gram, pull[..., None])[..., 0], line.sigma)
        squares = np.sum(weights * self.residuals(moved) ** 2, axis=1, keepdims=True)
        sigma = np.sqrt(squares / (weights.sum(axis=1, keepdims=True) + _RIDGE))
        return Line(moved.coefficients, np.clip(sigma, *self.sigmas)), gram


def climb(model: Model, fits: Fits, steps: int = _MOST_STEPS) -> Fits:
    """Run EM until no fit's likelihood still grows."""
    before = np.array(-np.inf)
    for _ in range(steps):
        heights, belief = model.expect(fits)
        if np.all(heights - before < 1e-3):
            break
        fits, before = model.maximise(fits, belief)[0], heights
    return fits


def blended_line(model: Model, best: Line, log_decoys: Vector) -> Vector:
    """The genuine responses' mean line, when their law is a blend of three Gaussian lines.

    A blend can be skewed, heavy-tailed, and wider for some features than for others.
    """
    level = model.weights @ model.design / model.weights.sum()
    offsets = np.outer([-1, 0, 1], level) * best.sigma
    lines = Line(best.coefficients + offsets, best.sigma * np.array([[1.0], [0.5], [1.0]]))
    shares = np.full(3, 1 / 3)
    for _ in range(_MOST_STEPS // 4):
        parts = log_normal(model.residuals(lines), lines.sigma) + np.log(shares)[:, None]
        with np.errstate(divide="ignore"):
            injected = log_decoys + np.log((1 - model.genuine) / model.genuine)
        weights = softmax(np.vstack([parts, injected]), axis=0)[:-1] * model.weights
        lines = model.least_squares(lines, weights)[0]
        shares = (weights.sum(axis=1) + _RIDGE) / (weights.sum() + 3 * _RIDGE)
    return np.asarray(shares @ lines.coefficients)


def peaks(model: Model, starts: Fits, drop: float) -> Fits:
    """The distinct maxima within `drop` of the highest log-likelihood, highest first.

    A fit that explains far fewer records than are genuine is a spike through a few of them.
    """
    fits = climb(model, starts, steps=25)
    for margin in (drop + 10 + model.weights.sum() / 100, drop):
        heights, belief = model.expect(fits)
        broad = belief @ model.weights >= model.genuine * model.weights.sum() / 3
        heights = np.where(broad | ~broad.any(), heights, -np.inf)
        kept: list[int] = []
        for at in np.argsort(-heights).tolist():
            repeated = _alike(fits.clean.only(kept), fits.clean.only([at]), model.weights.sum())
            if heights[at] >= heights.max() - margin and not repeated.any():
                kept.append(at)
        fits = fits.only(kept) if margin == drop else climb(model, fits.only(kept))
    return fits


def _alike(lines: Line, other: Line, records: float) -> Flags:
    """A narrow and a wide fit differ even on one line, since their intervals do."""
    gaps = np.sum((lines.coefficients - other.coefficients) ** 2, axis=1, keepdims=True)
    close = gaps <= np.minimum(lines.sigma, other.sigma) ** 2 / records
    return np.ravel(close & (abs(np.log(lines.sigma / other.sigma)) < 0.25))


def extent(model: Model, tops: Fits, directions: Matrix, drop: float) -> Matrix:
    """The least and largest product with each direction, over fits within `drop` of the best.

    EM's surrogate lies below the likelihood, so the ellipsoid on which it stays high enough lies
    inside the region. Each step jumps to the far end of that ellipsoid and builds the next one.
    """
    level = model.expect(tops)[0].max() - drop
    both = np.vstack([-directions, directions])
    pairs = np.indices((len(tops.clean.sigma), len(both))).reshape(2, -1)
    batches = min(pairs.shape[1], 1 + pairs.shape[1] * len(model.responses) // _BATCH_CELLS)
    reaches = [
        _walk(model, tops.only(top.tolist()), both[direction], level)
        for top, direction in np.array_split(pairs, batches, axis=1)
    ]
    farthest = np.concatenate(reaches).reshape(-1, 2, len(directions)).max(axis=0)
    return np.asarray(farthest * [[-1], [1]])


def _walk(model: Model, fits: Fits, directions: Matrix, level: float) -> Vector:
    start = np.sum(directions * fits.clean.coefficients, axis=1)
    reach, moving = start.copy(), np.arange(len(start))
    for _ in range(_MOST_STEPS):
        heights, belief = model.expect(fits)
        better, gram = model.maximise(fits, belief)
        new, old = (log_normal(model.residuals(f.clean), f.clean.sigma) for f in (better, fits))
        slack = np.maximum(heights - level + (belief * (new - old)) @ model.weights, 0)
        axes = np.linalg.solve(gram, directions[moving, :, None])[..., 0]
        lengths = np.sqrt(2 * slack / np.sum(axes * directions[moving], axis=1))[:, None]
        far = better.clean.coefficients + axes * lengths * better.clean.sigma
        gain = np.maximum(np.sum(directions[moving] * far, axis=1) - reach[moving], 0)
        reach[moving] += gain
        unsettled = gain > 3e-4 * (reach - start)[moving]
        fits, moving = (
            Fits(Line(far, better.clean.sigma), better.mimic).only(unsettled),
            moving[unsettled],
        )
        if not moving.size:
            break
    return np.asarray(reach)


def curvature_extent(model: Model, top: Fits, directions: Matrix, drop: float) -> Matrix:
    """The same limits where the log-likelihood is a parabola, as it is with very many records."""
    scaled = model.residuals(top.clean)[0] / top.clean.sigma[0]
    scores = np.column_stack([model.design * scaled[:, None], scaled**2 - 1])
    scores *= (model.expect(top)[1][0] * np.sqrt(model.weights))[:, None]
    covariance = np.linalg.inv(scores.T @ scores)[:-1, :-1] * top.clean.sigma[0] ** 2
    widths = np.sqrt(2 * drop * np.sum(directions @ covariance * directions, axis=1))
    return np.asarray(directions @ top.clean.coefficients[0] + np.outer([-1, 1], widths))
