"""The global search for a Gaussian fit, and the judgement of whether to rely on it."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, chdtri, ndtr, ndtri, stdtrit

from poisonbound.blind.answers import slope
from poisonbound.blind.distributions.univariate import Categorical, Law
from poisonbound.blind.estimators.likelihood import (
    Fits,
    Line,
    Model,
    climb,
    curvature_extent,
    extent,
    peaks,
)
from poisonbound.core.arrays import Flags, Matrix, Vector

_MOST_SEARCHED_ROWS = 20_000
SCANT = 10
"""With fewer surely genuine records than this for each parameter, the likelihood may mislead."""
_PLENTY = 2000
_TAIL_EDGES = np.array([2.0, 2.5, 3.0, 4.0])
RESIDUAL_EDGES = np.sort([*-_TAIL_EDGES, *ndtri(np.arange(1, 10) / 10), *_TAIL_EDGES])
"""The bins, in standard deviations, on which a fit is compared with the data."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """The best fit; and for each direction its value, its limits (2 rows) and its sensitivity.

    `sure` counts the surely genuine records: it sums the square of each one's chance of being so.
    """

    best: Fits
    values: Vector
    limits: Matrix
    sensitivities: Vector
    sure: float
    scant: bool


def fit(model: Model, starts: Fits, directions: Matrix, level: float) -> Fitted:
    """Climb from every start, and bound each direction by the likelihood ratio."""
    columns, free = model.design.shape[1], int(model.sigmas[0] < model.sigmas[1])
    # Where a mimic's line meets the genuine one the model is singular, and the likelihood ratio
    # spreads as if the mimic's parameters were being tested too.
    drop = float(chdtri(1 + (columns + free) * (model.log_decoys is None), 1 - level)) / 2
    tops = peaks(model, search(model, starts), 2 * drop)
    best = tops.only([0])
    sure = float(model.expect(best)[1][0] ** 2 @ model.weights)
    if free:
        freedom = max(sure - columns, 1)
        widening = (stdtrit(freedom, (1 + level) / 2) / ndtri((1 + level) / 2)) ** 2
        # Fitted residuals are too small, and more so when the fit also chooses which are genuine.
        # The 4 comes from simulated coverage; without injection this is least squares' correction.
        drop *= widening * (1 + columns * (1 + 4 * (1 - model.genuine)) / freedom)
    heights = model.expect(tops)[0]
    tops = tops.only(heights >= heights.max() - drop)
    smooth = model.log_decoys is not None and len(tops.clean.sigma) == 1 and columns > 1
    parabola = smooth and sure > _PLENTY * columns and best.clean.sigma[0, 0] > model.sigmas[0]

    def values_at(genuine: float) -> Vector:
        refit = climb(replace(model, genuine=genuine), best, steps=30)
        return np.asarray(directions @ refit.clean.coefficients[0])

    return Fitted(
        best,
        directions @ best.clean.coefficients[0],
        (curvature_extent if parabola else extent)(model, tops, directions, drop),
        slope(values_at, model.genuine),
        sure,
        scant=sure < SCANT * (columns + 1 + free),
    )


def search(model: Model, starts: Fits) -> Fits:
    """With many rows, find the promising starts on a random part of them."""
    if len(model.responses) <= _MOST_SEARCHED_ROWS:
        return starts
    rows = np.random.default_rng(0).choice(len(model.responses), _MOST_SEARCHED_ROWS, False)
    decoys = None if model.log_decoys is None else model.log_decoys[rows]
    part = replace(model, design=model.design[rows], responses=model.responses[rows])
    return peaks(replace(part, weights=model.weights[rows], log_decoys=decoys), starts, drop=50)


def mimic_starts(model: Model) -> Fits:
    """Split the least-squares line in two, both ways round, by offsets and by spreads."""
    total, columns, genuine = model.weights.sum(), model.design.shape[1], model.genuine
    centre = model.weights * model.responses @ model.design / total
    residuals = model.responses - model.design @ centre
    scatter = (model.design.T * model.weights * residuals**2) @ model.design / total
    spread = math.sqrt(model.weights @ residuals**2 / total)
    axes = np.vstack([np.linalg.eigh(scatter)[1].T[-2:], np.eye(columns)[: min(columns - 1, 1)]])
    apart = spread / math.sqrt(max(genuine * (1 - genuine), 1 / total))
    gaps = np.vstack(
        [axes * apart * size for size in (0.95, -0.95, 0.5, -0.5)] + [0 * axes[:2]] * 2
    )
    sigmas = np.full((2, len(gaps), 1), 0.7 * spread)
    sigmas[0, -1], sigmas[1, -2] = 0.2 * spread, 0.2 * spread
    clean, mimic = np.clip(sigmas, *model.sigmas)
    return Fits(Line(centre + (1 - genuine) * gaps, clean), Line(centre - genuine * gaps, mimic))


def with_swaps(model: Model, starts: Fits, categories: Flags) -> Fits:
    """Add starts at which the two lines change places within one category, or outside them all.

    A category has its own coefficient in each line, so each such swap is a peak that EM never
    leaves.
    """
    if not len(categories):
        return starts
    groups = np.vstack([categories, ~categories.any(axis=0), np.ones_like(categories[0])])
    best = peaks(model, search(model, starts), drop=0).only([0])
    for _ in groups:
        height, belief = model.expect(best)
        swapped = np.where(groups, 1 - belief, belief)
        rivals = climb(model, model.maximise(best.only([0] * len(groups)), swapped)[0], steps=25)
        heights = model.expect(rivals)[0]
        if heights.max() < height[0] + 0.5:
            break
        best = rivals.only([int(np.argmax(heights))])
    lines = zip(starts, best, rivals, strict=True)
    return Fits(*(Line(*map(np.vstack, zip(*each, strict=True))) for each in lines))


def sigma_limits(ordered: Vector, sigma: float | None) -> tuple[float, float]:
    """Keep an unknown deviation above the data's resolution, so that ties make no spike."""
    if sigma is not None:
        return sigma, sigma
    width = float(ordered[-1] - ordered[0]) or abs(float(ordered[0])) or 1.0
    return max(resolution(ordered) / 2, 1e-12 * width), 2 * width


