"""The compiled Monte Carlo: hostile records arrive at random among the normal ones."""

from typing import NamedTuple

from poisonbound.engine.compiling import kernel, routine
from poisonbound.engine.rounds import distance_of, send
from poisonbound.engine.state import ALL, GROW, State
from poisonbound.engine.vectors import copy, squared_distance
from poisonbound.engine.walking import Push, propose
from poisonbound.geometry.linear import LinearMap
from poisonbound.terms.arrays import Flags, Matrix, Vector
from poisonbound.terms.domain import Domain


class Mixture(NamedTuple):
    """The traffic, and the stretch of its route that the attacker is on."""

    normal: Matrix  # In the data's units.
    share: float
    near: float  # The stretch ends once the centre is this many radii from the push's target.
    slack: float  # A record is sent again until it has sunk this many radii; 0 is never.


@kernel
def mix(
    state: State,
    mapping: LinearMap,
    domain: Domain,
    push: Push,
    mixture: Mixture,
    draws: Vector,
    closes: Flags,
    record: Vector,
    records: Matrix,
) -> int:
    """Send one arrival for each uniform draw: hostile if it is below the share, else normal.

    `record` is scratch. The arrivals are written to `records`, unless that is empty. Returns how
    many were sent when the stretch ended, or -1 if it did not.
    """
    centre, tally, normal = state.memory.centre, state.memory.tally[0], mixture.normal
    rows_per_draw, stale_below, pushed = len(normal) / (1 - mixture.share), 2.0, False
    for arrival in range(len(draws)):
        hostile = draws[arrival] < mixture.share
        if hostile:
            pushed = True
            if not (mixture.slack and stale_below <= distance_of(state, mapping, record) <= 1):
                if not _hostile_record(state, mapping, domain, push, record):
                    copy(normal[arrival % len(normal)], record)
                if mixture.slack:
                    stale_below = distance_of(state, mapping, record) - mixture.slack
        row = min(int((draws[arrival] - mixture.share) * rows_per_draw), len(normal) - 1)
        sent = record if hostile else normal[row]
        send(state, mapping, sent, closes[arrival])
        if len(records):
            copy(sent, records[arrival])
        if pushed and closes[arrival]:
            if squared_distance(push.target, centre) <= (mixture.near * tally["radius"]) ** 2:
                return arrival + 1
            pushed = False
    return -1


@routine
def _hostile_record(
    state: State, mapping: LinearMap, domain: Domain, push: Push, record: Vector
) -> bool:
    """Where alarms are learned as they are, one record carries the centre all the way."""
    rules, memory, tally = state.rules, state.memory, state.memory.tally[0]
    overshoot = float(tally["count"] + (rules.policy == GROW)) if rules.learns == ALL else 0.0
    push = Push(push.target, push.heading, push.reach, overshoot, push.restricted, push.scratch)
    return propose(push, mapping, domain, memory.centre, tally["radius"], False, record)
