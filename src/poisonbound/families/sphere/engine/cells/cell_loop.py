"""The compiled loop of the attack on ``nearest-out``."""

import math
from typing import NamedTuple

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.compiling import compiled, routine, step
from poisonbound.core.domain import Domain
from poisonbound.families.sphere.engine.cells.best_cell import Search, best_cell
from poisonbound.families.sphere.engine.cells.crossing import has_crossed, renew
from poisonbound.families.sphere.engine.cells.flat import Flat, enter, project
from poisonbound.families.sphere.engine.cells.gain_cache import revise
from poisonbound.families.sphere.engine.policies import nearest_slot
from poisonbound.families.sphere.engine.rounds import distance_of, send
from poisonbound.families.sphere.engine.state import Memory, State
from poisonbound.families.sphere.engine.validity import snap
from poisonbound.families.sphere.engine.vector_math import embed, squared_distance, unembed
from poisonbound.geometry.linear import LinearMap

RETREATS = (0.0, 0.02, 0.08, 0.2, 0.4)
"""A record that rounding takes out of its cell backs off by these shares of its step."""


class CellWalk(NamedTuple):
    """An attack under way.

    Attributes
    ----------
    patience
        How many more cells a step may open once it has found a record.
    slack
        The share of a cell's worth that may be given up to finish with it sooner.
    within
        Records, and in the end the target, lie at most this many radii from the centre.
    grain
        Half the longest gap between valid records on the flat, in the flat's units.
    centre, point
        Scratch: the centre's foot on the flat, and a point of the geometry's space.
    """

    flat: Flat
    search: Search
    patience: int
    slack: float
    within: float
    grain: float
    centre: Vector
    point: Vector


@routine
def _ball(creep: CellWalk, memory: Memory) -> float:
    """Find where the sphere cuts the flat: its centre, and the radius that is returned."""
    height = project(creep.flat, memory.centre, creep.centre)
    radius = creep.within * memory.tally[0]["radius"] * creep.flat.lens.weights[0]
    return math.sqrt(max(radius**2 - height, 0.0)) - creep.grain


@routine
def _write(
    creep: CellWalk, memory: Memory, mapping: LinearMap, domain: Domain, cell: int, record: Vector
) -> bool:
    """Turn the best point into a valid record, if one near it is in the cell and the sphere."""
    flat, search = creep.flat, creep.search
    site, limit = search.diagram.sites[cell], (1 + creep.within) / 2 * memory.tally[0]["radius"]
    for retreat in RETREATS:
        for axis in range(len(flat.seen)):
            flat.seen[axis] = 0.0
        for axis in range(len(site)):
            flat.seen[flat.free[axis]] = (1 - retreat) * search.best[axis] + retreat * site[axis]
        unembed(flat.lens, flat.seen, creep.point)
        unembed(mapping, creep.point, record)
        snap(domain, record)
        if not creep.grain:
            return True
        embed(mapping, record, creep.point)
        project(flat, creep.point, search.trial)
        if (
            squared_distance(creep.point, memory.centre) <= limit**2
            and squared_distance(search.trial, site) > 0
            and not has_crossed(search.diagram, search.suspects, cell, search.trial)
        ):
            return True
    return False


@step
def _propose(
    creep: CellWalk,
    memory: Memory,
    mapping: LinearMap,
    domain: Domain,
    radius: float,
    record: Vector,
) -> int:
    """Write the next record, and return the cell that it is meant for; -1 if there is none."""
    while radius > 0:
        cell = best_cell(creep.search, creep.centre, radius, creep.patience, creep.slack)
        if cell < 0 or _write(creep, memory, mapping, domain, cell, record):
            return cell
        creep.search.diagram.offsets[cell] = math.inf  # It is passed over from now on.
    return -1


@routine
def _note(creep: CellWalk, cell: int, radius: float) -> None:
    """Tell the search that a stored point was replaced."""
    search = creep.search
    enter(creep.flat, search.diagram, cell)
    revise(search.diagram, search.cache, cell, creep.centre, radius)
    renew(search.diagram, search.suspects, cell)


@compiled
def creep_on(
    state: State,
    mapping: LinearMap,
    domain: Domain,
    creep: CellWalk,
    closes: Flags,
    target: Vector,
    records: Matrix,
) -> int:
    """Propose records and send each through the detector, retraining where `closes` says.

    Stops once `target`, in the data's units, is accepted, or no record is left, or one is not
    kept. Returns how many rows of `records` were sent.
    """
    memory = state.memory
    radius = _ball(creep, memory)
    for row in range(len(records)):
        cell = _propose(creep, memory, mapping, domain, radius, records[row])
        if cell < 0:
            return row
        learned = memory.tally[0]["learned"]
        send(state, mapping, records[row], closes[row])
        if memory.tally[0]["learned"] <= learned:
            return row + 1
        if squared_distance(memory.points[cell], state.point) > 0:  # A copy of the point went.
            cell = nearest_slot(memory.points, state.point)
        if closes[row] and distance_of(state, mapping, target) <= creep.within:
            return row + 1
        radius = _ball(creep, memory)
        _note(creep, cell, radius)
    return len(records)
