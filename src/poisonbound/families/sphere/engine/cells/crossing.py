"""Which border of a cell a point has crossed. Few ever bind, so those are tried first."""

import math
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.compiling import routine, step
from poisonbound.families.sphere.engine.cells.diagram import Diagram
from poisonbound.families.sphere.engine.cells.products import multiply
from poisonbound.families.sphere.engine.vector_math import copy, dot, squared_distance

ROUNDING = 1e-13


class Suspects(NamedTuple):
    """A ring of the borders that were crossed lately.

    Attributes
    ----------
    sites
        Copies of their sites, side by side.
    turn
        One number: the place in the ring that is overwritten next.
    depths
        The squared distance by which the last point lay beyond each; 0 if it did not.
    products
        Each of the diagram's sites times the point of the last scan. A scan moves the turn on.
    """

    borders: Counts
    sites: Matrix
    turn: Counts
    depths: Vector
    products: Vector


def no_suspects(diagram: Diagram) -> Suspects:
    """A ring that holds only the first border."""
    count = len(diagram.lifts)
    borders = np.zeros(12 + 8 * (math.isqrt(count) // 3), np.int64)
    turn, depths = np.zeros(1, np.int64), np.zeros(len(borders))
    return Suspects(borders, diagram.sites[borders], turn, depths, np.empty(count))


@routine
def suspect(diagram: Diagram, suspects: Suspects, border: int) -> None:
    """Add a border to the ring, in place of the oldest."""
    place = suspects.turn[0]
    suspects.turn[0] = place + 1 if place + 1 < len(suspects.borders) else 0
    suspects.borders[place] = border
    copy(diagram.sites[border], suspects.sites[place])


@step
def renew(diagram: Diagram, suspects: Suspects, replaced: int) -> None:
    """A point was replaced. The newcomer will often be in the way."""
    for place in range(len(suspects.borders)):
        if suspects.borders[place] == replaced:
            copy(diagram.sites[replaced], suspects.sites[place])
    suspect(diagram, suspects, replaced)


@step
def _is_copy(diagram: Diagram, cell: int, border: int, lead: float) -> bool:
    """A copy of the cell's own point ties with it everywhere, and is no border."""
    return abs(lead) < ROUNDING and (
        border == cell or squared_distance(diagram.points[cell], diagram.points[border]) == 0
    )


@step
def _sound(
    diagram: Diagram, suspects: Suspects, cell: int, own_score: float, tolerance: float
) -> bool:
    """Turn the products that wait in `depths` into depths. False if no suspect is crossed."""
    found, site = False, diagram.sites[cell]
    for place in range(len(suspects.borders)):
        border = suspects.borders[place]
        score, suspects.depths[place] = suspects.depths[place] - diagram.lifts[border], 0.0
        is_wall = border >= len(diagram.offsets)
        excess = score if is_wall else score - own_score + diagram.margin
        if excess > tolerance and (
            is_wall or not _is_copy(diagram, cell, border, score - own_score)
        ):
            normal = 1.0 if is_wall else squared_distance(suspects.sites[place], site)
            suspects.depths[place], found = excess**2 / normal, True
    return found


@step
def _scan(
    diagram: Diagram, suspects: Suspects, cell: int, own_score: float, tolerance: float
) -> bool:
    """Suspect the deepest crossed border of each stretch, and of the walls. False if none is."""
    count, found, site = len(diagram.offsets), False, diagram.sites[cell]
    stretches = len(suspects.borders) // 3
    for stretch in range(stretches + 1):
        start, stop = stretch * count // stretches, (stretch + 1) * count // stretches
        are_walls, bar = stretch == stretches, own_score - diagram.margin
        if are_walls:
            stop, bar = len(diagram.lifts), 0.0
        products, lifts = suspects.products[start:stop], diagram.lifts[start:stop]
        deepest, depth = -1, 0.0
        for place in range(len(lifts)):
            score, border = products[place] - lifts[place], start + place
            if score - bar > tolerance and (
                are_walls or not _is_copy(diagram, cell, border, score - own_score)
            ):
                normal = 1.0 if are_walls else squared_distance(diagram.sites[border], site)
                if (score - bar) ** 2 > depth * normal:
                    deepest, depth = border, (score - bar) ** 2 / normal
        if deepest >= 0:
            suspect(diagram, suspects, deepest)
            found = True
    return found


@routine
def has_crossed(diagram: Diagram, suspects: Suspects, cell: int, point: Vector) -> bool:
    """Whether `point` lies outside the cell by more than rounding."""
    own_score = dot(diagram.sites[cell], point) - diagram.lifts[cell]
    tolerance = diagram.margin / 16 + ROUNDING
    for scanned in range(2):
        multiply(suspects.sites, len(suspects.borders), point, suspects.depths)
        found = _sound(diagram, suspects, cell, own_score, tolerance)
        if found or scanned:
            break
        multiply(diagram.sites, len(diagram.lifts), point, suspects.products)
        if not _scan(diagram, suspects, cell, own_score, tolerance):
            break
    return found


@step
def next_crossed(suspects: Suspects) -> int:
    """Take the deepest of the borders that `has_crossed` found; -1 once none is left."""
    deepest, depth = -1, 0.0
    for place in range(len(suspects.borders)):
        if suspects.depths[place] > depth:
            deepest, depth = suspects.borders[place], suspects.depths[place]
    for place in range(len(suspects.borders)):
        suspects.depths[place] *= suspects.borders[place] != deepest
    return deepest


@routine
def owner_of_scanned(diagram: Diagram, suspects: Suspects) -> int:
    """The cell that holds the point of the last scan; -1 if it is near a tie or beyond a wall."""
    owner, first, second = -1, -math.inf, -math.inf
    for border in range(len(diagram.lifts)):
        score = suspects.products[border] - diagram.lifts[border]
        if border >= len(diagram.offsets):
            if score > 0:
                return -1
        elif score > first:
            owner, first, second = border, score, first
        elif score > second:
            second = score
    return owner if first - second > diagram.margin + ROUNDING else -1
