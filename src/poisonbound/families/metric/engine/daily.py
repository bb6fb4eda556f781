"""What is usual for the time of day: a mean for each phase, and a band from the last two weeks."""

import math

from poisonbound.core.compiling import ordered
from poisonbound.families.metric.engine.state import HIGH, LOW, NEVER, SLOTS, State
from poisonbound.families.metric.settings import (
    BAND_DAYS,
    DAY,
    HALF_HOUR,
    HALF_HOURS,
    PHASE_WEIGHT,
    PHASES,
    SMOOTHING,
    USUAL_STEP,
)

NUMBER = 2
"""The place of a half hour's number, after the two ends of its range."""


@ordered
def phase_of(state: State, time: float) -> int:
    """The time of day, in steps of at least five minutes."""
    second = time - DAY * math.floor(time / DAY)
    return min(int(second / max(state["step"], USUAL_STEP)), PHASES - 1)


@ordered
def learn_phase(state: State, phase: int, value: float) -> None:
    """Move a phase's mean. Records that share a phase on one day share that day's weight."""
    phases, weight = state["phases"], PHASE_WEIGHT * min(state["step"] / USUAL_STEP, 1.0)
    phases[phase, 0] += 1
    phases[phase, 1] += (value - phases[phase, 1]) * max(weight, 1 / phases[phase, 0])


@ordered
def smoothed(state: State, value: float) -> float:
    """The mean of this value and the latest ones before it."""
    earlier = min(int(state["count"]), SMOOTHING - 1)
    total = value
    for back in range(earlier):
        total += state["latest"][back]
    return total / (earlier + 1)


@ordered
def band_at(state: State, time: float) -> tuple[float, float]:
    """The range of the smoothed values in this half hour and its neighbours on earlier days."""
    now, kept = math.floor(time / HALF_HOUR), state["half_hours"]
    if state["band"][NUMBER] == now:
        return state["band"][LOW], state["band"][HIGH]
    low, high = -NEVER, NEVER
    for day in range(1, BAND_DAYS + 1):
        for then in range(now - day * HALF_HOURS - 1, now - day * HALF_HOURS + 2):
            slot = then % SLOTS
            if kept[slot, NUMBER] == then:
                low, high = min(low, kept[slot, LOW]), max(high, kept[slot, HIGH])
    return low, high


@ordered
def learn_band(
    state: State, time: float, value: float, mean: float, low: float, high: float
) -> None:
    """Keep a value with its smoothed `mean`, and the band that was found for its half hour."""
    now, kept, latest = math.floor(time / HALF_HOUR), state["half_hours"], state["latest"]
    slot, band = now % SLOTS, state["band"]
    is_same = kept[slot, NUMBER] == now
    kept[slot, LOW] = min(kept[slot, LOW], mean) if is_same else mean
    kept[slot, HIGH] = max(kept[slot, HIGH], mean) if is_same else mean
    band[LOW], band[HIGH] = low, high
    kept[slot, NUMBER] = band[NUMBER] = now
    for back in range(SMOOTHING - 1, 0, -1):
        latest[back] = latest[back - 1]
    latest[0] = value
