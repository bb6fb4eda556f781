"""A sliding window loses variance during an attack, so late growth buys less than early growth.

The records are cut into phases, each with its own budget of growth and its own price for it.
"""

from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Matrix, Vector

MOST_CREDIT = 0.9


class Phases(NamedTuple):
    """One case. By a phase's start, a column's evictions have cost it ``lost - doubts √X``.

    Both have shape (phases, columns). `prices` fall from 1, and `total` is the most that all the
    phases' growth can cost.
    """

    lost: Matrix
    doubts: Matrix
    prices: Vector
    total: float

    @staticmethod
    def of(lost: Matrix, doubts: Matrix, budgets: Vector, columns: float) -> "Phases":
        """Any falling prices are valid. These suit so many `columns` that share the `budgets`."""
        typical = np.clip(np.median(lost, axis=1), 0, MOST_CREDIT)
        prices, size = [1.0], 1.0
        for budget, before, after in zip(budgets, typical, typical[1:], strict=False):
            size = before + (size - before) * np.exp(min(budget / columns, 50))
            prices.append(prices[-1] * min((size - after) / (size - before), 1 - 1e-6))
        return Phases(lost, doubts, np.array(prices), float(budgets @ prices))

    def costs(self, taken: Vector) -> Matrix:
        """Shape (columns, cells): the least cost of a column's X, in cells that end at `taken`."""
        lost = self.lost[..., None] - self.doubts[..., None] * np.sqrt(taken)
        lost, prices = np.clip(lost, 0, MOST_CREDIT), self.prices[:, None, None]
        (early, late), (dear, cheap) = (lost[:-1], lost[1:]), (prices[:-1], prices[1:])
        sizes = np.clip((dear * late - cheap * early) / (dear - cheap), 1, 1 + taken)
        between = dear * np.log(sizes - early) - cheap * np.log(sizes - late)
        last = prices[-1] * np.log(1 + np.append(0, taken[:-1]) - lost[-1])
        return np.asarray(np.maximum(between.sum(axis=0) + last, 0))
