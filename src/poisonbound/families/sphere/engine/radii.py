"""The rules that re-estimate the radius."""

import math

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.compiling import routine, step
from poisonbound.families.sphere.engine.state import FIXED, QUANTILE, SD, State
from poisonbound.families.sphere.engine.vector_math import select, squared_distance
from poisonbound.families.sphere.retraining import MAD_TO_SD


@step
def estimate_radius(state: State) -> float:
    """The radius that the rule gives now. ``mad`` also moves the centre to the median."""
    rules, memory = state.rules, state.memory
    count = memory.tally[0]["count"]
    if rules.radius_rule == FIXED:
        return rules.first_radius
    if rules.radius_rule == SD:
        return rules.sigmas * math.sqrt(memory.tally[0]["squares"] / count)
    if rules.radius_rule == QUANTILE:
        return _quantile(memory.points, memory.mean, rules.false_alarms, state.ranked[:count])
    return (
        rules.sigmas * MAD_TO_SD * _median_band(memory.points, memory.centre, state.ranked[:count])
    )


@routine
def _quantile(points: Matrix, mean: Vector, false_alarms: float, ranked: Vector) -> float:
    for slot in range(len(ranked)):
        ranked[slot] = squared_distance(points[slot], mean)
    # 0.29 * 100 falls just short of 29 in floating point.
    outside = min(int(false_alarms * len(ranked) * (1 + 1e-15)), len(ranked) - 1)
    return math.sqrt(select(ranked, len(ranked) - 1 - outside))


@routine
def _median_band(points: Matrix, centre: Vector, ranked: Vector) -> float:
    for slot in range(len(ranked)):
        ranked[slot] = points[slot, 0]
    centre[0] = _median(ranked)
    for slot in range(len(ranked)):
        ranked[slot] = abs(ranked[slot] - centre[0])
    return _median(ranked)


@routine
def _median(values: Vector) -> float:
    return (select(values, (len(values) - 1) // 2) + select(values, len(values) // 2)) / 2
