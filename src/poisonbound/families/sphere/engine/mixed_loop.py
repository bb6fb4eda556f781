"""The compiled Monte Carlo: hostile records arrive at random among the normal ones."""

from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.compiling import compiled, step
from poisonbound.core.domain import Domain
from poisonbound.families.sphere.engine.edge_loop import Push, propose
from poisonbound.families.sphere.engine.policies import GROW
from poisonbound.families.sphere.engine.rounds import distance_of, send
from poisonbound.families.sphere.engine.state import ALL, State
from poisonbound.families.sphere.engine.vector_math import copy, squared_distance
from poisonbound.geometry.linear import LinearMap


class Arrivals(NamedTuple):
    """A part of the attacker's route."""

    push: Push
    near: float  # It ends once the centre is this many radii from the push's target.
    slack: float  # A record is sent again until it has sunk this many radii; 0 is never.


@compiled
def draw(normal: Matrix, share: float, draws: Vector, records: Matrix) -> None:
    """Copy a normal row into `records` for each uniform draw. Those below `share` get row 0.

    This has a loop of its own so that the waits for rows scattered over memory overlap.
    """
    rows_per_draw = len(normal) / (1 - share)
    for arrival in range(len(draws)):
        row = min(int(max(draws[arrival] - share, 0.0) * rows_per_draw), len(normal) - 1)
        copy(normal[row], records[arrival])


@compiled
def mix(
    state: State,
    mapping: LinearMap,
    domain: Domain,
    stretch: Arrivals,
    hostile: Flags,
    closes: Flags,
    records: Matrix,
) -> int:
    """Send `records` through the detector, first replacing the `hostile` ones with the attacker's.

    Returns how many were sent when the stretch ended, or -1 if it did not.
    """
    centre, tally, slack = state.memory.centre, state.memory.tally[0], stretch.slack
    last, stale_below, pushed = 0, np.inf, False
    for row in range(len(records)):
        if hostile[row]:
            if slack and stale_below <= distance_of(state, mapping, records[last]) <= 1:
                copy(records[last], records[row])
            elif _hostile_record(state, mapping, domain, stretch.push, records[row]) and slack:
                last, stale_below = row, distance_of(state, mapping, records[row]) - slack
            pushed = True
        send(state, mapping, records[row], closes[row])
        if pushed and closes[row]:
            if (
                squared_distance(stretch.push.target, centre)
                <= (stretch.near * tally["radius"]) ** 2
            ):
                return row + 1
            pushed = False
    return -1


@step
def _hostile_record(
    state: State, mapping: LinearMap, domain: Domain, push: Push, record: Vector
) -> bool:
    """Where alarms are learned as they are, one record carries the centre all the way.

    If no valid record is accepted, `record` is left as it was.
    """
    rules, memory, tally = state.rules, state.memory, state.memory.tally[0]
    overshoot = float(tally["count"] + (rules.policy == GROW)) if rules.learns == ALL else 0.0
    push = Push(push.target, push.heading, push.reach, overshoot, push.restricted, push.scratch)
    return propose(push, mapping, domain, memory.centre, tally["radius"], False, record)