def resolution(ordered: Vector) -> float:
    """The least step between these sorted values; 0 if all are equal."""
    steps = np.diff(ordered)
    return float(steps.min(where=steps > 0, initial=steps.max(initial=0)))


def log_decoy_density(decoys: Law, points: Vector) -> Vector:
    """The decoys' log density. The chance of a whole number is spread over a width of 1."""
    if not isinstance(decoys, Categorical):
        return decoys.log_density(points)
    with np.errstate(divide="ignore"):
        return np.log(decoys.mass(np.rint(points)))


def expected_below(model: Model, best: Fits, decoys: Law | None, edges: Vector) -> Vector:
    """The share of residuals that the fit expects at or below each edge."""
    centres = (model.design @ best.clean.coefficients[0])[:, None]
    if decoys is None:
        offsets = centres + edges - (model.design @ best.mimic.coefficients[0])[:, None]
        injected = ndtr(offsets / best.mimic.sigma[0])
    else:
        injected = decoys.cdf(centres + edges)
    average = model.weights @ injected / model.weights.sum()
    return np.asarray(
        model.genuine * ndtr(edges / best.clean.sigma[0]) + (1 - model.genuine) * average
    )


def misfit_chance(seen_below: Vector, expected: Vector, records: float) -> float:
    """The chance of a chi-squared distance this large between binned data and their fit."""
    seen, due = (
        np.diff(shares, prepend=0, append=1) * records for shares in (seen_below, expected)
    )
    # Anscombe's square root keeps nearly empty bins from dominating.
    distance = 4 * np.sum((np.sqrt(seen + 3 / 8) - np.sqrt(np.maximum(due, 0) + 3 / 8)) ** 2)
    return float(chdtrc(len(seen) - 1, distance))
