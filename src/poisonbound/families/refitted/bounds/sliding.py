"""A sliding window that retrains after each record: what it will evict is known."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.refitted.bounds.allocation import TRADES, Reach
from poisonbound.families.refitted.bounds.cases import CONCEDED, growth
from poisonbound.families.refitted.bounds.phases import Phases

PHASES = 12


@dataclass(frozen=True, eq=False)
class Sliding:
    """One window and one target. Each table has a row for 0, 1, 2, … records."""

    count: int
    gaps: Matrix
    levers: Matrix
    credits: Matrix
    doubts: Matrix
    radii: Matrix
    traded: Matrix

    @staticmethod
    def of(window: Matrix, target: Vector, radii: Vector) -> "Sliding":
        """`window` and `target` are standard scores. `radii` bounds the radius after each count."""
        count, steps = len(window), len(radii)
        idle = _idle_means(window, steps)
        pulse = _idle_means(np.eye(count, 1, 1 - count), steps)
        levers = np.sqrt(count * (np.cumsum(pulse**2, axis=0) - pulse**2))
        gaps = np.minimum.accumulate(np.abs(target - idle))
        evicted = window[:steps] - idle[:count]
        credit = np.cumsum(evicted**2, axis=0) / count * (1 - CONCEDED)
        doubt = np.maximum.accumulate(_doubts(evicted, count))
        credit, doubt = (np.pad(each, ((1, 0), (0, 0))) for each in (credit, doubt))
        traded = np.column_stack([_traded(rate, count, steps) for rate in TRADES])
        return Sliding(count, gaps, levers, credit, doubt, radii[:, None], traded)

    def reach(self, least: Matrix, records: Matrix) -> Reach:
        """What holds after any count of records from `least` to `records`."""
        early, late = np.minimum(least[:, 0], self.count).astype(int), records[:, 0].astype(int)
        radius, none = self.radii[late], np.zeros_like(records)
        grown = growth(radius, records / self.count, records, self.gaps.shape[1])
        evictions = self.credits[early], self.doubts[np.minimum(late, self.count)]
        moved = self.gaps[late], self.levers[late]
        return Reach(*moved, none + 1, *evictions, none, *grown, radius, self.traded[late])

    def phases(self, least: int, records: int) -> Phases:
        """The phases of any count of records from `least` to `records`."""
        starts = np.unique(
            np.linspace(0, min(least, self.count), PHASES, endpoint=False, dtype=int)
        )
        lengths, gaps = np.diff(starts, append=records), self.gaps[records]
        budgets = growth(self.radii[records], lengths / self.count, 1.0 * lengths, len(gaps))[1]
        far = gaps.sum() ** 2 / (gaps**2).sum()
        return Phases.of(self.credits[starts], self.doubts[starts], budgets, far)


def _idle_means(window: Matrix, steps: int) -> Matrix:
    """The mean after 0, 1, 2, … records that each equal the mean.

    >>> _idle_means(np.array([[0.0], [4.0]]), 4).ravel()
    array([2.  , 3.  , 2.5 , 2.75])
    """
    count, means = len(window), [window.mean(axis=0)[None]]
    powers = (1 + 1 / count) ** np.arange(1.0, count + 1)[:, None]
    for _ in range(0, steps - 1, count):
        later = powers * (means[-1][-1] - np.cumsum(window / (count * powers), axis=0))
        window = np.vstack([means[-1][-1], later[:-1]])
        means.append(later)
    return np.concatenate(means)[:steps]


def _doubts(evicted: Matrix, count: int) -> Matrix:
    """How much of each credit the attacker can undo, by moving the mean towards what is evicted."""
    powers = (1 + 1 / count) ** np.arange(1.0, len(evicted) + 1)[:, None]
    sums, weights = np.cumsum(powers * evicted, axis=0), ((count + 1) * powers) ** -2.0
    plain, first, second = (np.cumsum(weights * sums**power, axis=0) for power in range(3))
    squared = (sums**2 * plain + second) * (1 + CONCEDED) - 2 * sums * first
    return np.asarray(2 * np.sqrt(squared / count))


def _traded(rate: float, count: int, steps: int) -> Vector:
    """How far the mean can move, squared, for a unit of pushes and lost variance together.

    It is known only until the first pushed record is evicted.
    """

    def step(reach: float, _: int) -> float:
        return (1 + 1 / count) ** 2 * reach / (1 + rate * reach / count) + 1 / count

    known = list(accumulate(range(min(steps - 1, count)), step, initial=0.0))
    return np.pad(known, (0, steps - len(known)), constant_values=np.inf)


def quantile_radii(scores: Vector, radius: float, steps: int) -> Vector:
    """Bound a quantile's radius after each count. `scores` are the window's, oldest first."""
    count, stretch, shift = len(scores), 1.0, 0.0
    radii = np.full(steps, np.inf)
    for step, first in enumerate([*scores.tolist(), *[radius] * steps][:steps]):
        radii[step], evicted = stretch * radius + shift, stretch * first + shift
        if evicted**2 >= count - 1:
            break
        widening = (1 - evicted**2 / (count - 1)) ** -0.5
        stretch, shift = stretch * widening, (shift + (radii[step] + evicted) / count) * widening
    return np.asarray(radii * (1 + CONCEDED))
