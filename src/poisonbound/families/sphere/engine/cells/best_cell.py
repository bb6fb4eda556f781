"""The best step over all cells: open the one with the highest ceiling until none can win."""

import math
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Vector
from poisonbound.core.compiling import routine, step
from poisonbound.families.sphere.engine.cells.active_borders import ActiveBorders, empty_basis
from poisonbound.families.sphere.engine.cells.crossing import Suspects, no_suspects
from poisonbound.families.sphere.engine.cells.diagram import Diagram, worth_of
from poisonbound.families.sphere.engine.cells.gain_cache import Cache, ceiling, empty_cache
from poisonbound.families.sphere.engine.cells.products import multiply
from poisonbound.families.sphere.engine.cells.solver import solve_cell
from poisonbound.families.sphere.engine.vector_math import copy, dot


class Search(NamedTuple):
    """A diagram, what earlier steps learned of it, and room to work. No part is N × N.

    Attributes
    ----------
    queue, ceilings
        The cells that may still win this step, and every cell's ceiling on its gain.
    trial, best
        The point of the cell being solved, and the best point found.
    """

    diagram: Diagram
    cache: Cache
    basis: ActiveBorders
    suspects: Suspects
    queue: Counts
    ceilings: Vector
    trial: Vector
    best: Vector


def new_search(diagram: Diagram) -> Search:
    """A search that knows nothing yet."""
    count, (borders, width) = len(diagram.offsets), diagram.sites.shape
    capacity = min(borders, width)
    return Search(
        diagram,
        empty_cache(diagram, capacity + 1),
        empty_basis(capacity, width),
        suspects=no_suspects(diagram),
        queue=np.zeros(count, np.int64),
        ceilings=np.zeros(count),
        trial=np.zeros(width),
        best=np.zeros(width),
    )


@step
def _keep_contenders(
    queue: Counts, waiting: int, ceilings: Vector, worth: float
) -> tuple[int, int]:
    """Drop the cells that cannot beat `worth`; return how many stay, and the likeliest."""
    kept, likeliest, highest = 0, -1, worth
    for place in range(waiting):
        cell = queue[place]
        queue[kept] = cell
        kept += ceilings[cell] > worth  # A branch here would be hard to predict.
        if ceilings[cell] > highest:
            likeliest, highest = cell, ceilings[cell]
    return kept, likeliest


@routine
def best_cell(search: Search, centre: Vector, radius: float, patience: int, slack: float) -> int:
    """The cell of the best step, whose point is left in ``search.best``; -1 if there is none.

    After the first step is found, at most `patience` more cells are opened. With as many as the
    window holds, and no `slack`, the answer is exact.
    """
    diagram, cache, basis, suspects, queue, ceilings, trial, best = search
    offsets, urgencies = diagram.offsets, diagram.urgencies
    multiply(cache.slopes, len(queue), centre, ceilings)
    for cell in range(len(queue)):
        queue[cell] = cell
        ceilings[cell] = worth_of(diagram, cell, ceiling(cache, cell, ceilings[cell], radius))
    winner, worth, waiting = -1, -math.inf, len(queue)
    while patience >= 0:
        waiting, cell = _keep_contenders(queue, waiting, ceilings, worth)
        if cell < 0:
            break
        ceilings[cell] = -math.inf
        to_beat = worth / urgencies[cell] + offsets[cell]
        cell = solve_cell(
            diagram, cache, basis, suspects, cell, centre, radius, to_beat, slack, trial
        )
        found = worth_of(diagram, cell, dot(diagram.direction, trial)) if cell >= 0 else -math.inf
        if found > worth:
            winner, worth = cell, found
            copy(trial, best)
        patience -= winner >= 0
    return winner
