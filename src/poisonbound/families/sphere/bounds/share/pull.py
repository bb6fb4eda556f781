"""How hard normal traffic pulls a displaced centre back, at the least, in any direction.

A normal row with offset z along the displacement s moves the centre outward by w / N. In each
shell, w is bounded by a parabola in z, whose mean the shell's moments bound. Every parabola gives
a valid bound; the formulas that choose one only make it tight. See docs/proofs/share.md.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.sphere.bounds.share.shells import Shells

_EDGES = np.concatenate(
    [
        np.geomspace(0.004, 0.1, 24, endpoint=False),
        np.linspace(0.1, 1, 90, endpoint=False),
        np.geomspace(1, 12, 32),
    ]
)
_ROUNDING = 1e-9
_STEEPEST = 1e3
"""A steeper parabola would magnify rounding errors past their allowance."""


@dataclass(frozen=True, eq=False)
class Pull:
    """Upper bounds on a normal row's outward step, for every displacement in each interval.

    Attributes
    ----------
    edges
        The intervals' ends, in radii from the shells' origin.
    mean, square
        At least the mean of the step, and of its square.
    """

    edges: Vector
    mean: Vector
    square: Vector


class _Line(NamedTuple):
    """A bound on the step that holds for offsets from `start` to `stop`."""

    slope: Matrix | float
    height: Matrix | float
    start: Matrix
    stop: Matrix


_Parabola = tuple[Matrix | float, Matrix | float]
"""The factors of the offset and of its square."""


def least_pull(shells: Shells, *, clipped: bool) -> Pull:
    """Bound the step for a detector that drops alarming rows, or learns them clipped."""
    low, high = _EDGES[:-1, None], _EDGES[1:, None]
    spread = _typical_square(shells)
    lines, parabolas = (
        _clipping(shells, low, spread) if clipped else _dropping(shells, low, high, spread)
    )
    height, linear, square = _tightest(lines, parabolas, spread)
    mean = height @ shells.weight + shells.largest_first_moment(linear) + _ROUNDING
    mean += shells.far_weight if clipped else 0.0
    hopeful = mean < 0
    mean[hopeful] += shells.largest_second_moment(square[hopeful])
    return Pull(_EDGES, np.where(hopeful, mean, 1.0), _mean_square(shells, _EDGES[1:]))


def _typical_square(shells: Shells) -> Vector:
    """A guess at each shell's mean squared offset along the worst direction."""
    outer = np.maximum(shells.outer, 1e-3)
    evenly = np.maximum(outer, 0.3)[None] ** -2
    whole = (evenly * outer**2) @ shells.weight
    return np.asarray(np.maximum(shells.largest_second_moment(evenly) / whole, 1e-6) * outer**2)


def _dropping(
    shells: Shells, low: Matrix, high: Matrix, spread: Vector
) -> tuple[list[_Line], list[_Parabola]]:
    """The step is 0 below the offset at which a row is rejected, and z − s above it."""
    outer = shells.outer + _ROUNDING
    inner = np.maximum(shells.inner - _ROUNDING, 0)
    last_rejected = np.maximum(_threshold(outer, low), _threshold(outer, high)) + _ROUNDING
    turning = np.clip(np.sqrt(np.maximum(inner**2 - 1, 0)), low, high)
    first_accepted = _threshold(inner, turning) - _ROUNDING
    lines = [
        _Line(0.0, 0.0, -outer, np.minimum(last_rejected, outer)),
        _Line(1.0, -low, np.maximum(first_accepted, -outer), outer),
    ]
    edge = np.minimum(last_rejected, low - _ROUNDING)
    vertex = np.minimum(spread / np.maximum(-edge, _ROUNDING), 2 * low - edge)
    steepness = np.minimum((low - edge) / (vertex - edge) ** 2, _STEEPEST)
    across_the_jump = (1 - 2 * steepness * vertex, steepness)
    return lines, [(0.0, 0.0), (1.0, 0.0), across_the_jump, _over_a_corner(0, 1, low, spread)]


def _threshold(distance: Vector, shift: Matrix) -> Matrix:
    """The least offset at which a row at this distance is accepted."""
    return (distance**2 + shift**2 - 1) / (2 * shift)


def _clipping(shells: Shells, low: Matrix, spread: Vector) -> tuple[list[_Line], list[_Parabola]]:
    """The step is z − s plus at most the row's distance beyond the edge, which a tangent bounds."""
    outer = shells.outer + _ROUNDING
    squared = outer**2 + low**2
    touching = np.sqrt(np.maximum(squared, 1))
    beyond, tilt = (squared / touching + touching) / 2 - 1, low / touching
    slope = np.where(outer < 2, 1.0, 0.0)  # For rows farther out, the bound 1 is the better one.
    lines = [
        _Line(slope, np.where(slope, -low, 1), -outer, outer),
        _Line(slope * (1 - tilt), np.where(slope, beyond - low, 1), -outer, outer),
    ]
    corner = _over_a_corner(1 - tilt, 1, beyond / tilt, spread)
    return lines, [(0.0, 0.0), (1.0, 0.0), (1 - tilt, 0.0), corner]


def _over_a_corner(left: Matrix | float, right: float, corner: Matrix, spread: Vector) -> _Parabola:
    """The parabola with the least mean above two lines of these slopes that meet at `corner`."""
    steepness = np.minimum((right - left) / (4 * np.sqrt(spread + corner**2)), _STEEPEST)
    return (left + right) / 2 - 2 * steepness * corner, steepness


def _tightest(
    lines: list[_Line], parabolas: list[_Parabola], spread: Vector
) -> tuple[Matrix, Matrix, Matrix]:
    """For each interval and shell, the height and factors of the most promising parabola."""
    lifted = np.array(
        [
            np.broadcast_arrays(np.maximum(*(_lift(line, parabola) for line in lines)), *parabola)
            for parabola in parabolas
        ]
    )
    best = np.argmin(lifted[:, 0] + lifted[:, 2] * spread, axis=0)
    height, linear, square = np.take_along_axis(lifted, best[None, None], axis=0)[0]
    return height, linear, square


def _lift(line: _Line, parabola: _Parabola) -> Matrix:
    """The most by which a line exceeds a parabola, exactly; −∞ where the line covers no offset."""
    slope, square = line.slope - parabola[0], parabola[1]
    peak = np.clip(slope / np.maximum(2 * square, 1e-100), line.start, line.stop)
    excess = line.height + slope * peak - square * peak**2
    return np.where(line.start <= line.stop, excess, -np.inf)


def _mean_square(shells: Shells, high: Vector) -> Vector:
    """The step's square is at most (z − s)², and at most 1."""
    near = (shells.outer <= 1)[None].astype(float)
    weight = near @ shells.weight
    moments = shells.largest_second_moment(near) + 2 * high * shells.largest_first_moment(near)
    return np.asarray(np.minimum(moments + weight * high**2 + (1 - weight) + _ROUNDING, 1))
