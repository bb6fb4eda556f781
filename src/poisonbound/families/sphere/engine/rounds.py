"""A round: records are tested and learned one by one, and then the detector retrains."""

import math

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.compiling import compiled, routine, step
from poisonbound.families.sphere.engine.guard_steps import hold_within_budget, keep_or_undo
from poisonbound.families.sphere.engine.policies import AVERAGE_OUT, learn, move_centre
from poisonbound.families.sphere.engine.radii import estimate_radius
from poisonbound.families.sphere.engine.state import ACCEPTED, CLIPPED, FIXED, Rules, State
from poisonbound.families.sphere.engine.vector_math import embed, squared_distance
from poisonbound.geometry.linear import LinearMap

FARTHEST_LEARNED = 1e280
"""A squared distance past this would overflow the variance, so the record only raises an alarm."""


@step
def distance_of(state: State, mapping: LinearMap, record: Vector) -> float:
    """A record's distance from the centre, in radii. It is accepted when that is at most 1."""
    embed(mapping, record, state.point)
    squared = squared_distance(state.point, state.memory.centre)
    return _in_radii(squared, state.memory.tally[0]["radius"])


@step
def send(state: State, mapping: LinearMap, record: Vector, closes: bool) -> float:
    """Test a record, learn it if the rules say so, and retrain if it `closes` the round.

    Returns its distance in radii.
    """
    rules, memory, point = state.rules, state.memory, state.point
    embed(mapping, record, point)
    squared, radius = squared_distance(point, memory.centre), memory.tally[0]["radius"]
    # The root of radius² is exactly the radius, so this accepts no more than `_in_radii` does,
    # and most records need not wait for a square root.
    learnable, learned_squared = squared <= min(radius * radius, FARTHEST_LEARNED), squared
    if not learnable and squared < FARTHEST_LEARNED:
        distance = _in_radii(squared, radius)
        learnable = distance <= 1 or rules.learns != ACCEPTED
        if distance > 1 and rules.learns == CLIPPED:
            _clip(memory.centre, point, distance)
            learned_squared = radius * radius
    alone = closes and memory.tally[0]["pending"] == 0
    if learnable and memory.tally[0]["pending"] < rules.rate_limit:
        learn(rules, memory, state.ranked, point, learned_squared, alone)
    if closes and memory.tally[0]["pending"]:
        move_centre(rules, memory, point, alone)
        _deploy(state)
    return _in_radii(squared, radius)


@step
def _in_radii(squared: float, radius: float) -> float:
    if not squared < np.inf:  # Mixing coordinates that overflowed gives NaN.
        return np.inf
    return 0.0 if squared == 0 else math.sqrt(squared) / radius


@routine
def _clip(centre: Vector, point: Vector, distance: float) -> None:
    for i in range(len(point)):
        point[i] = centre[i] + (point[i] - centre[i]) / distance


@step
def _deploy(state: State) -> None:
    tally = state.memory.tally[0]
    tally["pending"] = 0
    tally["radius"] = estimate_radius(state)
    if state.rules.drift_budget < np.inf:
        hold_within_budget(state.rules, state.memory)
    if len(state.trusted):
        keep_or_undo(state)


@step
def _is_finite(record: Vector) -> bool:
    finite = True
    for i in range(len(record)):
        finite &= math.isfinite(record[i])
    return finite


@compiled
def measure(state: State, mapping: LinearMap, records: Matrix, distances: Vector) -> int:
    """Fill `distances` and learn nothing. Returns the first record that is not finite, or -1."""
    for row in range(len(records)):
        distances[row] = distance_of(state, mapping, records[row])
        if not distances[row] < np.inf and not _is_finite(records[row]):
            return row
    return -1


@compiled
def stream(
    state: State, mapping: LinearMap, records: Matrix, batch: bool, distances: Vector
) -> int:
    """Send records in order, as one round or as one each, and fill `distances`.

    Stops at the first record that is not finite and returns its index, or else returns -1.
    """
    rules = state.rules
    is_plain = rules.policy == AVERAGE_OUT and rules.radius_rule == FIXED and not rules.leak
    if is_plain and not (batch or len(state.trusted)):
        return _send_all(_plain_average(state), mapping, records, False, distances)
    return _send_all(state, mapping, records, batch, distances)


@step
def _send_all(
    state: State, mapping: LinearMap, records: Matrix, batch: bool, distances: Vector
) -> int:
    for row in range(len(records)):
        if not batch:
            state.memory.tally[0]["pending"] = 0  # It is already, but the compiler cannot tell.
        distances[row] = send(state, mapping, records[row], not batch or row == len(records) - 1)
        if not distances[row] < np.inf and not _is_finite(records[row]):
            return row
    return -1


@step
def _plain_average(state: State) -> State:
    """The default detector's state with its choices as constants, so other branches compile out."""
    given = state.rules
    rules = Rules(
        policy=AVERAGE_OUT,
        radius_rule=FIXED,
        learns=given.learns,
        sigmas=given.sigmas,
        false_alarms=given.false_alarms,
        first_radius=given.first_radius,
        drift_budget=given.drift_budget,
        leak=0.0,
        rate_limit=given.rate_limit,
        tolerated=given.tolerated,
        seed=given.seed,
    )
    return State(rules, state.memory, state.fallback, state.trusted[:0], state.point, state.ranked)
