"""The exact law of a count, and the least favourable prior on the share behind it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import softmax, xlog1py, xlogy

from poisonbound.blind.error_limits.floors import Prior, finite_prior
from poisonbound.core.arrays import Matrix, Vector

_MOST_COUNTS = 8192
_MOST_EFFECTIVE_RECORDS = 2500


def count_laws(terms: Sequence[tuple[int, Vector]]) -> tuple[Vector, Matrix] | None:
    """The laws of a sum of binomials, each term given as its trials and a chance for each law.

    Where every law is wide, only every so many counts are listed, each standing for its
    neighbours. The step is at most a quarter of a standard deviation, so sums over the list are
    exact to rounding. The result is None if the list would still be too long.
    """
    means = np.sum([trials * chances for trials, chances in terms], axis=0)
    spreads = np.sqrt(np.sum([trials * p * (1 - p) for trials, p in terms], axis=0))
    step = max(1, int(spreads.min() / 4))
    first = max(0, math.floor(np.min(means - 9 * spreads) - 30))
    last = min(sum(trials for trials, _ in terms), math.ceil(np.max(means + 9 * spreads) + 30))
    length = (last - first) // step + 1
    if length > _MOST_COUNTS:
        return None
    angles = 2 * np.pi * np.fft.rfftfreq(length, step)
    transform = np.exp(1j * angles * first) * np.ones((len(means), 1))
    for trials, chances in terms:
        pull = 2 * chances[:, None] * np.sin(angles / 2) ** 2
        size = xlog1py(trials / 2, -np.minimum(2 * pull * (1 - chances[:, None]), 1))
        turn = trials * np.arctan2(chances[:, None] * np.sin(angles), 1 - pull)
        transform *= np.exp(size) * np.exp(-1j * turn)
    laws = np.maximum(np.fft.irfft(transform, length), 0)
    return first + step * np.arange(length, dtype=float), laws


@dataclass(frozen=True)
class MinimaxShare:
    """The posterior mean of a share under a nearly least favourable prior."""

    prior: Prior
    records: int
    genuine: float
    decoy_chance: float

    def estimates(self, counts: Vector) -> Vector:
        """The estimate for each of these counts of ones."""
        chances = _mixed(self.prior.points, self.genuine, self.decoy_chance)[:, None]
        likelihood = xlogy(counts, chances) + xlog1py(self.records - counts, -chances)
        posterior = softmax(np.log(self.prior.weights)[:, None] + likelihood, axis=0)
        return np.asarray(self.prior.points @ posterior)

    def worst_risk(self) -> float:
        """The largest squared error over a grid twice as fine as the prior's."""
        shares = np.linspace(0, 1, 2 * len(self.prior.points) - 1)
        table = count_laws([(self.records, _mixed(shares, self.genuine, self.decoy_chance))])
        if table is None:
            return math.inf
        counts, laws = table
        return float(np.max(np.sum(laws * (self.estimates(counts) - shares[:, None]) ** 2, axis=1)))


def _mixed(shares: Vector, genuine: float, decoy_chance: float) -> Vector:
    return np.clip(genuine * shares + (1 - genuine) * decoy_chance, 0.0, 1.0)


@lru_cache(maxsize=16)
def minimax_share(records: int, genuine: float, decoy_chance: float) -> MinimaxShare | None:
    """Fit the prior. With many records there is none: the debiased share is as good."""
    if records * genuine**2 > _MOST_EFFECTIVE_RECORDS:
        return None
    shares = np.linspace(0, 1, 201)
    table = count_laws([(records, _mixed(shares, genuine, decoy_chance))])
    if table is None:
        return None
    return MinimaxShare(finite_prior(shares, table[1], steps=400), records, genuine, decoy_chance)
