"""The compiled loop of the attacks that push on the sphere's edge."""

import math
from typing import NamedTuple

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.compiling import compiled, routine
from poisonbound.core.domain import Domain
from poisonbound.families.sphere.engine.rounds import distance_of, send
from poisonbound.families.sphere.engine.state import State
from poisonbound.families.sphere.engine.validity import farthest_valid, snap, step_from
from poisonbound.families.sphere.engine.vector_math import dot
from poisonbound.geometry.linear import LinearMap


class Push(NamedTuple):
    """Where each record is placed. Vectors are in the geometry's space."""

    target: Vector
    heading: Vector  # A fixed direction; if empty, each record aims at the target.
    reach: float  # How far from the centre, in radii.
    overshoot: float  # If above 0, go this many times the way to the target instead.
    restricted: bool  # Whether the domain limits what can be sent.
    scratch: Matrix  # Three rows.


@routine
def propose(
    push: Push,
    mapping: LinearMap,
    domain: Domain,
    centre: Vector,
    radius: float,
    backward: bool,
    record: Vector,
) -> bool:
    """Write the next record, on the far side if `backward`. False if none is valid."""
    heading = push.scratch[2]
    for i in range(len(centre)):
        heading[i] = push.heading[i] if len(push.heading) else push.target[i] - centre[i]
    distance = math.sqrt(dot(heading, heading))
    for i in range(len(centre)):
        heading[i] *= (-1 if backward else 1) / distance if distance else 0.0
    length = push.overshoot * distance if push.overshoot else push.reach * radius
    if push.restricted and not push.overshoot:
        return farthest_valid(mapping, domain, centre, heading, length, push.scratch, record)
    step_from(mapping, centre, heading, length, push.scratch[0], record)
    if push.restricted:
        snap(domain, record)
    return True


@compiled
def walk(
    state: State,
    mapping: LinearMap,
    domain: Domain,
    push: Push,
    backward: Flags,
    closes: Flags,
    target: Vector,
    within: float,
    records: Matrix,
) -> int:
    """Propose records and send each through the detector, retraining where `closes` says.

    Stops once `target`, in the data's units, is at most `within` radii away, or no valid record is
    left. Returns how many rows of `records` were sent.
    """
    centre, tally = state.memory.centre, state.memory.tally[0]
    for row in range(len(records)):
        if not propose(push, mapping, domain, centre, tally["radius"], backward[row], records[row]):
            return row
        send(state, mapping, records[row], closes[row])
        if closes[row] and distance_of(state, mapping, target) <= within:
            return row + 1
    return len(records)
