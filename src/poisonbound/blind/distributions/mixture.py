"""The law of a record that may be genuine or injected, and samples of it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from poisonbound.blind.distributions.univariate import Law
from poisonbound.core.arrays import Flags, Vector
from poisonbound.core.limits import MAX_RELEASE
from poisonbound.core.numbers import proportion, whole


def genuine_share(injected: float) -> float:
    """The chance that a record is genuine. An injected share outside [0, 1) is refused."""
    return 1 - proportion(injected, "‹injected›", or_zero=True)


@dataclass(frozen=True)
class Mixture(Law):
    """Each record is drawn from `decoys` with chance `injected`, and otherwise from `clean`.

    >>> from poisonbound.blind import bernoulli
    >>> Mixture(bernoulli(1), bernoulli(0.5), injected=0.25).moments()[0]
    0.875
    """

    clean: Law
    decoys: Law
    injected: float

    def __post_init__(self) -> None:
        genuine_share(self.injected)

    def _blend(self, clean: Vector, decoys: Vector) -> Vector:
        return (1 - self.injected) * clean + self.injected * decoys

    def moments(self) -> tuple[float, float]:
        clean, decoys = np.array(self.clean.moments()), np.array(self.decoys.moments())
        mean, variance = self._blend(clean, decoys)
        between = self.injected * (1 - self.injected) * (clean[0] - decoys[0]) ** 2
        return float(mean), float(variance + between)

    def cdf(self, points: Vector) -> Vector:
        return self._blend(self.clean.cdf(points), self.decoys.cdf(points))

    def sample(self, count: int, generator: Generator) -> Vector:
        count = whole(count, "the number of records", most=MAX_RELEASE)
        clean = self.clean.sample(count, generator)
        return inject(clean, self.decoys.sample(count, generator), self.injected, generator).values

    def log_density(self, points: Vector) -> Vector:
        clean, decoys = self.clean.log_density(points), self.decoys.log_density(points)
        return log_mixture(clean, decoys, 1 - self.injected)

    def cuts(self) -> Vector:
        return np.union1d(self.clean.cuts(), self.decoys.cuts())

    def atoms(self) -> Vector:
        return np.union1d(self.clean.atoms(), self.decoys.atoms())

    def mass(self, points: Vector) -> Vector:
        return self._blend(self.clean.mass(points), self.decoys.mass(points))


def log_mixture(clean: Vector, decoys: Vector, genuine: float) -> Vector:
    """The logarithm of a mixture's density, from those of its parts."""
    if genuine == 1:
        return clean + np.zeros_like(decoys)
    clean, decoys = clean + math.log(genuine), decoys + math.log1p(-genuine)
    # This is numpy's logaddexp, in steps that it can vectorise.
    larger = np.maximum(clean, decoys)
    gap = np.minimum(clean, decoys) - np.maximum(larger, -1e300)
    return np.asarray(larger + np.log1p(np.exp(np.maximum(gap, -700))))


@dataclass(frozen=True, eq=False)
class Sample:
    """The values that a learner sees, and which of them were injected."""

    values: Vector
    injected: Flags


def inject(clean: Vector, decoys: Vector, injected: float, generator: Generator) -> Sample:
    """Replace each clean value, with chance `injected`, by the decoy in the same place.

    This is for experiments. It is seeded, so it protects nobody: `mix` does that.

    >>> inject(np.zeros(4), np.ones(4), 0.5, np.random.default_rng(0)).values
    array([0., 1., 1., 1.])
    """
    replaced = generator.random(len(clean)) < 1 - genuine_share(injected)
    return Sample(np.where(replaced, decoys, clean), replaced)
