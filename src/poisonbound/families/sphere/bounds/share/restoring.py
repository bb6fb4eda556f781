"""The force with which normal traffic holds a detector that rejects some of it.

Rows and targets are offsets from the first centre, in radii. See docs/proofs/unfiltered.md.
"""

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.core.arrays import Vector
from poisonbound.core.claim import Basis, Claim, Side
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_HORIZON, MAX_WINDOW
from poisonbound.core.numbers import Number, positive, proportion, whole
from poisonbound.core.samples import finite_array

_STRAIGHT = "the centre stays on the line to the target"
_SHIFTS = 200


def restoring_force(
    rows: ArrayLike, target: ArrayLike, shift: Number, *, clipped: bool = False
) -> Claim:
    """The mean pull back of one normal row on a centre shifted towards the target.

    Under ``average-out`` the centre moves by this over the window. Rejected rows do not pull,
    unless they are learned `clipped`.

    >>> round(restoring_force([[-0.9], [-0.3], [0.2], [1.0]], [3.0], shift=0.5).value, 6)
    0.15
    """
    along, across, _ = _split(rows, target)
    force = _force(along, across, positive(shift, "shift", or_zero=True), clipped)
    return Claim(force, Side.ABOUT, Basis.EXPECTED, "restoring force", (_STRAIGHT,))


def tipping_point(rows: ArrayLike, target: ArrayLike, *, clipped: bool = False) -> Claim:
    """The share at which the attacker's push outweighs the greatest restoring force on the way.

    An estimate, never a guarantee: noise and detours both let a smaller share win.

    >>> rows = np.random.default_rng(0).normal(size=(5000, 2)) / 3.03
    >>> round(tipping_point(rows, [3.0, 0.0]).value, 1)
    0.3
    """
    along, across, distance = _split(rows, target)
    gap = max(distance - 1, 0)
    shifts = np.append(np.linspace(0, min(gap, 2), _SHIFTS), gap)
    peak = max(0.0, *(_force(along, across, shift, clipped) for shift in shifts)) if gap else 0.0
    assumptions = (_STRAIGHT, "the window is so long that noise does not matter")
    return Claim(peak / (1 + peak), Side.ABOUT, Basis.APPROXIMATE, "tipping point", assumptions)


def _split(rows: ArrayLike, target: ArrayLike) -> tuple[Vector, Vector, float]:
    """Each row's offset towards the target and squared offset across, and the target's distance."""
    points = finite_array(rows, "rows", dimensions=2)
    goal = finite_array(target, "target", dimensions=1)
    distance = float(np.linalg.norm(goal))
    if len(goal) != points.shape[1]:
        raise InputError(f"the target has {len(goal)} values, and each row {points.shape[1]}")
    if distance == 0:
        raise InputError("the target lies at the centre, so it gives no direction")
    along = points @ (goal / distance)
    return along, np.maximum(np.einsum("ij,ij->i", points, points) - along**2, 0), distance


def _force(along: Vector, across: Vector, shift: float, clipped: bool) -> float:
    distances = np.sqrt((along - shift) ** 2 + across)
    learned = 1 / np.maximum(distances, 1) if clipped else distances <= 1
    return float(np.mean((shift - along) * learned))


def mean_shift_with_resets(
    window: Number, share: Number, false_alarms: Number, arrivals: Number
) -> Claim:
    """At least the mean shift, if the detector is reset whenever it exceeds `false_alarms`.

    >>> round(mean_shift_with_resets(100, share=0.9, false_alarms=0.05, arrivals=10**6).value, 1)
    9.5
    """
    count, hostile = whole(window, "window", most=MAX_WINDOW), proportion(share, "share")
    rejected = proportion(false_alarms, "false_alarms", or_zero=True)
    steps = whole(arrivals, "arrivals", least=0, most=MAX_HORIZON)
    pulling = (1 - hostile) * (1 - rejected)
    mean = (1 - pulling) / pulling * -float(np.expm1(steps * np.log1p(-pulling / count)))
    assumptions = (
        "average-out with a fixed radius, and independent arrivals",
        "normal records have mean 0 and lie within one radius of the first centre",
        "the shift stays above -1, and no reset raises it",
    )
    return Claim(mean, Side.AT_MOST, Basis.EXPECTED, "resets", assumptions)


def ceiling_with_resets(trusted: ArrayLike, target: ArrayLike, tolerated: Number) -> Claim:
    """The farthest shift towards the target that rejects at most `tolerated` trusted rows.

    >>> round(ceiling_with_resets([[-0.9], [-0.3], [0.2], [1.0]], [3.0], tolerated=1).value, 6)
    0.7
    """
    along, _, _ = _split(trusted, target)
    rank = whole(tolerated, "tolerated", least=0, most=len(along) - 1)
    offset = float(np.partition(along, rank)[rank])
    ceiling = 1 + offset + 1e-12 * (1 + abs(offset))
    return Claim(ceiling, Side.AT_MOST, Basis.PROVED, "trusted rows", ("the radius is fixed",))
