"""What a learner who does not know the decoys' law cannot tell apart.

Proofs: docs/proofs/error-floors.md.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import log_ndtr, ndtr, ndtri

from poisonbound.blind.distributions.divergences import kl, total_variation
from poisonbound.blind.distributions.mixture import Mixture, genuine_share
from poisonbound.blind.distributions.univariate import Gaussian, Law
from poisonbound.blind.error_limits.floors import le_cam
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.errors import InputError


def confusing_share(laws: Matrix) -> float:
    """The least injected share that can make these laws, one a row, look exactly alike.

    >>> confusing_share(np.array([[1.0, 0.0], [0.0, 1.0]]))
    0.5
    """
    return float(1 - 1 / np.max(laws, axis=0).sum())


def confusing_decoys(laws: Matrix, injected: float) -> Matrix:
    """For each law, the decoys' law that turns it into one common mixture.

    >>> confusing_decoys(np.array([[1.0, 0.0], [0.0, 1.0]]), injected=0.5)
    array([[0., 1.],
           [1., 0.]])
    """
    genuine, needed = genuine_share(injected), confusing_share(laws)
    if injected == 0 or needed > injected + 1e-12:
        raise InputError(f"confusing these distributions takes an injected share of {needed:.6g}")
    cover = np.max(laws, axis=0)
    decoys = np.maximum(cover / cover.sum() - genuine * laws, 0)
    return np.asarray(decoys / decoys.sum(axis=1, keepdims=True))


def hidden_radius(injected: float) -> float:
    """Gaussian means at ± this many standard deviations can be made to look exactly alike.

    >>> round(hidden_radius(0.1), 4), hidden_radius(0.5)
    (0.1397, inf)
    """
    return float(ndtri(min(1.0, 0.5 / genuine_share(injected))))


def huber_floor(radius: float, records: int, injected: float) -> float:
    """The floor from unit Gaussians at ± radius, each with the injection that hides it best.

    >>> round(huber_floor(0.17, records=101, injected=0.1), 5)
    0.02754
    """
    genuine = genuine_share(injected)
    if radius <= hidden_radius(injected):
        return radius**2
    if genuine == 1:
        return radius**2 * math.exp(-records * radius**2)

    def lifted(cut: float, power: float) -> float:
        return math.exp(log_ndtr(radius - cut) - power * radius * cut)

    def excess(cut: float) -> float:
        return float(genuine * (lifted(cut, 2) - ndtr(-radius - cut)) - injected)

    if excess(0) <= 0:
        return radius**2
    cut = brentq(excess, 0, radius + 40, xtol=1e-15)
    middle = math.exp(-(radius**2) / 2) * math.erf(cut / math.sqrt(2))
    affinity = genuine * (middle + 2 * lifted(cut, 1))
    # The margin covers the rounding of an affinity that is within 1e-12 of 1.
    return le_cam(2 * radius, max(0.0, 1 - affinity) + 1e-15, records)


@dataclass(frozen=True)
class Swap:
    """The symmetrised KL divergence when each law is the other's decoys, and two ceilings on it."""

    divergence: float
    by_variation: float
    by_divergence: float


def swap(first: Law, second: Law, injected: float) -> Swap:
    """Analyse the swap attack, for an injected share above 0 and up to a half.

    >>> from poisonbound.blind import bernoulli
    >>> round(swap(bernoulli(0.4), bernoulli(0.7), injected=0.1).divergence, 4)
    0.2376
    """
    if not 0 < injected <= 0.5:
        raise InputError("the swap attack needs an injected share above 0 and at most 0.5")
    one, other = Mixture(first, second, injected), Mixture(second, first, injected)
    lead = 1 - 2 * injected
    return Swap(
        kl(one, other) + kl(other, one),
        2 * lead * math.log((1 - injected) / injected) * total_variation(first, second),
        lead**2 * (kl(first, second) + kl(second, first)) if lead else 0.0,
    )


def reflected_pair(separation: float, injected: float) -> tuple[Mixture, Mixture]:
    """Two Gaussian mimic attacks whose mixtures share their mean and their variance.

    >>> tuple(mixture.clean.mean for mixture in reflected_pair(2, injected=0.25))
    (0.5, -0.5)
    """
    clean, decoys = injected * separation, -genuine_share(injected) * separation
    return (
        Mixture(Gaussian(clean), Gaussian(decoys), injected),
        Mixture(Gaussian(-clean), Gaussian(-decoys), injected),
    )


def mimic_hellinger(means: Vector, genuine: float) -> float:
    """H² of two mixtures of unit Gaussians, with means (clean, decoys, clean′, decoys′)."""
    # On integrands as smooth as these, evenly spaced nodes are exact to rounding.
    step = 0.05
    nodes = np.arange(means.min() - 10, means.max() + 10, step)
    parts = np.exp(-((nodes - means[:, None]) ** 2) / 2) * step / math.sqrt(2 * math.pi)
    roots = np.sqrt(genuine * parts[::2] + (1 - genuine) * parts[1::2])
    return float(np.sum((roots[0] - roots[1]) ** 2) / 2)


def hardest_mimics(
    radius: float, records: int, genuine: float, scales: Sequence[float] = (1.0,)
) -> tuple[float, Vector]:
    """The best two-point floor found among unit Gaussian mimics in ± radius, and its four means.

    A record's means are multiplied by one of `scales`, all equally likely and seen by the learner.
    """

    def means_at(place: Vector) -> Vector:
        separations, centres = place[:2], place[2:] / math.sqrt(records)
        means = centres[:, None] + separations[:, None] * [1 - genuine, -genuine]
        return np.asarray(np.clip(means.ravel(), -radius, radius))

    def loss(place: Vector) -> float:
        means = means_at(place)
        hellinger = float(np.mean([mimic_hellinger(means * scale, genuine) for scale in scales]))
        return -le_cam(means[0] - means[2], hellinger, records) / radius**2

    separations = np.geomspace(min(radius, 1) * 1e-3, 2 * radius, 60)
    start = min((np.array([each, -each, 0.3, -0.3]) for each in separations), key=loss)
    options = {"maxfev": 400, "xatol": 1e-4, "fatol": 0}
    found = minimize(loss, start, method="Nelder-Mead", options=options)
    return -float(found.fun) * radius**2, means_at(found.x)
