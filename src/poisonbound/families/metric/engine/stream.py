"""Judging each record and then learning it."""

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.compiling import compiled, ordered
from poisonbound.families.metric.engine.daily import (
    band_at,
    learn_band,
    learn_phase,
    phase_of,
    smoothed,
)
from poisonbound.families.metric.engine.fences import clipped, move, passes
from poisonbound.families.metric.engine.recent import (
    cell_of,
    fit_grid,
    forget_oldest_block,
    mark,
    nearest_seen,
    open_block,
    spread,
    widen,
)
from poisonbound.families.metric.engine.state import (
    ALARMED,
    EXCESS,
    HIGH,
    LOW,
    RESIDUAL,
    USUAL,
    VALUE,
    Answer,
    Records,
    State,
)
from poisonbound.families.metric.settings import (
    BAND_MARGIN,
    BLOCKS,
    CROSSED,
    LEAST_SPREAD,
    LIMIT_RUNG,
    NEW_VALUE,
    QUIET,
    QUIET_SECONDS,
    RESIDUAL_MARGIN,
    Cause,
)

_NEW_VALUE, _RESIDUAL, _BAND, _FENCE, _LIMIT = map(int, Cause)


@compiled
def stream(
    states: Records,
    values: Vector,
    times: Vector,
    learns: bool,
    trusted: bool,
    answers: Records,
    scratch: Matrix,
) -> None:
    """Fill in `answers`, which are zeros. Unless it `learns`, the state is left as it is.

    `trusted` records are remembered as usual ones even if they alarm.
    """
    state = states[0]
    for place in range(len(values)):
        value, time, answer = values[place], times[place], answers[place]
        seen = clipped(state, value)
        phase, mean, band = phase_of(state, time), smoothed(state, seen), band_at(state, time)
        if state["count"] > 0:
            _test_value(state, seen, answer)
            _test_residual(state, seen, phase, answer)
            _test_band(state, mean, band[0], band[1], answer)
        _test_fences(state, value, answer)
        answer["notice"] = _is_notice(state, answer)
        if learns:
            _count_quiet(state, answer)
            state["last_time"] = time
        if learns and answer["cause"] != _LIMIT:
            move(state, value)
            memory = ALARMED if answer["score"] > 1 and not trusted else USUAL
            if state["phases"][phase, 0] > 0:
                widen(state, memory, RESIDUAL, seen - state["phases"][phase, 1])
            if band[0] <= band[1]:
                widen(state, memory, EXCESS, max(band[0] - mean, mean - band[1], 0.0))
            learn_phase(state, phase, seen)
            learn_band(state, time, seen, mean, band[0], band[1])
            _learn_value(state, memory, seen, scratch)


@ordered
def _report(answer: Answer, cause: int, score: float, seen: float, low: float, high: float) -> None:
    if score > answer["score"]:
        answer["cause"], answer["score"], answer["seen"] = cause, score, seen
        answer["low"], answer["high"] = low, high


@ordered
def _test_value(state: State, value: float, answer: Answer) -> None:
    low, high = state["recent"][VALUE, LOW], state["recent"][VALUE, HIGH]
    distance = max(low - value, value - high)
    if distance <= 0:
        low, high = nearest_seen(state, value, LOW), nearest_seen(state, value, HIGH)
        distance = min(value - low, high - value)
    _report(answer, _NEW_VALUE, distance / (NEW_VALUE * spread(state)), value, low, high)


@ordered
def _test_residual(state: State, value: float, phase: int, answer: Answer) -> None:
    low, high = state["recent"][RESIDUAL, LOW], state["recent"][RESIDUAL, HIGH]
    if state["phases"][phase, 0] > 0 and low <= high:
        usual = state["phases"][phase, 1]
        margin = RESIDUAL_MARGIN * (high - low + LEAST_SPREAD * spread(state))
        score = max(low - (value - usual), value - usual - high) / margin
        _report(answer, _RESIDUAL, score, value, usual + low, usual + high)


@ordered
def _test_band(state: State, mean: float, low: float, high: float, answer: Answer) -> None:
    most = state["recent"][EXCESS, HIGH]
    if low <= high and most >= 0:
        margin = BAND_MARGIN * (most + LEAST_SPREAD * spread(state))
        _report(answer, _BAND, (max(low - mean, mean - high) - most) / margin, mean, low, high)


@ordered
def _test_fences(state: State, value: float, answer: Answer) -> None:
    """For a fence, `low` and `high` are the rung that was passed and the one that it moves to."""
    for side in range(2):
        level = int(state["levels"][side])
        if passes(state, value, side, level):
            is_beyond = passes(state, value, side, LIMIT_RUNG)
            level = LIMIT_RUNG if is_beyond else level
            answer["cause"] = _LIMIT if is_beyond else _FENCE
            answer["score"], answer["seen"] = max(answer["score"], CROSSED), value
            answer["low"] = state["rungs"][side, level]
            answer["high"] = state["rungs"][side, min(level + 1, LIMIT_RUNG)]


@ordered
def _is_notice(state: State, answer: Answer) -> bool:
    """A fence always gives one. The limit has episodes of its own, which the tests cannot hide."""
    quiet = state["since_beyond"] if answer["cause"] == _LIMIT else state["since_alarm"]
    has_ended = quiet >= QUIET or quiet * state["step"] >= QUIET_SECONDS
    is_first: bool = answer["score"] > 1 and has_ended
    return is_first or bool(answer["cause"] == _FENCE)


@ordered
def _count_quiet(state: State, answer: Answer) -> None:
    state["since_alarm"] = 0 if answer["score"] > 1 else state["since_alarm"] + 1
    state["since_beyond"] = 0 if answer["cause"] == _LIMIT else state["since_beyond"] + 1


@ordered
def _learn_value(state: State, memory: int, value: float, scratch: Matrix) -> None:
    """The last step for a record, which counts it."""
    blocks, is_first = (open_block(state, USUAL), open_block(state, ALARMED)), state["count"] == 0
    low = value if is_first else state["recent"][VALUE, LOW]
    high = value if is_first else state["recent"][VALUE, HIGH]
    widen(state, memory, VALUE, value)
    state["count"] += 1
    for either in range(2):
        if open_block(state, either) != blocks[either]:
            forget_oldest_block(state, either)
    fit_grid(state, low, high, scratch)
    mark(state, cell_of(state, value), (blocks[memory] + BLOCKS + 1) * state["block"][memory])
