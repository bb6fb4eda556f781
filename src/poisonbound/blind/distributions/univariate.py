"""Probability laws on the real line, and their mixtures."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_SHARES
from poisonbound.core.numbers import proportion

TAILS = np.geomspace(1e-15, 0.5, 40)
"""The tail masses at which an integral is cut."""


class Law(ABC):
    """A law with atoms, a density, or both. A subclass overrides the part that it has."""

    @abstractmethod
    def moments(self) -> tuple[float, float]:
        """The mean and the variance."""

    @abstractmethod
    def cdf(self, points: Vector) -> Vector:
        """The chance of a value at or below each point."""

    @abstractmethod
    def sample(self, count: int, generator: Generator) -> Vector:
        """Independent draws."""

    def log_density(self, points: Vector) -> Vector:
        """The logarithm of the density of the continuous part."""
        return np.full(np.shape(points), -np.inf)

    def cuts(self) -> Vector:
        """Points between which the density is smooth. They enclose all but 2e-15 of it."""
        return np.empty(0)

    def atoms(self) -> Vector:
        """The single values that may have a chance of their own."""
        return np.empty(0)

    def mass(self, points: Vector) -> Vector:
        """The chance of exactly each point."""
        return np.zeros(np.shape(points))


@dataclass(frozen=True)
class Categorical(Law):
    """The given chances of `first`, `first` + 1, and so on.

    >>> Categorical((0.25, 0.75)).moments()
    (0.75, 0.1875)
    """

    chances: tuple[float, ...]
    first: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "chances", tuple(map(float, self.chances)))
        if not (min(self.chances, default=-1) >= 0 and abs(math.fsum(self.chances) - 1) < 1e-9):
            raise InputError("the chances of a distribution must be 0 or more and add up to 1")

    def moments(self) -> tuple[float, float]:
        mean = float(self.atoms() @ self.chances)
        return mean, float((self.atoms() - mean) ** 2 @ self.chances)

    def cdf(self, points: Vector) -> Vector:
        totals = np.minimum(np.cumsum((0.0, *self.chances)), 1)
        return np.asarray(totals[np.searchsorted(self.atoms(), points, side="right")])

    def sample(self, count: int, generator: Generator) -> Vector:
        return generator.choice(self.atoms(), count, p=self.chances)

    def atoms(self) -> Vector:
        return np.arange(len(self.chances), dtype=float) + self.first

    def mass(self, points: Vector) -> Vector:
        cell = np.minimum(np.searchsorted(self.atoms(), points), len(self.chances) - 1)
        return np.where(cell + self.first == points, np.array(self.chances)[cell], 0.0)


def bernoulli(chance: float) -> Categorical:
    """1 with this chance, and otherwise 0.

    >>> bernoulli(0.25).chances
    (0.75, 0.25)
    """
    chance = proportion(chance, "a Bernoulli law's chance", or_zero=True, or_one=True)
    return Categorical((1 - chance, chance))


@dataclass(frozen=True)
class Gaussian(Law):
    """The normal law.

    >>> Gaussian(1.0, 2.0).moments()
    (1.0, 4.0)
    """

    mean: float = 0.0
    sigma: float = 1.0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.mean) and 0 < self.sigma < math.inf):
            raise InputError(
                "a normal distribution needs a finite mean and a standard deviation above 0"
            )

    def moments(self) -> tuple[float, float]:
        return self.mean, self.sigma**2

    def cdf(self, points: Vector) -> Vector:
        return np.asarray(ndtr((points - self.mean) / self.sigma))

    def sample(self, count: int, generator: Generator) -> Vector:
        return generator.normal(self.mean, self.sigma, count)

    def log_density(self, points: Vector) -> Vector:
        return log_normal(points - self.mean, self.sigma)

    def cuts(self) -> Vector:
        return np.asarray(self.mean + self.sigma * np.append(ndtri(TAILS), -ndtri(TAILS)))


def log_normal(offsets: Vector, sigma: float | Vector) -> Vector:
    """The logarithm of the normal density at these offsets from its mean."""
    return np.asarray(-0.5 * (offsets / sigma) ** 2 - np.log(sigma * math.sqrt(2 * math.pi)))


@dataclass(frozen=True)
class Uniform(Law):
    """The even law on an interval.

    >>> Uniform(0.0, 6.0).moments()
    (3.0, 3.0)
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise InputError(
                f"a uniform distribution needs LOW below HIGH, not {self.low} and {self.high}"
            )

    def moments(self) -> tuple[float, float]:
        return (self.low + self.high) / 2, (self.high - self.low) ** 2 / 12

    def cdf(self, points: Vector) -> Vector:
        return np.clip((points - self.low) / (self.high - self.low), 0.0, 1.0)

    def sample(self, count: int, generator: Generator) -> Vector:
        return generator.uniform(self.low, self.high, count)

    def log_density(self, points: Vector) -> Vector:
        inside = (self.low <= points) & (points <= self.high)
        return np.where(inside, -math.log(self.high - self.low), -np.inf)

    def cuts(self) -> Vector:
        return np.linspace(self.low, self.high, 3)


@dataclass(frozen=True)
class _Continuous(Law):
    frozen: Any

    def moments(self) -> tuple[float, float]:
        return float(self.frozen.mean()), float(self.frozen.var())

    def cdf(self, points: Vector) -> Vector:
        return np.asarray(self.frozen.cdf(points))

    def sample(self, count: int, generator: Generator) -> Vector:
        return np.asarray(self.frozen.rvs(count, random_state=generator))

    def log_density(self, points: Vector) -> Vector:
        return np.asarray(self.frozen.logpdf(points))

    def cuts(self) -> Vector:
        body = self.frozen.ppf(np.linspace(0, 1, 41))
        cuts = np.concatenate([self.frozen.ppf(TAILS), body, self.frozen.isf(TAILS)])
        return np.asarray(cuts[np.isfinite(cuts)])


def from_scipy(frozen: Any) -> Law:
    """Wrap a frozen ``scipy.stats`` law, continuous or on the whole numbers.

    >>> from scipy.stats import expon
    >>> from_scipy(expon(scale=2)).moments()
    (2.0, 4.0)
    """
    if hasattr(frozen, "logpdf"):
        return _Continuous(frozen)
    first, last = frozen.ppf(TAILS[0]), frozen.isf(TAILS[0])
    if not last - first < MAX_SHARES:
        raise InputError(f"the distribution takes more values than the limit of {MAX_SHARES:,}")
    return Categorical(frozen.pmf(np.arange(int(first), int(last) + 1)), int(first))
