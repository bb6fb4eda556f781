"""The update rules. The stream, the attacks and the simulations all run these."""

import math

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.compiling import routine, step
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.engine.ranking import exchange, is_sorted
from poisonbound.families.sphere.engine.state import Memory, Rules
from poisonbound.families.sphere.engine.vector_math import copy, squared_distance

GROW, AVERAGE_OUT, RANDOM_OUT, OLDEST_OUT, NEAREST_OUT = range(len(Policy))

# A window's running sums are recomputed after this many turnovers, or once the variance has
# fallen so far below its peak that cancellation has eaten into it.
TURNOVERS = 32
CANCELLATION = 1e-4


@step
def learn(
    rules: Rules, memory: Memory, ranked: Vector, point: Vector, squared: float, alone: bool
) -> None:
    """Take in a point at `squared` distance from the centre, which may be `alone` in its round."""
    tally = memory.tally[0]
    if rules.policy == AVERAGE_OUT:
        if not alone:
            carried = 1 - rules.leak if tally["pending"] else 0.0
            for i in range(len(point)):
                memory.pull[i] = point[i] + carried * (memory.pull[i] - memory.centre[i])
        tally["pending_squares"] += squared
    elif rules.policy == GROW:
        if is_sorted(ranked, len(point)):
            ranked[tally["count"]] = math.inf
            exchange(ranked[: tally["count"] + 1], math.inf, point[0], tally["pending"])
        _append(memory, point)
    else:
        slot = _evicted(rules, memory, point)
        if is_sorted(ranked, len(point)):
            exchange(ranked, memory.points[slot, 0], point[0], tally["pending"])
        _replace(memory, slot, point)
    tally["pending"] += 1
    tally["learned"] += 1


@step
def move_centre(rules: Rules, memory: Memory, point: Vector, alone: bool) -> None:
    """Move the centre to where the round's points put it. A `point` alone is its own pull."""
    if rules.policy == AVERAGE_OUT:
        _average(memory, point if alone else memory.pull, rules.leak)
    else:
        for i in range(len(point)):  # A call to `copy` would show in the time per record.
            memory.centre[i] = memory.mean[i]


@step
def _average(memory: Memory, pull: Vector, leak: float) -> None:
    tally, centre = memory.tally[0], memory.centre
    pending, squares = tally["pending"], tally["pending_squares"]
    rate = 1 / max(tally["count"], pending)
    pulled = squares if pending == 1 else squared_distance(pull, centre)
    added = tally["count"] * rate * (squares - rate * pulled)
    tally["squares"] = max((1 - rate * pending) * tally["squares"] + added, 0.0)
    tally["pending_squares"] = 0.0
    kept = (1 - leak) ** pending if leak else 1.0
    for i in range(len(centre)):
        centre[i] = kept * centre[i] + rate * (pull[i] - centre[i])


@step
def _append(memory: Memory, point: Vector) -> None:
    tally = memory.tally[0]
    if len(memory.points):
        copy(point, memory.points[tally["count"]])
    tally["count"] += 1
    rate, squared = 1 / tally["count"], 0.0
    for i in range(len(point)):
        offset = point[i] - memory.mean[i]
        memory.mean[i] += rate * offset
        squared += offset * offset
    tally["squares"] += (1 - rate) * squared


@step
def _evicted(rules: Rules, memory: Memory, point: Vector) -> int:
    learned: int = memory.tally[0]["learned"]
    if rules.policy == OLDEST_OUT:
        return learned % len(memory.points)
    if rules.policy == RANDOM_OUT:
        return random_slot(rules.seed, learned, len(memory.points))
    return nearest_slot(memory.points, point)


@step
def random_slot(seed: int, draw: int, slots: int) -> int:
    """Draw number `draw` of SplitMix64, modulo `slots`. A counter is all the state it needs."""
    bits = np.uint64(seed) + np.uint64(draw + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ (bits >> np.uint64(31))) % np.uint64(slots)))


@routine
def nearest_slot(points: Matrix, point: Vector) -> int:
    """The first of the stored points nearest to `point`."""
    nearest, least = 0, np.inf
    for slot in range(len(points)):
        if len(point) <= 2:  # Twice as fast as a loop. A lone column counts twice, for all alike.
            squared = (points[slot, 0] - point[0]) ** 2 + (points[slot, -1] - point[-1]) ** 2
        else:
            squared = squared_distance(points[slot], point)
        if squared < least:
            nearest, least = slot, squared
    return nearest


@step
def _replace(memory: Memory, slot: int, point: Vector) -> None:
    tally, stored = memory.tally[0], memory.points[slot]
    rate, change = 1 / tally["count"], 0.0
    for i in range(len(point)):
        jump, mean = point[i] - stored[i], memory.mean[i]
        change += jump * ((1 - rate) * jump + 2 * (stored[i] - mean))
        memory.mean[i] = mean + rate * jump
        stored[i] = point[i]
    tally["squares"] += change
    tally["peak_squares"] = max(tally["peak_squares"], tally["squares"])
    is_due = slot == 0 and (tally["learned"] // tally["count"]) % TURNOVERS == 0
    if is_due or tally["squares"] < CANCELLATION * tally["peak_squares"]:
        tally["squares"] = tally["peak_squares"] = recompute(memory.points, memory.mean)


@routine
def recompute(points: Matrix, mean: Vector) -> float:
    """Set `mean` from the points and return their sum of squares, exactly 0 if all are equal."""
    for i in range(len(mean)):
        mean[i] = 0.0
    add_to_mean(points, mean, 0)
    return add_squares(points, mean, 0.0)


@routine
def add_to_mean(points: Matrix, mean: Vector, earlier: int) -> None:
    """Take `points` into the `mean` of so many `earlier` ones."""
    for slot in range(len(points)):
        for i in range(len(mean)):
            mean[i] += (points[slot, i] - mean[i]) / (earlier + slot + 1)


@routine
def add_squares(points: Matrix, mean: Vector, squares: float) -> float:
    """`squares` plus the squared distances of `points` from `mean`."""
    for slot in range(len(points)):
        squares += squared_distance(points[slot], mean)
    return squares
