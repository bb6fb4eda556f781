"""The compiled loop of the attack that carries stored points to the edge, one after another."""

import math
from typing import NamedTuple

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.compiling import compiled, routine, step
from poisonbound.families.sphere.engine.rounds import distance_of, send
from poisonbound.families.sphere.engine.state import Memory, State
from poisonbound.families.sphere.engine.vector_math import squared_distance, unembed
from poisonbound.geometry.linear import LinearMap

SHORT_OF_A_TIE = 0.499
RESTARTS_IN_A_WINDOW = 8
"""Finding that all points have arrived takes N² steps. More often than this counts as a stall."""


class Ferry(NamedTuple):
    """An attack under way. Vectors are in the geometry's space."""

    target: Vector
    within: float  # Records, and in the end the target, lie at most this many radii away.
    least_gain: float  # In radii. A point that cannot gain this much has arrived.
    trip: int  # After so many records, every point may be carried again.
    arrived: Flags  # One for each stored point.
    edge: Vector  # Scratch: the accepted point nearest to the target.
    point: Vector  # Scratch: the next record.


@routine
def _next_in_line(ferry: Ferry, points: Matrix) -> int:
    """The point nearest to the edge that has not arrived; -1 if all have."""
    nearest, least = -1, math.inf
    for slot in range(len(points)):
        if not ferry.arrived[slot]:
            squared = squared_distance(points[slot], ferry.edge)
            if squared < least:
                nearest, least = slot, squared
    return nearest


@routine
def _room(points: Matrix, carried: Vector, edge: Vector) -> float:
    """The share of the way to the edge along which `carried` stays the nearest stored point."""
    share = 1.0
    for slot in range(len(points)):
        squared = along = 0.0
        for i in range(len(edge)):
            offset = points[slot, i] - carried[i]
            squared += offset * offset
            along += offset * (edge[i] - carried[i])
        if SHORT_OF_A_TIE * squared < share * along:
            share = SHORT_OF_A_TIE * squared / along
    return share


@step
def _propose(ferry: Ferry, memory: Memory, afresh: bool) -> bool:
    """Find the next record. False once every point has arrived."""
    centre, radius = memory.centre, ferry.within * memory.tally[0]["radius"]
    edge, point = ferry.edge, ferry.point
    reach = radius / math.sqrt(squared_distance(ferry.target, centre))
    for i in range(len(edge)):
        edge[i] = centre[i] + reach * (ferry.target[i] - centre[i])
    for slot in range(len(ferry.arrived) * afresh):
        ferry.arrived[slot] = False
    for _ in range(len(ferry.arrived)):
        slot = _next_in_line(ferry, memory.points)
        if slot < 0:
            break
        carried, gain = memory.points[slot], 0.0
        share = _room(memory.points, carried, edge)
        for i in range(len(edge)):
            point[i] = carried[i] + share * (edge[i] - carried[i])
            gain += (point[i] - carried[i]) * (edge[i] - centre[i])
        is_inside = share == 1 or squared_distance(point, centre) <= radius**2
        if is_inside and gain > ferry.least_gain * radius**2:
            return True
        ferry.arrived[slot] = True
    return False


@compiled
def carry(
    state: State,
    mapping: LinearMap,
    ferry: Ferry,
    sent: int,
    closes: Flags,
    target: Vector,
    records: Matrix,
) -> int:
    """Send the records that follow the first `sent`, retraining where `closes` says.

    Stops once `target`, in the data's units, is accepted, or no point can gain. Returns how many
    rows of `records` were sent.
    """
    restarts = 0
    for row in range(len(records)):
        afresh = (sent + row) % ferry.trip == 0
        while not _propose(ferry, state.memory, afresh):
            if afresh or restarts > 1 + RESTARTS_IN_A_WINDOW * row / len(ferry.arrived):
                return row
            afresh, restarts = True, restarts + 1
        unembed(mapping, ferry.point, records[row])
        send(state, mapping, records[row], closes[row])
        if closes[row] and distance_of(state, mapping, target) <= ferry.within:
            return row + 1
    return len(records)
