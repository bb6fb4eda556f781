"""From the pull of normal traffic to a share that is safe over a horizon.

exp(tilt × window × displacement) does not grow on average while the centre is inside a barrier,
so the centre rarely crosses it. See docs/proofs/share.md.
"""

from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.sphere.bounds.share.pull import Pull

_RATES = np.geomspace(0.5, 20_000, 128)
"""The values of tilt × window that are tried."""
_STEEPEST_TILT = 30.0
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Walk:
    """The centre's walk, in radii from the shells' origin.

    Attributes
    ----------
    window
        No record weighs more than one part in this many.
    start, anchor
        The displacements of the centre now, and of the point to which it leaks.
    rounding
        At least the error of one update, times the number that divides it.
    batch
        The arrivals that are tested against one centre.
    """

    window: int
    start: float
    horizon: int
    risk: float
    leak: float = 0.0
    anchor: float = 0.0
    rounding: float = 0.0
    batch: int = 1


@dataclass(frozen=True, eq=False)
class Barriers:
    """Displacements, and for each a share at which it is reached with at most the risk."""

    tops: Vector
    shares: Vector

    def share_within(self, displacement: float) -> float | None:
        """The greatest share proved to keep the centre short of this displacement."""
        share = float(self.shares[self.tops <= displacement].max(initial=0))
        return share if share > 0 else None


def barriers(pull: Pull, walk: Walk) -> Barriers:
    """Try a barrier from the foot of each interval, at each tilt."""
    tilt = np.minimum(_RATES / walk.window, _STEEPEST_TILT)[:, None]
    feet = pull.edges[:-1]
    rate = tilt * walk.window
    push = tilt * (1 + walk.rounding)
    jump = push * walk.batch
    gain = jump if walk.leak else jump + np.log(-np.expm1(-jump))
    entries = np.log(walk.horizon / walk.batch) + gain
    exponent = np.logaddexp(rate * (walk.start - feet), entries) - np.log(walk.risk)
    tops = feet + np.maximum(exponent, 0) / rate + _ROUNDING
    shares = _least_up_to(_holding_shares(pull, walk, tilt), np.searchsorted(pull.edges, tops) - 1)
    usable = (shares > 0) & (feet >= (walk.anchor if walk.leak else 0))
    return Barriers(tops[usable], shares[usable] * (1 - _ROUNDING))


def _holding_shares(pull: Pull, walk: Walk, tilt: Matrix) -> Matrix:
    """For each tilt and interval, the greatest share at which the potential does not grow."""
    sideways = walk.batch / (2 * pull.edges[:-1] * walk.window * (1 - walk.leak))
    curvature = np.minimum(np.expm1(tilt) - tilt + 1e-15 * tilt, tilt**2 / 2 * np.exp(tilt))
    straight = np.log1p(tilt * pull.mean + curvature * pull.square)
    fall = np.maximum(-np.expm1(np.minimum(straight + tilt * (sideways + walk.rounding), 0)), 0)
    return np.asarray(fall / (np.expm1(tilt * (1 + walk.rounding)) + fall))


def _least_up_to(values: Matrix, last: np.typing.NDArray[np.intp]) -> Matrix:
    """In each row, the least of the values from each column to its `last`; 0 past the end."""
    padded = np.pad(values, ((0, 0), (0, 1)))
    least = np.empty_like(values)
    rows = np.arange(len(values))
    for first in range(values.shape[1]):
        running = np.minimum.accumulate(padded[:, first:], axis=1)
        least[:, first] = running[rows, last[:, first] - first]
    return least
