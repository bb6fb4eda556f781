"""Records with survey weights, and limits on a share of them. Proofs: docs/proofs/intervals.md.

Weights are scaled so that the largest is 1. None stands for equal weights.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.claim import Basis
from poisonbound.core.errors import InputError

EVEN_INJECTION = (
    "the weights are fixed, and a record's weight affects neither its chance of being injected nor "
    "the value injected"
)
WEIGHTED = (
    f"{EVEN_INJECTION}; if injected records weigh more or less than others, give their share of "
    "the total weight"
)
_NEGLIGIBLE = 1e-9


def checked_weights(weights: ArrayLike | None, records: int) -> Vector | None:
    """One weight for each record, scaled."""
    if weights is None:
        return None
    column = np.asarray(weights, dtype=float)
    if column.shape != (records,):
        raise InputError(f"‹weights› must give one number to each of the {records:,} records")
    least, most = column.min(), column.max()
    if not 0 < least <= most < np.inf:
        raise InputError(
            "each of ‹weights› must be finite and above 0; leave out a record of weight 0"
        )
    return None if least == most else np.maximum(column / most, 1e-100)


def effective_count(weights: Vector) -> float:
    """How many equally weighted records give a mean as precise: Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights @ weights))


def beta_shapes(inside: Any, inside_squares: Any, outside: Any, outside_squares: Any) -> Any:
    """The beta distribution whose quantiles are upper limits on the share of the weight inside.

    Its moments are those of the share if one more record, of the largest weight, were inside.
    With equal weights it is Clopper and Pearson's.

    >>> beta_shapes(3, 3, 7, 7)
    (4.0, 7.0)
    """
    inside, inside_squares = inside + 1, inside_squares + 1
    spread = inside_squares * outside**2 + outside_squares * inside**2
    size = inside * outside * (inside + outside) / spread
    return size * inside, size * outside


@dataclass(frozen=True, eq=False)
class Tally:
    """The weight inside each of several sets of records, and of all records.

    The first row of `inside` and of `whole` sums the weights, and the second their squares.

    >>> Tally.of(np.array([0, 1, 1]), 2, weights=np.array([4.0, 1.0, 3.0])).shares.tolist()
    [0.5, 0.5]
    """

    inside: Matrix
    whole: Matrix
    weighted: bool = False

    @staticmethod
    def of(cells: Counts, categories: int, weights: ArrayLike | None = None) -> "Tally":
        """Count records by their category, which is a number from 0."""
        if (scaled := checked_weights(weights, len(cells))) is None:
            return Tally.counted(np.bincount(cells, minlength=categories))
        inside = np.array([np.bincount(cells, x, categories) for x in (scaled, scaled**2)], float)
        return Tally(inside, inside.sum(axis=1, keepdims=True), weighted=True)

    @staticmethod
    def counted(counts: ArrayLike) -> "Tally":
        """Take the count of each category, with equal weights."""
        tally = np.asarray(counts, dtype=float)
        if tally.ndim != 1 or len(tally) < 2:
            raise InputError("shares need the counts of two or more categories")
        if not (np.all(tally >= 0) and 0 < tally.sum() < np.inf) or np.any(tally % 1):
            raise InputError("counts must be whole numbers, 0 or more, and not all 0")
        return Tally(np.array([tally, tally]), np.full((2, 1), tally.sum()))

    @property
    def shares(self) -> Vector:
        """Each set's share of the weight."""
        return np.asarray(self.inside[0] / self.whole[0])

    @property
    def records(self) -> float:
        """The number of records; with weights, the effective number."""
        return float(self.whole[0, 0] / self.whole[1, 0] * self.whole[0, 0])

    @property
    def basis(self) -> Basis:
        """The standing of the limits."""
        return Basis.ASYMPTOTIC if self.weighted else Basis.PROVED

    def upper(self, miss: float) -> Vector:
        """A limit that each set's true share exceeds with chance `miss`."""
        outside, squares = np.maximum(self.whole - self.inside, 0)
        some = outside > _NEGLIGIBLE
        shapes = beta_shapes(self.inside[0], self.inside[1], np.where(some, outside, 1), squares)
        limit = betaincinv(*shapes, 1 - miss)
        # With one record outside, Markov's inequality also holds for records of unequal chances.
        alone = np.where(outside <= 1, 1 - miss * outside / self.whole[0], 0)
        return np.asarray(np.where(some, np.maximum(limit, alone), 1.0))

    def limits(self, miss: float) -> Matrix:
        """A lower and an upper limit on each share, which together miss with this chance."""
        rest = Tally(np.maximum(self.whole - self.inside, 0), self.whole)
        return np.array([1 - rest.upper(miss / 2), self.upper(miss / 2)])


@dataclass(frozen=True, eq=False)
class Ranked:
    """Values in rising order, with their weights."""

    values: Vector
    weights: Vector | None = None

    @staticmethod
    def of(values: Vector, weights: ArrayLike | None = None) -> "Ranked":
        """Sort checked values."""
        if (scaled := checked_weights(weights, len(values))) is None:
            return Ranked(np.sort(values))
        order = np.argsort(values)
        return Ranked(values[order], scaled[order])

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What is assumed about the weights, if there are any."""
        return () if self.weights is None else (WEIGHTED,)

    @cached_property
    def mean(self) -> float:
        """The weighted mean."""
        return float(np.average(self.values, weights=self.weights))

    @cached_property
    def totals(self) -> tuple[Vector, Vector]:
        """For each count from 0, the sum of so many of the first weights, and of their squares."""
        if self.weights is None:
            counts = np.arange(len(self.values) + 1.0)
            return counts, counts
        return np.append(0, np.cumsum(self.weights)), np.append(0, np.cumsum(self.weights**2))

    def between(self, starts: Counts, ends: Counts) -> Tally:
        """The records from each start up to, but not including, its end."""
        inside = np.array([each[ends] - each[starts] for each in self.totals])
        return Tally(inside, np.array([each[-1:] for each in self.totals]), bool(self.assumptions))
