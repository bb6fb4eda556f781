"""The cells of a window, and which of their borders a point has crossed."""

from typing import NamedTuple

from poisonbound.engine.compiling import routine, step
from poisonbound.engine.vectors import dot
from poisonbound.terms.arrays import Counts, Matrix, Vector

STRIPES = 8
"""A scan of the whole window keeps the worst border of each of this many stretches."""
ROUNDING = 1e-13


class Diagram(NamedTuple):
    """A window as seen from the flat in which records are sought, in radii.

    A record a replaces the stored point k with the highest score, ``sites[k]·a − lifts[k]``.
    Rows past the window's are walls: a valid record scores at most 0 on each.

    Attributes
    ----------
    sites
        The foot of each stored point on the flat.
    lifts
        Half of each stored point's squared distance from the flat's origin.
    offsets, urgencies
        A step gains ``direction·a − offsets[k]``, and is worth `urgencies[k]` times its gain.
    points
        The window itself. Copies of one point share a cell.
    margin
        By how much the winner must outscore every other point.
    """

    sites: Matrix
    lifts: Vector
    offsets: Vector
    urgencies: Vector
    points: Matrix
    direction: Vector
    margin: float


@step
def add(total: Vector, factor: float, vector: Vector) -> None:
    for axis in range(len(total)):
        total[axis] += factor * vector[axis]


@step
def add_border(diagram: Diagram, cell: int, border: int, weight: float, total: Vector) -> float:
    """For the border ``normal·a ≤ limit``, add `weight` normals to `total`; return the limit."""
    share = 1.0 if border < len(diagram.offsets) else 0.0
    for axis in range(len(total)):
        total[axis] += weight * (diagram.sites[border, axis] - share * diagram.sites[cell, axis])
    return float(diagram.lifts[border] - share * (diagram.lifts[cell] + diagram.margin))


@step
def _are_copies(points: Matrix, first: int, second: int) -> bool:
    differences = 0
    for axis in range(points.shape[1]):
        differences += points[first, axis] != points[second, axis]
    return differences == 0


@step
def _excess(diagram: Diagram, cell: int, own_score: float, border: int, point: Vector) -> float:
    """How far `point` lies beyond one border of the cell."""
    score: float = dot(diagram.sites[border], point) - diagram.lifts[border]
    if border >= len(diagram.offsets):
        return score
    lead = score - own_score
    if abs(lead) < ROUNDING and _are_copies(diagram.points, cell, border):
        return 0.0
    return lead + diagram.margin


@step
def suspect(suspects: Counts, border: int) -> None:
    """Put a border first among those worth trying before a scan."""
    for place in range(len(suspects)):
        suspects[place], moved = border, suspects[place]
        border = moved


@routine
def crossed_border(diagram: Diagram, cell: int, point: Vector, suspects: Counts) -> int:
    """A border that `point` lies well beyond, or -1 if it is in the cell."""
    own_score = dot(diagram.sites[cell], point) - diagram.lifts[cell]
    tolerance = diagram.margin / 16 + ROUNDING
    worst, worst_excess = -1, tolerance
    for border in suspects:
        excess = _excess(diagram, cell, own_score, border, point)
        if excess > worst_excess:
            worst, worst_excess = border, excess
    if worst >= 0:
        return worst
    count = len(diagram.lifts)
    for stripe in range(STRIPES):
        local, local_excess = -1, tolerance
        for border in range(stripe, count, STRIPES):
            excess = _excess(diagram, cell, own_score, border, point)
            if excess > local_excess:
                local, local_excess = border, excess
        if local >= 0:
            suspect(suspects, local)
        if local_excess > worst_excess:
            worst, worst_excess = local, local_excess
    return worst
