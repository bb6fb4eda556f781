"""Moving the fences, one rung at a time."""

from poisonbound.core.compiling import ordered
from poisonbound.families.metric.engine.state import HIGH, LOW, USUAL, State
from poisonbound.families.metric.settings import BLOCKS, LIMIT_RUNG


@ordered
def passes(state: State, value: float, side: int, rung: float) -> bool:
    """Whether a value lies strictly beyond a rung."""
    edge: float = state["rungs"][side, int(rung)]
    return value > edge if side == HIGH else value < edge


@ordered
def clipped(state: State, value: float) -> float:
    """The value as the tests see it: no farther out than a fence can move for it."""
    levels, rungs = state["levels"], state["rungs"]
    low: float = rungs[LOW, min(int(levels[LOW]) + 1, LIMIT_RUNG)]
    high: float = rungs[HIGH, min(int(levels[HIGH]) + 1, LIMIT_RUNG)]
    return min(max(value, low), high)


@ordered
def move(state: State, value: float) -> None:
    """For a value within the limits: out a rung if it passes, and in one if long unneeded."""
    levels, needed, now = state["levels"], state["needed"], state["count"]
    for side in range(2):
        level = levels[side]
        if passes(state, value, side, level):
            levels[side], needed[side] = level + 1, now
        elif level > 0 and passes(state, value, side, level - 1):
            needed[side] = now
        elif level > 0 and now - needed[side] >= BLOCKS * state["block"][USUAL]:
            levels[side], needed[side] = level - 1, now
