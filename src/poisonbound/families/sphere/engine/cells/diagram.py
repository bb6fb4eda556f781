"""The cells of a window, and their borders."""

from typing import NamedTuple

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.compiling import routine, step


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


@routine
def add_border(diagram: Diagram, cell: int, border: int, weight: float, total: Vector) -> float:
    """For the border ``normal·a ≤ limit``, add `weight` normals to `total`; return the limit."""
    share = 1.0 if border < len(diagram.offsets) else 0.0
    for axis in range(len(total)):
        total[axis] += weight * (diagram.sites[border, axis] - share * diagram.sites[cell, axis])
    return float(diagram.lifts[border] - share * (diagram.lifts[cell] + diagram.margin))


@step
def worth_of(diagram: Diagram, cell: int, reach: float) -> float:
    """The worth of replacing a point by a record with ``direction·a`` equal to `reach`."""
    return float(diagram.urgencies[cell] * (reach - diagram.offsets[cell]))
