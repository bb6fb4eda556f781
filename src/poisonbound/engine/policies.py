"""The five update rules. The stream, the attacks and the simulations all run these."""

import numpy as np

from poisonbound.engine.compiling import routine, step
from poisonbound.engine.state import AVERAGE_OUT, GROW, OLDEST_OUT, RANDOM_OUT, Memory, Rules
from poisonbound.engine.vectors import copy, squared_distance
from poisonbound.terms.arrays import Matrix, Vector

# A window's running sums are recomputed after this many turnovers, or once the variance has
# fallen so far below its peak that cancellation has eaten into it.
TURNOVERS = 32
CANCELLATION = 1e-4


@step
def learn(rules: Rules, memory: Memory, point: Vector, squared: float) -> None:
    """Take in one point, whose squared distance from the centre is `squared`."""
    tally = memory.tally[0]
    if rules.policy == AVERAGE_OUT:
        for i in range(len(point)):
            memory.pull[i] = (1 - rules.leak) * memory.pull[i] + (point[i] - memory.centre[i])
        tally["pending_squares"] += squared
    elif rules.policy == GROW:
        _append(memory, point)
    else:
        _replace(memory, _evicted(rules, memory, point), point)
    tally["pending"] += 1
    tally["learned"] += 1


@step
def move_centre(rules: Rules, memory: Memory) -> None:
    """Move the centre to where the round's points put it."""
    if rules.policy == AVERAGE_OUT:
        _average(memory, rules.leak)
    else:
        copy(memory.mean, memory.centre)


@step
def _average(memory: Memory, leak: float) -> None:
    tally = memory.tally[0]
    rate = 1 / max(tally["count"], tally["pending"])
    kept = (1 - leak) ** tally["pending"] if leak else 1.0
    moved = 0.0
    for i in range(len(memory.centre)):
        move = rate * memory.pull[i]
        memory.centre[i] = kept * memory.centre[i] + move
        memory.pull[i] = 0.0
        moved += move * move
    added = tally["count"] * (rate * tally["pending_squares"] - moved)
    tally["squares"] = max((1 - rate * tally["pending"]) * tally["squares"] + added, 0.0)
    tally["pending_squares"] = 0.0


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
    for slot in range(len(points)):
        for i in range(len(mean)):
            mean[i] += (points[slot, i] - mean[i]) / (slot + 1)
    squares = 0.0
    for slot in range(len(points)):
        squares += squared_distance(points[slot], mean)
    return squares
