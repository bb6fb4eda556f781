"""Whether any way of sharing the records' growth among the columns gets a target accepted."""

from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.families.refitted.bounds.phases import Phases

LEAST_SHARE = 1e-3
"""The grid of a column's growth starts at this share of the most that it can get."""
COARSE_CELLS = 48
FINEST_GRID = 2**15
"""The cells of all the columns of one case."""
NEGLIGIBLE = 0.02
"""In radii. The gaps of the columns that are left out have at most this length in all."""
TRADES = 0.7, 1.4, 2.0, 2.8, 5.6
"""Rates at which moving a window's mean is traded against the variance that this loses."""
BISECTIONS = 10
CELLS = 2**20


class Reach(NamedTuple):
    """What some records can do to each column. Arrays have shape (cases, columns) or (cases, 1).

    A column whose growth is L takes in ``X = exp(L) - 1`` first variances of squared offsets. The
    target's squared score in it is then at least

        (gap - lever √X)² / variance - free,    variance = kept (1 + X) - credit + doubt √X.

    For each of the `TRADES` γ, with its entry S in `traded`, it is also at least

        gap² / (variance + X / γ) - γ S.

    No growth is above `most`, and they sum to at most `total`.
    """

    gap: Matrix
    lever: Matrix
    kept: Matrix
    credit: Matrix
    doubt: Matrix
    free: Matrix
    most: Matrix
    total: Matrix
    radius: Matrix
    traded: Matrix


def ruled_out(reach: Reach, cells: int) -> Flags:
    """The cases in which the target is proved to stay outside. More `cells` prove more."""
    outside: Flags = _squares(reach, np.ones(1)).sum(axis=(1, 2)) > reach.radius[:, 0] ** 2
    if reach.gap.shape[1] > 1 and not outside.all():
        reach = _without_near_columns(reach)
        columns = reach.gap.shape[1]
        cells = min(cells, max(FINEST_GRID // columns, COARSE_CELLS * 4))
        doubtful, step = np.flatnonzero(~outside), max(CELLS // (cells * columns), 1)
        for start in range(0, len(doubtful), step):
            chosen = doubtful[start : start + step]
            outside[chosen] = _when_shared(Reach(*(each[chosen] for each in reach)), cells)
    return outside


def _without_near_columns(reach: Reach) -> Reach:
    """Leaving out a column only lowers the sum. Most of a wide table's add next to nothing."""
    gaps = reach.gap.max(axis=0)
    kept = gaps >= np.fmin(NEGLIGIBLE * reach.radius.min() / np.sqrt(len(gaps)), gaps.max())
    by_column = {
        x: y[:, kept] for x, y in reach._asdict().items() if x != "traded" and y.shape[1] > 1
    }
    return reach._replace(**by_column)


def _squares(reach: Reach, shares: Vector) -> Matrix:
    """Shape (cases, columns, shares): the least squared score at each share of the most growth."""
    gap, lever, kept, credit, doubt, free, most = (each[..., None] for each in reach[:7])
    taken = np.expm1(np.minimum(most * shares, 700))
    root = np.sqrt(taken)
    variance = kept * (1 + taken)
    if credit.any() or doubt.any():
        variance = np.maximum(variance - credit + doubt * root, 1e-9)
    squares = np.maximum(gap - lever * root, 0) ** 2 / np.maximum(variance, 1e-300) - free
    for rate, traded in zip(TRADES, reach.traded.T[..., None, None], strict=False):
        squares = np.maximum(squares, gap**2 / (variance + taken / rate) - rate * traded)
    return np.asarray(np.maximum(squares, 0))


def _when_shared(reach: Reach, cells: int) -> Flags:
    ends = np.geomspace(LEAST_SHARE, 1, cells)
    return _too_dear(
        reach, _squares(reach, ends), np.append(0, ends[:-1]), reach.total / reach.most
    )


def ruled_out_in_phases(reach: Reach, phases: Phases, cells: int) -> Flags:
    """The same for one case, in which growth is priced by the phase in which it comes."""
    ends, most = np.geomspace(LEAST_SHARE, 1, cells), reach.most[0, 0]
    costs = phases.costs(np.expm1(np.minimum(most * ends, 700)))[None] / most
    return _too_dear(reach, _squares(reach, ends), costs, phases.total / reach.most)


def _too_dear(reach: Reach, squares: Matrix, costs: Matrix, total: Matrix) -> Flags:
    """Any price on growth gives a lower bound on the sum. A coarse grid finds a good price."""
    cells, limit, total = squares.shape[2], reach.radius[..., None] ** 2, total[..., None]
    coarse = slice(cells - 1, None, -max(cells // COARSE_CELLS, 1))
    offers = np.broadcast_to(costs, squares.shape)[..., coarse]
    price, step = limit * np.maximum(reach.most[..., None], 1e-2), 4.0
    for _ in range(BISECTIONS):
        best = (squares[..., coarse] + price * offers).argmin(axis=2, keepdims=True)
        bought = np.take_along_axis(offers, best, axis=2).sum(axis=1, keepdims=True)
        price = price * np.exp(np.where(bought > total, step, -step))
        step /= 2
    least = (squares + price * costs).min(axis=2).sum(axis=1)
    return np.asarray(least - (price * total)[:, 0, 0] > limit[:, 0, 0])
