"""The rules that re-estimate the radius."""

import math

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.compiling import routine, step
from poisonbound.families.sphere.engine.ranking import ranked_distance, select, sort_if_stale
from poisonbound.families.sphere.engine.state import FIXED, QUANTILE, SD, State
from poisonbound.families.sphere.engine.vector_math import squared_distance
from poisonbound.families.sphere.retraining import MAD_TO_SD

LIKELY_SHRINK = 0.98
"""A round seldom takes a quantile radius below this share of the last one."""


@step
def estimate_radius(state: State) -> float:
    """The radius that the rule gives now. ``mad`` also moves the centre to the median."""
    rules, memory = state.rules, state.memory
    count = memory.tally[0]["count"]
    if rules.radius_rule == FIXED:
        return rules.first_radius
    if rules.radius_rule == SD:
        return rules.sigmas * math.sqrt(memory.tally[0]["squares"] / count)
    ranked = state.ranked[:count]
    if rules.radius_rule == QUANTILE:
        return _quantile(
            memory.points, memory.mean, rules.false_alarms, memory.tally[0]["radius"], ranked
        )
    return rules.sigmas * MAD_TO_SD * _median_band(memory.points, memory.centre, ranked)


@routine
def _quantile(
    points: Matrix, mean: Vector, false_alarms: float, last_radius: float, ranked: Vector
) -> float:
    # 0.29 * 100 falls just short of 29 in floating point.
    outside = min(int(false_alarms * len(ranked) * (1 + 1e-15)), len(ranked) - 1)
    if len(mean) == 1:
        sort_if_stale(points, ranked)
        return math.sqrt(ranked_distance(ranked, mean[0], len(ranked) - 1 - outside) ** 2)
    bar, kept = (LIKELY_SHRINK * last_radius) ** 2, 0
    for _ in range(2):  # Rank only the points near the edge or past it, if there are enough.
        for slot in range(len(ranked)):
            ranked[kept] = squared_distance(points[slot], mean)
            kept += not ranked[kept] < bar
        if kept > outside:
            break
        bar, kept = 0.0, 0
    return math.sqrt(select(ranked[:kept], kept - 1 - outside))


@routine
def _median_band(points: Matrix, centre: Vector, ranked: Vector) -> float:
    sort_if_stale(points, ranked)
    lower, upper = (len(ranked) - 1) // 2, len(ranked) // 2
    median = centre[0] = (ranked[lower] + ranked[upper]) / 2
    return (ranked_distance(ranked, median, lower) + ranked_distance(ranked, median, upper)) / 2
