"""Which border of a cell a point has crossed. Few ever bind, so those are tried first."""

import math
from typing import NamedTuple

import numpy as np

from poisonbound.engine.cells.diagram import Diagram
from poisonbound.engine.cells.products import multiply
from poisonbound.engine.compiling import routine, spliced, step
from poisonbound.engine.vectors import copy, dot, squared_distance
from poisonbound.terms.arrays import Counts, Matrix, Vector

STRETCHES = 12
"""A scan of the whole window suspects the worst border in each of this many stretches."""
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
        Scratch: one number for each of the diagram's rows.
    """

    borders: Counts
    sites: Matrix
    turn: Counts
    depths: Vector
    products: Vector


def no_suspects(diagram: Diagram) -> Suspects:
    """A ring that holds only the first border."""
    count = len(diagram.lifts)
    borders = np.zeros(STRETCHES + 4 * (math.isqrt(count) // 4), np.int64)
    products = np.empty(max(count, len(borders)))
    return Suspects(
        borders, diagram.sites[borders], np.zeros(1, np.int64), np.zeros(len(borders)), products
    )


@step
def suspect(diagram: Diagram, suspects: Suspects, border: int) -> None:
    """Add a border to the ring, in place of the oldest."""
    place = suspects.turn[0]
    suspects.turn[0] = place + 1 if place + 1 < len(suspects.borders) else 0
    suspects.borders[place] = border
    copy(diagram.sites[border], suspects.sites[place])


@spliced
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


@spliced
def _sound(
    diagram: Diagram, suspects: Suspects, cell: int, own_score: float, tolerance: float
) -> bool:
    """Fill in the depths. False if no suspect is crossed."""
    found, site = False, diagram.sites[cell]
    for place in range(len(suspects.borders)):
        border, suspects.depths[place] = suspects.borders[place], 0.0
        score, is_wall = (
            suspects.products[place] - diagram.lifts[border],
            border >= len(diagram.offsets),
        )
        excess = score if is_wall else score - own_score + diagram.margin
        if excess > tolerance and (
            is_wall or not _is_copy(diagram, cell, border, score - own_score)
        ):
            normal = 1.0 if is_wall else squared_distance(suspects.sites[place], site)
            suspects.depths[place], found = excess**2 / normal, True
    return found


@spliced
def _scan(
    diagram: Diagram, suspects: Suspects, cell: int, own_score: float, tolerance: float
) -> bool:
    """Suspect the worst crossed border of each stretch, and of the walls. False if none is."""
    count, found = len(diagram.offsets), False
    for stretch in range(STRETCHES):
        start, stop = stretch * count // (STRETCHES - 1), (stretch + 1) * count // (STRETCHES - 1)
        worst, bar = -1, own_score - diagram.margin + tolerance
        if start == count:
            stop, bar = len(diagram.lifts), tolerance
        products, lifts = suspects.products[start:stop], diagram.lifts[start:stop]
        for place in range(len(lifts)):
            score = products[place] - lifts[place]
            if score > bar and (
                start == count or not _is_copy(diagram, cell, start + place, score - own_score)
            ):
                worst, bar = start + place, score
        if worst >= 0:
            suspect(diagram, suspects, worst)
            found = True
    return found


@routine
def has_crossed(diagram: Diagram, suspects: Suspects, cell: int, point: Vector) -> bool:
    """Whether `point` lies outside the cell by more than rounding."""
    own_score = dot(diagram.sites[cell], point) - diagram.lifts[cell]
    tolerance = diagram.margin / 16 + ROUNDING
    for scanned in range(2):
        multiply(suspects.sites, len(suspects.borders), point, suspects.products)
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
