"""The guards that act on a retraining. The leak is part of average-out's own rule."""

import math

from poisonbound.core.compiling import routine
from poisonbound.families.sphere.engine.ranking import forget_order
from poisonbound.families.sphere.engine.state import Memory, Rules, State
from poisonbound.families.sphere.engine.vector_math import copy, dot, squared_distance


@routine
def hold_within_budget(rules: Rules, memory: Memory) -> None:
    """Project the centre into the budget, and let the radius change by what is left of it."""
    budget = rules.drift_budget * rules.first_radius
    shift = math.sqrt(dot(memory.centre, memory.centre))
    if shift > budget:
        for i in range(len(memory.centre)):
            memory.centre[i] *= budget / shift
    left = max(budget - shift, 0.0)
    tally = memory.tally[0]
    tally["radius"] = min(
        max(tally["radius"], rules.first_radius - left), rules.first_radius + left
    )


@routine
def keep_or_undo(state: State) -> None:
    """Undo the whole round if the new sphere rejects too many of the trusted rows."""
    memory, rejected = state.memory, 0
    for row in range(len(state.trusted)):
        distance = math.sqrt(squared_distance(state.trusted[row], memory.centre))
        rejected += distance > memory.tally[0]["radius"]
    if rejected > state.rules.tolerated:
        _overwrite(state.fallback, memory)
        forget_order(state.ranked)
    else:
        _overwrite(memory, state.fallback)


@routine
def _overwrite(source: Memory, destination: Memory) -> None:
    copy(source.centre, destination.centre)
    copy(source.mean, destination.mean)
    for slot in range(min(len(source.points), source.tally[0]["count"])):
        copy(source.points[slot], destination.points[slot])
    destination.tally[0] = source.tally[0]
