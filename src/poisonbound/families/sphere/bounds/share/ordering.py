"""Whether rows visibly depend on their order, which breaks every proof about a share."""

import math

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector, blocks_of
from poisonbound.core.lazy_rows import Rows
from poisonbound.families.sphere.bounds.share.shells import Shells
from poisonbound.geometry.clouds import lengths

_LAGS = (1, 2, 8, 64)
_SAMPLED_CELLS = 60_000
_LEAST_PAIRS = 1000
# The correlation that counts as visible, and the standard errors by which it must clear zero.
_WHOLE_ROWS = 0.15, 3.5
_ONE_COLUMN = 0.4, 4.5
_BLOCKS_IN_A_WINDOW = 16
_CHANCE = 0.001
"""About how often independent rows may seem to wander, at each length of stretch."""


def visible_autocorrelation(rows: Rows) -> float | None:
    """The rows' autocorrelation, at the first lag where it is both sizeable and significant.

    Whole rows, each column, and the rows' lengths are examined. None is no proof of independence.

    >>> noise = np.random.default_rng(0).normal(size=(2000, 3))
    >>> print(visible_autocorrelation(noise), round(visible_autocorrelation(noise.cumsum(0)), 1))
    None 1.0
    """
    stride = len(rows) // max(_SAMPLED_CELLS // rows.shape[1], _LEAST_PAIRS) + 1
    middle = np.median(rows[::stride], axis=0)
    # Without a limit on the rows' lengths, one outlier would drown any correlation.
    longest = float(np.quantile(np.linalg.norm(rows[::stride] - middle, axis=1), 0.99)) or 1.0
    for lag in (lag for lag in _LAGS if lag < len(rows)):
        earlier = _centred(rows[:-lag:stride] - middle, longest)
        later = _centred(rows[lag::stride] - middle, longest)
        products, squares = earlier * later, (earlier**2 + later**2) / 2
        inner, norms = (part[:, :-1].sum(axis=1, keepdims=True) for part in (products, squares))
        found = [*_visible(inner, norms, _WHOLE_ROWS), *_visible(products, squares, _ONE_COLUMN)]
        if found:
            return float(max(found, key=abs))
    return None


def _centred(offsets: Matrix, longest: float) -> Matrix:
    """The offsets, cut to a length, with that length as a last column."""
    norms = np.linalg.norm(offsets, axis=1, keepdims=True)
    columns = np.hstack([offsets, norms]) / np.maximum(norms, longest)
    return np.asarray(columns - columns.mean(axis=0))


def _visible(products: Matrix, squares: Matrix, limits: tuple[float, float]) -> Vector:
    total, variance = products.sum(axis=0), squares.sum(axis=0)
    error = np.sqrt(np.einsum("ij,ij->j", products, products))
    varies = variance > 1e-20 * len(products)  # A constant column still holds rounding errors.
    visible = varies & (abs(total) > limits[0] * variance) & (abs(total) > limits[1] * error)
    return np.asarray(total[visible] / variance[visible])


def visible_wander(rows: Rows, shells: Shells, radius: float, window: int) -> float:
    """About how many radii some stretch of the rows moves a centre; 0 if chance explains it.

    A rare or slow change hardly shows in a correlation, yet it can last for a whole window. Every
    row is read. An alarm counts as a radius, since it leaves a hostile push unanswered.
    """
    block = max(min(window, len(rows)) // _BLOCKS_IN_A_WINDOW, 1)
    ends = np.append(np.arange(0, len(rows), block), len(rows))
    totals, squares, done = np.zeros((len(ends), rows.shape[1] + 1)), 0.0, 0
    for piece in blocks_of(rows):
        steps = piece - shells.origin
        away = lengths(steps)
        steps /= np.maximum(away, radius)[:, None]
        firsts = np.maximum(np.arange(-(done % block), len(piece), block), 0)
        own = totals[done // block + 1 :][: len(firsts)]
        own[:, :-1] += np.add.reduceat(steps, firsts)
        own[:, -1] += np.add.reduceat(1.0 * (away > radius), firsts)
        squares, done = (
            squares + float(np.square(np.minimum(away / radius, 1)).sum()),
            done + len(piece),
        )
    np.cumsum(totals, axis=0, out=totals)
    shortening = np.maximum(shells.inner, 1)[None] ** -2
    widest = float(shells.largest_second_moment(shortening)[0]) + shells.far_weight
    alarms = _wander(totals[:, -1:], ends, float(totals[-1, -1]), 1.0, window)
    return _wander(totals[:, :-1], ends, squares, widest, window) + alarms


def _wander(totals: Matrix, ends: Counts, squares: float, widest: float, window: int) -> float:
    """Try stretches of doubling length, given the sum of the steps up to each of the `ends`.

    `squares` sums the steps' squared lengths. No direction's variance exceeds `widest`.
    """
    mean, block = totals[-1] / ends[-1], int(ends[1])
    totals = totals - ends[:, None] * mean
    variance = max(float(squares / ends[-1] - mean @ mean), 0)
    wander, blocks = 0.0, 1
    while blocks < len(totals):
        stride, length = max(blocks // _BLOCKS_IN_A_WINDOW, 1), blocks * block
        sums = lengths(totals[blocks::stride] - totals[:-blocks:stride])
        if sums.max() > _by_chance(length * variance, length * min(widest, variance), len(sums)):
            wander = max(wander, float(sums.max()) / max(length, window))
        blocks *= 2
    return wander


def _by_chance(variance: float, widest: float, tries: int) -> float:
    """A length that sums of independent steps seldom pass, in the form of Bernstein's bound."""
    surprise = math.log(tries / _CHANCE)
    return math.sqrt(variance) + math.sqrt(2 * widest * surprise) + surprise / 3
