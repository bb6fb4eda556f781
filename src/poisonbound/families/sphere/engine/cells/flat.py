"""The flat in which records are sought: coordinates that only jump are held fixed."""

import math
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.compiling import compiled, routine
from poisonbound.core.domain import Domain
from poisonbound.families.sphere.engine.cells.diagram import Diagram
from poisonbound.families.sphere.engine.validity import farthest_valid
from poisonbound.families.sphere.engine.vector_math import dot, embed
from poisonbound.geometry.linear import LinearMap

FARTHEST_LAG = 3.0
"""A point more than this many radii behind is as urgent as one at that distance."""


class Flat(NamedTuple):
    """A flat of the geometry's space.

    Attributes
    ----------
    lens
        From the geometry's space to radii, turned so that the flat is where only the `free`
        coordinates differ from 0.
    heading
        The unit vector towards the target, through the lens.
    foresight
        A step's urgency grows by the factor e to this power for each radius that its point lags.
    seen
        Scratch: one point through the lens.
    """

    lens: LinearMap
    free: Counts
    heading: Vector
    foresight: float
    seen: Vector


@routine
def project(flat: Flat, point: Vector, foot: Vector) -> float:
    """Write the point's foot on the flat, and return its squared height above it."""
    embed(flat.lens, point, flat.seen)
    for axis in range(len(foot)):
        foot[axis] = flat.seen[flat.free[axis]]
    return max(dot(flat.seen, flat.seen) - dot(foot, foot), 0.0) if len(foot) < len(point) else 0.0


@routine
def enter(flat: Flat, diagram: Diagram, cell: int) -> None:
    """Fill in the diagram's row for one stored point."""
    project(flat, diagram.points[cell], diagram.sites[cell])
    offset = dot(flat.seen, flat.heading)
    diagram.lifts[cell], diagram.offsets[cell] = dot(flat.seen, flat.seen) / 2, offset
    diagram.urgencies[cell] = math.exp(-flat.foresight * max(offset, -FARTHEST_LAG))


@compiled
def _enter_all(flat: Flat, diagram: Diagram) -> None:
    for cell in range(len(diagram.points)):
        enter(flat, diagram, cell)


def diagram_of(flat: Flat, points: Matrix, margin: float, walls: Matrix, limits: Vector) -> Diagram:
    """The cells of `points` on the flat, where valid records have ``walls @ a ≤ limits``."""
    count = len(points)
    sites = np.concatenate([np.empty((count, len(flat.free))), walls])
    lifts = np.concatenate([np.empty(count), limits])
    offsets, urgencies = np.empty((2, count))
    diagram = Diagram(sites, lifts, offsets, urgencies, points, flat.heading[flat.free], margin)
    _enter_all(flat, diagram)
    return diagram


@compiled
def valid_ahead(
    mapping: LinearMap,
    domain: Domain,
    centre: Vector,
    heading: Vector,
    radius: float,
    scratch: Matrix,
    record: Vector,
) -> bool:
    """`farthest_valid`, for Python to call."""
    return farthest_valid(mapping, domain, centre, heading, radius, scratch, record)
