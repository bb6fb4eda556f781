"""The squared errors of the Gaussian estimators, which have no closed form. Units are of sigma."""

import math

import numpy as np
from numpy.random import Generator
from scipy.optimize import brentq
from scipy.special import betaincinv, ndtr, ndtri

from poisonbound.blind.distributions.divergences import panels
from poisonbound.blind.distributions.posterior import mimic_grid, posterior_means
from poisonbound.blind.distributions.univariate import TAILS, Law, log_normal
from poisonbound.blind.estimators.least_squares import Table
from poisonbound.blind.estimators.likelihood import peaks
from poisonbound.blind.estimators.regression import gaussian_model, known_starts
from poisonbound.core.arrays import Matrix, Vector

RUNS = 2000
_BIN = 0.2
_FARTHEST = 1000


def _edges(low: float, high: float) -> Vector:
    return np.array([-np.inf, *np.arange(low - 5, high + 5 + _BIN, _BIN), np.inf])


def _normal_bins(means: Vector, edges: Vector) -> Matrix:
    return np.asarray(np.maximum(np.diff(ndtr(edges - means[:, None]), axis=1), 1e-300))


def known_risk(
    mean: float,
    ends: tuple[float, float],
    decoys: Law,
    sigma: float,
    genuine: float,
    records: int,
    generator: Generator,
) -> float:
    """Simulate the posterior mean among known decoys. It sees only bins, which can only harm it."""
    edges = _edges(*ends)
    injected = (1 - genuine) * np.maximum(np.diff(decoys.cdf(edges * sigma)), 0)
    below, truth, above = (
        genuine * _normal_bins(mean + np.array([-1e-4, 0, 1e-4]), edges) + injected
    )
    score = (above - below) / (2e-4 * truth)
    information = records * truth @ score**2
    near = np.clip(mean + np.linspace(-7, 7, 71) / math.sqrt(information), *ends)
    means = np.union1d(near, np.linspace(*ends, max(41, int((ends[1] - ends[0]) / _BIN))))
    counts = generator.multinomial(records, truth / truth.sum(), RUNS)
    # A last column, counted once, carries the prior weight of each unevenly spaced point.
    widths = np.diff(np.concatenate([means[:1], (means[1:] + means[:-1]) / 2, means[-1:]]))
    table = np.column_stack([genuine * _normal_bins(means, edges) + injected, widths + 1e-300])
    errors = posterior_means(np.column_stack([counts, np.ones(RUNS)]), np.log(table), means) - mean
    # The linearised error has a known mean square, so subtracting it removes most of the noise.
    linear = (counts @ score / information) ** 2
    follows = np.cov(errors**2, linear)[0, 1] / max(np.var(linear, ddof=1), 1e-300)
    return float(np.mean(errors**2) - follows * (linear.mean() - 1 / information))


def mimic_risk(apart: float, genuine: float, records: int, generator: Generator) -> float:
    """Simulate the posterior mean against a mimic whose mean is this far from the genuine one."""
    clean, mimic = 0.0, apart
    edges = _edges(clean, mimic)
    truth = np.array([genuine, 1 - genuine]) @ _normal_bins(np.array([clean, mimic]), edges)
    fine = np.arange(edges[1] - 5, edges[-2] + 5, _BIN)
    density = genuine * np.exp(-((fine - clean) ** 2) / 2)
    density += (1 - genuine) * np.exp(-((fine - mimic) ** 2) / 2)
    means, mimics = mimic_grid(fine, density * records / density.sum(), genuine)
    table = genuine * _normal_bins(means, edges) + (1 - genuine) * _normal_bins(mimics, edges)
    counts = generator.multinomial(records, truth / truth.sum(), RUNS).astype(float)
    return float(np.mean((posterior_means(counts, np.log(table), means) - clean) ** 2))


def median_risk(radius: float, genuine: float, records: int) -> float:
    """The worst error of the median, clipped to ± radius, with all injection far to one side."""
    chances, weights = panels(np.concatenate([TAILS[::3], [0.5], 1 - TAILS[::3]]))
    half = (records + 1) / 2
    if records < 10**6:
        ranks = betaincinv(half, half, chances)
    else:
        ranks = 0.5 + ndtri(chances) / (2 * math.sqrt(records))
    errors = ndtri(np.minimum(ranks / genuine, 1))
    means = np.linspace(-radius, radius, 41)[:, None]
    return float(np.max((np.clip(means + errors, -radius, radius) - means) ** 2 @ weights))


def least_deviations_risk(features: int, genuine: float, records: int) -> float:
    """The asymptotic worst error of that fit, on features uniform in ±1.

    The worst responses lie far above on one side of a plane through 0, and far below on the other.
    A row's distance from the plane is uniform if it faces an axis, and nearly Gaussian if slanted.
    """
    chances, weights = panels(np.array([0, *np.geomspace(1e-4, 1, 9)]))

    def risk(distances: Vector) -> float:
        def excess(bias: float) -> float:
            pulls = genuine * (2 * ndtr(bias * distances) - 1) - (1 - genuine)
            return float(weights * distances @ pulls)

        if excess(_FARTHEST) <= 0:
            return math.inf
        bias = brentq(excess, 0, _FARTHEST)
        densities = np.exp(log_normal(bias * distances, 1.0))
        curvature = 2 * genuine * weights * distances**2 @ densities
        return float(bias**2 + features / (3 * records * curvature**2))

    slanted = ndtri((1 + chances) / 2) / math.sqrt(3)
    return max(risk(chances), risk(slanted) if features > 1 else 0)


def regression_risk(
    coefficients: Vector,
    radius: float,
    decoys: Law,
    sigma: float,
    genuine: float,
    records: int,
    generator: Generator,
    runs: int,
) -> float:
    """Simulate EM on features uniform in ±1, clipped to ± radius. Units are the responses' own."""
    total = 0.0
    for _ in range(runs):
        rows = generator.uniform(-1, 1, (records, len(coefficients)))
        clean = rows @ coefficients + generator.normal(0, sigma, records)
        seen = np.where(
            generator.random(records) < genuine, clean, decoys.sample(records, generator)
        )
        table = Table.of(rows, seen)
        model = gaussian_model(table, genuine, decoys)
        best = peaks(model, known_starts(table, model, decoys), drop=0).clean.coefficients[0]
        total += np.sum((np.clip(table.directions @ best, -radius, radius) - coefficients) ** 2)
    return float(total / runs)
