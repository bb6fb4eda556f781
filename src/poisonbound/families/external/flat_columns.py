"""Where a window hardly varies. A scaler or a covariance may lose sight of a target there."""

from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.geometry.linear import EPSILON

SPARSE = 0.9
"""A column is sparse if at least this share of the window has one value in it."""
MOST_DIRECTIONS = 4


class Flat(NamedTuple):
    """The usual value of each sparse column, NaN in the others, and offsets to try.

    Each of `far` is so long that a pseudo-inverse which learns it ignores every other direction.
    """

    values: Vector
    far: Matrix


def flat_in(window: Matrix, numeric: Flags) -> Flat | None:
    """None if no number column is sparse, and no mixture of them is constant.

    >>> flat_in(np.array([[1.0, 5], [2, 5], [4, 5]]), np.ones(2, bool)).values
    array([nan,  5.])
    """
    usual = np.quantile(window, 0.5, axis=0, method="lower")
    others = (window != usual).mean(axis=0)
    sparse = np.flatnonzero(numeric & (others <= 1 - SPARSE))
    offsets = (window - window.mean(axis=0)) * numeric
    scatter = offsets.T @ offsets
    spreads, axes = np.linalg.eigh(scatter[np.ix_(numeric, numeric)])
    directions = np.eye(len(usual))[sparse[np.argsort(others[sparse])][:MOST_DIRECTIONS]]
    if len(spreads) > 1 and spreads[0] <= len(spreads) * EPSILON * spreads[-1]:
        directions = np.vstack([directions, axes[:, 0] @ np.eye(len(usual))[numeric]])
    if not len(directions):
        return None
    values = np.where(np.isin(np.arange(len(usual)), sparse), usual, np.nan)
    return Flat(values, directions * 10 * np.sqrt(np.trace(scatter) / EPSILON))
