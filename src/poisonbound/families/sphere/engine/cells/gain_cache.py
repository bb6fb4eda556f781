"""A ceiling on every cell's gain, which stays valid from one step to the next.

Give a cell's borders ``normal·a ≤ limit`` any weights ≥ 0, and let the slope be the direction
less the weighted normals. Then ``direction·a ≤ slope·centre + radius·|slope| + Σ weight·limit``
throughout the cell and the ball. Only the first term changes when the centre moves.
"""

import math
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.compiling import routine, step
from poisonbound.families.sphere.engine.cells.diagram import Diagram, add_border
from poisonbound.families.sphere.engine.vector_math import copy, dot


class Cache(NamedTuple):
    """One row a cell: its first `sizes` borders, their weights, and the ceiling's three terms."""

    sizes: Counts
    borders: Counts
    weights: Matrix
    slopes: Matrix
    norms: Vector
    levels: Vector


def empty_cache(diagram: Diagram, capacity: int) -> Cache:
    """With no weights, a cell's ceiling is that of the whole ball."""
    count = len(diagram.offsets)
    return Cache(
        sizes=np.zeros(count, np.int64),
        borders=np.zeros((count, capacity), np.int64),
        weights=np.zeros((count, capacity)),
        slopes=np.tile(diagram.direction, (count, 1)),
        norms=np.full(count, np.linalg.norm(diagram.direction)),
        levels=np.zeros(count),
    )


@step
def ceiling(cache: Cache, cell: int, at_centre: float, radius: float) -> float:
    """The most ``direction·a`` in the cell and the ball, given ``slope·centre``."""
    return float(at_centre + radius * cache.norms[cell] + cache.levels[cell])


@routine
def total_up(diagram: Diagram, cache: Cache, cell: int) -> None:
    """Recompute a cell's three terms from its weights."""
    slope, level = cache.slopes[cell], 0.0
    copy(diagram.direction, slope)
    for place in range(cache.sizes[cell]):
        weight = cache.weights[cell, place]
        level += weight * add_border(diagram, cell, cache.borders[cell, place], -weight, slope)
    cache.norms[cell], cache.levels[cell] = math.sqrt(dot(slope, slope)), level


@step
def revise(diagram: Diagram, cache: Cache, replaced: int, centre: Vector, radius: float) -> None:
    """A point was replaced: its weights pass to the new one, or lapse if that bounds lower."""
    cache.sizes[replaced] = 0
    total_up(diagram, cache, replaced)
    for cell in range(len(cache.sizes)):
        for place in range(cache.sizes[cell]):
            if cache.borders[cell, place] == replaced and cache.weights[cell, place]:
                total_up(diagram, cache, cell)
                passed = ceiling(cache, cell, dot(cache.slopes[cell], centre), radius)
                weight, cache.weights[cell, place] = cache.weights[cell, place], 0.0
                total_up(diagram, cache, cell)
                if passed < ceiling(cache, cell, dot(cache.slopes[cell], centre), radius):
                    cache.weights[cell, place] = weight
                    total_up(diagram, cache, cell)
