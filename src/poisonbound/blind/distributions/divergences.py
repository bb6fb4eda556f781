"""How far apart two laws are. A divergence that is too small would make a floor invalid."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import brentq

from poisonbound.blind.distributions.mixture import log_mixture
from poisonbound.blind.distributions.univariate import Law, log_normal
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.errors import InputError

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(40)
_MOST_HALVINGS = 6


def panels(cuts: Vector) -> tuple[Vector, Vector]:
    """The nodes and weights of a Gauss–Legendre rule between each two neighbouring cuts."""
    cuts = np.unique(cuts)
    halves = np.diff(cuts)[:, None] / 2
    return (cuts[:-1, None] + halves * (1 + _NODES)).ravel(), (halves * _WEIGHTS).ravel()


def log_masses(laws: Sequence[Law], more_cuts: Sequence[float] = ()) -> Matrix:
    """Each law as a row of log chances on common nodes, checked to add up to 1."""
    atoms = np.unique(np.concatenate([law.atoms() for law in laws]))
    cuts = np.unique(np.concatenate([*(law.cuts() for law in laws), more_cuts]))
    for _ in range(_MOST_HALVINGS):
        nodes, weights = panels(cuts)
        with np.errstate(divide="ignore"):
            rows = [
                (np.log(law.mass(atoms)), law.log_density(nodes) + np.log(weights)) for law in laws
            ]
        table = np.array([np.concatenate(row) for row in rows])
        if np.all(abs(np.exp(table).sum(axis=1) - 1) < 1e-8):
            return table
        cuts = np.union1d(cuts, cuts[:-1] + np.diff(cuts) / 2)
    raise InputError("a law's density does not integrate to 1 numerically; rescale or bin it")


def kl(first: Law, second: Law) -> float:
    """The Kullback–Leibler divergence of `first` from `second`, in nats.

    >>> from poisonbound.blind import Gaussian
    >>> round(kl(Gaussian(0, 1), Gaussian(1, 1)), 9)
    0.5
    """
    return kl_of_logs(*log_masses([first, second]))


def kl_of_logs(first: Vector, second: Vector) -> float:
    """The same, from two rows of log chances."""
    possible = first > -np.inf
    first, second = first[possible], second[possible]
    if np.any(second == -np.inf):
        return np.inf
    return max(0.0, float(np.exp(first) @ (first - second)))


def squared_hellinger(first: Law, second: Law) -> float:
    """One minus the Bhattacharyya coefficient.

    >>> from poisonbound.blind import bernoulli
    >>> round(squared_hellinger(bernoulli(0), bernoulli(0.75)), 9)
    0.5
    """
    roots = np.exp(log_masses([first, second]) / 2)
    return min(1.0, float(np.sum((roots[0] - roots[1]) ** 2) / 2))


def total_variation(first: Law, second: Law) -> float:
    """The largest difference between the chances that the laws give one event.

    >>> from poisonbound.blind import Uniform
    >>> round(total_variation(Uniform(0, 4), Uniform(1, 5)), 9)
    0.25
    """
    masses = np.exp(log_masses([first, second], _crossings(first, second)))
    return min(1.0, float(np.sum(abs(masses[0] - masses[1])) / 2))


def _crossings(first: Law, second: Law) -> list[float]:
    def excess(points: Vector) -> Vector:
        return np.exp(first.log_density(points)) - np.exp(second.log_density(points))

    nodes, _ = panels(np.concatenate([first.cuts(), second.cuts()]))
    signs = np.sign(excess(nodes))
    changes = np.flatnonzero(signs[:-1] * signs[1:] < 0)
    return [brentq(excess, nodes[at], nodes[at + 1]) for at in changes]


def fisher_information(family: Callable[[float], Law], at: float, step: float = 1e-5) -> float:
    """The information in one record about a parameter, by central differences of this step.

    The support must not move with the parameter.

    >>> from poisonbound.blind import Gaussian
    >>> round(fisher_information(lambda mean: Gaussian(mean, 2), at=0), 6)
    0.25
    """
    below, middle, above = np.exp(log_masses([family(at - step), family(at), family(at + step)]))
    slope, possible = (above - below) / (2 * step), middle > 0
    if np.any(slope[~possible] != 0):
        return np.inf
    return float(np.sum(slope[possible] ** 2 / middle[possible]))


def location_information(means: Vector, sigma: float, decoys: Law, genuine: float) -> Vector:
    """The information about a Gaussian's mean in one mixed record, at each of these means."""
    low, high = means.min() - 10 * sigma, means.max() + 10 * sigma
    own = np.linspace(low, high, int((high - low) / (2 * sigma)) + 2)
    nodes, weights = panels(np.concatenate([own, np.clip(decoys.cuts(), low, high)]))
    offsets = nodes - means[:, None]
    clean = log_normal(offsets, sigma)
    shares = np.exp(2 * clean - log_mixture(clean, decoys.log_density(nodes), genuine))
    return np.asarray((shares * (offsets / sigma) ** 2) @ weights * (genuine / sigma) ** 2)
