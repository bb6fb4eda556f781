"""Floors on the worst-case squared error of every estimator. Proofs: docs/proofs/error-floors.md.

Each is at most the Bayes risk of some prior, so any choice of points or prior gives a valid floor.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from poisonbound.blind.distributions.divergences import kl_of_logs, log_masses, panels
from poisonbound.blind.distributions.mixture import genuine_share
from poisonbound.blind.distributions.univariate import Law
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Prior:
    """Weights on parameter values, and their Bayes risk, which is a floor."""

    points: Vector
    weights: Vector
    risk: float


def finite_prior(points: Vector, chances: Matrix, steps: int = 0) -> Prior:
    """Start from equal weights, and move them `steps` times towards the least favourable ones.

    Row i of `chances` is the law of the whole data set, or of a sufficient count, at point i.

    >>> finite_prior(np.array([0.0, 1.0]), np.array([[0.75, 0.25], [0.25, 0.75]])).risk
    0.1875
    """
    centred = points - points.mean()
    weights = np.full(len(points), 1 / len(points))
    best = Prior(points, weights, 0.0)
    for _ in range(steps + 1):
        total, moment = np.array([weights, weights * centred]) @ chances
        means = moment / np.maximum(total, 1e-300)
        mass, first, second = (chances @ np.array([np.ones_like(means), means, means**2]).T).T
        risks = np.maximum(second - 2 * centred * first + centred**2 * mass, 0)
        risk = float(weights @ risks)
        if risk <= 0:
            break
        if risk > best.risk:
            best = Prior(points, weights, risk)
        weights = np.maximum(weights * (risks / risk) ** 0.3, 1e-100)
        weights /= weights.sum()
    return best


def le_cam(distance: float, squared_hellinger: float, records: int) -> float:
    """The floor from two parameter values this far apart, by the affinity of one record's laws.

    >>> le_cam(1.0, 0.0, records=1000)
    0.25
    """
    if squared_hellinger >= 1:
        return 0.0
    return distance**2 / 4 * math.exp(2 * records * math.log1p(-squared_hellinger))


def pinsker(distance: float, kl: float, records: int) -> float:
    """The floor from two parameter values, by the KL divergence of one record's laws.

    >>> pinsker(1.0, 0.005, records=100)
    0.125
    """
    return max(0.0, distance**2 / 4 * (1 - math.sqrt(records * kl / 2)))


def fano(points: Matrix, laws: Sequence[Law], records: int) -> float:
    """The floor from several parameter vectors, the rows of `points`, and one record's laws.

    >>> from poisonbound.blind import bernoulli
    >>> round(fano(np.eye(4), [bernoulli(0.5)] * 4, records=10), 9)
    0.5
    """
    if not 2 <= len(points) == len(laws):
        raise InputError("Fano's floor needs two or more points, and one distribution for each")
    table = log_masses(laws)
    average = logsumexp(table, axis=0) - math.log(len(laws))
    information = float(np.mean([kl_of_logs(row, average) for row in table]))
    squares = np.sum((points[:, None] - points) ** 2, axis=-1)
    closest = float(squares[np.triu_indices(len(points), 1)].min())
    confusion = 1 - (records * information + math.log(2)) / math.log(len(laws))
    return max(0.0, closest / 2 * confusion)


def assouad(cells: int, step: float, records: int, injected: float) -> float:
    """The floor for shares under uniform decoys, from pairs of cells at 1/cells ± step.

    >>> round(assouad(10, 0.01, records=1000, injected=0.5), 6)
    0.000606
    """
    if not 0 <= step <= 1 / cells:
        raise InputError(f"the step must lie between 0 and 1/{cells}")
    tilt = min(1.0, (genuine_share(injected) * cells * step) ** 2)
    hellinger = 2 / cells * tilt / (1 + math.sqrt(1 - tilt))
    return cells // 2 * le_cam(2 * math.sqrt(2) * step, hellinger, records)


def van_trees(
    information: Callable[[Vector], Vector], centre: float, radius: float, records: int
) -> float:
    """The floor for one smooth parameter whose range holds centre ± radius.

    >>> round(van_trees(np.ones_like, centre=0, radius=np.pi, records=99), 9)
    0.01
    """
    nodes, weights = _PRIOR_RULE
    average = weights * np.cos(np.pi * nodes / 2) ** 2 @ information(centre + radius * nodes)
    return float(1 / (records * average + (np.pi / radius) ** 2))


_PRIOR_RULE = panels(np.linspace(-1, 1, 9))


def van_trees_shares(cells: int, concentration: float, records: int, injected: float) -> float:
    """The floor for shares under uniform decoys, from a symmetric Dirichlet prior.

    >>> round(van_trees_shares(10, 5, records=10_000, injected=0.5), 6)
    0.000335
    """
    if not concentration > 2:
        raise InputError("the prior's concentration must be above 2")
    genuine, total = genuine_share(injected), cells * concentration
    inverse = _mean_inverse(cells, concentration, genuine)
    prior = (total - 1) * (total - 2) / (concentration - 2)
    return (cells - 1) / (records * genuine**2 * inverse + prior)


def _mean_inverse(cells: int, concentration: float, genuine: float) -> float:
    """From above, the prior mean of one over a cell's chance in the mixture.

    It is a continued fraction with positive terms; cut after an even number, it is too large.
    """
    total, base = cells * concentration, (1 - genuine) / cells
    clean = (total - 1) / (concentration - 1)
    by_convexity = genuine * clean + (1 - genuine) * cells
    if base == 0:
        return clean
    tail = 1.0
    for depth in range(200, 0, -1):
        span = total + 2 * depth
        even = depth * (total - concentration + depth - 1) / ((span - 2) * (span - 1))
        odd = (concentration + depth - 1) * (total + depth - 2) / ((span - 3) * (span - 2))
        tail = 1 + odd * genuine / base / (1 + even * genuine / base / tail)
    return min(by_convexity, 1 / (base * tail))


def van_trees_regression(design: Matrix, information: float, radius: float) -> float:
    """The floor for coefficients in ± radius, if no response has more than this information.

    >>> round(van_trees_regression(np.ones((99, 1)), information=1, radius=np.pi), 9)
    0.01
    """
    spectrum = np.linalg.eigvalsh(design.T @ design)
    return float(np.sum(1 / (information * spectrum + (np.pi / radius) ** 2)))


def effective_share(injected: float, density_ratio: float = math.inf) -> float:
    """Mixed records tell at most as much as this share of them would tell if clean.

    No clean density may exceed `density_ratio` times the decoys' density.

    >>> effective_share(0.5), round(effective_share(0.9, density_ratio=2), 4)
    (0.5, 0.0182)
    """
    if not density_ratio >= 1:
        raise InputError(
            "the ratio of two densities reaches 1 somewhere, so its limit is 1 or more"
        )
    genuine = genuine_share(injected)
    return genuine**2 / ((1 - genuine) / density_ratio + genuine)


def kl_ceiling(first: Law, second: Law, decoys: Law, injected: float) -> float:
    """The most KL divergence that two clean laws can keep once each is mixed with the decoys.

    >>> from poisonbound.blind import bernoulli
    >>> round(kl_ceiling(bernoulli(0.3), bernoulli(0.7), bernoulli(0.5), injected=0.5), 9)
    0.16
    """
    genuine = genuine_share(injected)
    one, other, cover = np.exp(log_masses([first, second, decoys]))
    differ = one != other
    with np.errstate(divide="ignore"):
        spread = (one - other)[differ] ** 2 / ((1 - genuine) * cover[differ])
    return float(genuine**2 / 2 * spread.sum())


def second_moment_floor(reach: float, records: int, injected: float) -> float:
    """The floor for a mean with E X² ≤ 1 and values in ± reach, under decoys uniform there.

    >>> round(second_moment_floor(2, records=1000, injected=0.5), 6)
    0.000368
    """
    noise = reach**2 * injected / (2 * genuine_share(injected) ** 2 * records)
    return min(reach**2, 9 / reach**2, noise) / (4 * math.e)
