"""A round: records are tested and learned one by one, and then the detector retrains."""

import math

import numpy as np

from poisonbound.engine.compiling import kernel, spliced, step
from poisonbound.engine.guards import hold_within_budget, keep_or_undo
from poisonbound.engine.policies import learn, move_centre
from poisonbound.engine.radii import estimate_radius
from poisonbound.engine.state import ACCEPTED, CLIPPED, Memory, State
from poisonbound.engine.vectors import embed, squared_distance
from poisonbound.geometry.linear import LinearMap
from poisonbound.terms.arrays import Matrix, Vector

FARTHEST_LEARNED = 1e280
"""A squared distance past this would overflow the variance, so the record only raises an alarm."""


@step
def distance_of(state: State, mapping: LinearMap, record: Vector) -> float:
    """A record's distance from the centre, in radii. It is accepted when that is at most 1."""
    embed(mapping, record, state.point)
    return _in_radii(state.memory, squared_distance(state.point, state.memory.centre))


@step
def send(state: State, mapping: LinearMap, record: Vector, closes: bool) -> float:
    """Test a record, learn it if the rules say so, and retrain if it `closes` the round.

    Returns its distance in radii.
    """
    rules, memory, point = state.rules, state.memory, state.point
    embed(mapping, record, point)
    squared = squared_distance(point, memory.centre)
    distance = _in_radii(memory, squared)
    learnable = (distance <= 1 or rules.learns != ACCEPTED) and squared < FARTHEST_LEARNED
    alone = closes and memory.tally[0]["pending"] == 0
    if learnable and memory.tally[0]["pending"] < rules.rate_limit:
        if distance > 1 and rules.learns == CLIPPED:
            squared = _clip(memory, point, distance)
        learn(rules, memory, point, squared, alone)
    if closes and memory.tally[0]["pending"]:
        move_centre(rules, memory, point, alone)
        _deploy(state)
    return distance


@step
def _in_radii(memory: Memory, squared: float) -> float:
    radius: float = memory.tally[0]["radius"]
    if not squared < np.inf:  # Mixing coordinates that overflowed gives NaN.
        return np.inf
    return 0.0 if squared == 0 else math.sqrt(squared) / radius


@spliced
def _clip(memory: Memory, point: Vector, distance: float) -> float:
    for i in range(len(point)):
        point[i] = memory.centre[i] + (point[i] - memory.centre[i]) / distance
    radius: float = memory.tally[0]["radius"]
    return radius * radius


@spliced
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


@kernel
def measure(state: State, mapping: LinearMap, records: Matrix, distances: Vector) -> int:
    """Fill `distances` and learn nothing. Returns the first record that is not finite, or -1."""
    for row in range(len(records)):
        distances[row] = distance_of(state, mapping, records[row])
        if not distances[row] < np.inf and not _is_finite(records[row]):
            return row
    return -1


@kernel
def stream(
    state: State, mapping: LinearMap, records: Matrix, batch: bool, distances: Vector
) -> int:
    """Send records in order, as one round or as one each, and fill `distances`.

    Stops at the first record that is not finite and returns its index, or else returns -1.
    """
    for row in range(len(records)):
        distances[row] = send(state, mapping, records[row], not batch or row == len(records) - 1)
        if not distances[row] < np.inf and not _is_finite(records[row]):
            return row
    return -1
