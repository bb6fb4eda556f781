"""Send an attacker's samples through a machine, each as far out as the alerts allow."""

import math
from typing import NamedTuple

from poisonbound.core.arrays import Counts, Vector
from poisonbound.core.compiling import compiled, routine, step
from poisonbound.families.rules.engine.machine import Machine
from poisonbound.families.rules.engine.stepping import advance

STRICT = 2
"""A move is 1 for up or −1 for down. Times this, it leaves no alert even pending. A move of 0 sends
what `Track.sent` already holds."""

_MOST_TRIALS = 90
_SECANT_TRIALS = 12
_WORK_A_SAMPLE = 100
"""A ride that needs no more than this is finished, even if the work runs out on the way."""


class Track(NamedTuple):
    """Where the attacker's samples go, and which cells judge them."""

    sent: Vector
    """The attacker's choice for each sample: a value, or a counter's rate."""
    danger: Vector
    """For each sample, how far the alerts then were past firing. Only a guide: see `margins`."""
    starts: Counts
    """The first moment at or after each sample, and in further rows each alert's first tick."""
    alerts: Counts
    """For each alert: its first cell, that of its margin, and the ticks it may stay pending."""
    work: Counts
    """The samples and moments evaluated so far, and how many may be."""
    cell: int
    """That of the first sample."""
    seconds: float
    """Between a counter's samples. 0 for a gauge."""
    target: float
    hold: int
    tolerance: float
    """How far inside the edge a sample stays."""


class Style(NamedTuple):
    """How a sample is chosen: as far towards `low` or `high` as is safe.

    Safe means that `repeats` samples of that value, and then `rests` of `calm`, fire no alert.
    """

    low: float
    high: float
    calm: float
    repeats: int = 1
    rests: int = 0


@routine
def _send(
    machine: Machine, track: Track, begin: int, end: int, strict: bool, stops: bool
) -> tuple[bool, float]:
    """Evaluate these samples. Gives whether an alert fired, and the greatest danger."""
    fired, worst = False, -math.inf
    for at in range(begin, end):
        cell, value = track.cell + at, track.sent[at]
        counted = machine.values[cell - 1] + value * track.seconds
        machine.values[cell] = counted if track.seconds else value
        advance(machine, track.starts[0, at], track.starts[0, at + 1])
        track.work[0] += 1 + track.starts[0, at + 1] - track.starts[0, at]
        danger = -math.inf
        for alert in range(len(track.alerts)):
            for tick in range(track.starts[alert + 1, at], track.starts[alert + 1, at + 1]):
                state = track.alerts[alert, 0] + tick
                fired |= machine.present[state] & (strict | (machine.values[state] == 1))
                danger = max(danger, _danger(machine, track, alert, tick, begin, strict))
        track.danger[at], worst = danger, max(worst, danger)
        if fired and stops:
            break
    return fired, worst


@step
def _danger(
    machine: Machine, track: Track, alert: int, tick: int, begin: int, strict: bool
) -> float:
    """The least margin among the ticks that must all be active for the alert to fire now."""
    least, earliest = math.inf, tick if strict else tick - track.alerts[alert, 2]
    for at in range(earliest, tick + 1):
        margin = track.alerts[alert, 1] + at
        is_new = at >= track.starts[alert + 1, begin]
        if is_new and machine.present[margin] and not math.isnan(machine.values[margin]):
            least = min(least, machine.values[margin])
        elif at < 0 or not machine.present[track.alerts[alert, 0] + at]:
            return -math.inf
    return least


@compiled
def ride(
    machine: Machine, track: Track, style: Style, moves: Counts, begin: int, first_hold: int
) -> tuple[int, bool]:
    """Make the moves from `begin` on, trying the hold after each from `first_hold` on.

    Gives the number of samples sent, and whether they and the hold after them are silent. It stops
    early if no sample is safe, or the work runs out.
    """
    upper = lower = style.calm
    rising = falling = math.nan
    is_silent = True
    for at in range(begin, len(moves) + 1):
        is_last = at == len(moves)
        if at >= first_hold or is_last:
            spent = track.work[0]
            for held in range(at, at + track.hold):
                track.sent[held] = track.target
            if not _send(machine, track, at, at + track.hold, False, not is_last)[0]:
                return at, is_silent
            # A hold that is slow to fail is tried less often, once the lead is long.
            first_hold = at + 1 + min((track.work[0] - spent) // 32, at // 64)
        if is_last:
            break
        if moves[at] == 0:
            is_silent &= not _send(machine, track, at, at + 1, False, False)[0]
            continue
        if track.work[0] > track.work[1] + _WORK_A_SAMPLE * (at - begin):
            break
        move, tried = moves[at], style
        while True:
            guess, slope = (upper, rising) if move > 0 else (lower, falling)
            value, slope = _edge(machine, track, tried, at, move, guess, slope)
            if not math.isnan(value):
                break
            if tried.repeats + tried.rests == 1 and abs(move) == 1:
                return at, False
            move, tried = 1 if move > 0 else -1, Style(style.low, style.high, style.calm, 1, 0)
        if style.low < value < style.high and move > 0:
            upper, rising = value, slope
        elif style.low < value < style.high:
            lower, falling = value, slope
    return at, False


@step
def _edge(
    machine: Machine, track: Track, style: Style, at: int, move: int, guess: float, slope: float
) -> tuple[float, float]:
    """Send the farthest safe value, or give NaN. Also gives the danger's slope there.

    Secant steps on the danger propose values, and bisection takes over where they mislead. Only
    the alerts themselves decide what is safe. Positions are values times the move's sign.
    """
    sign = 1.0 if move > 0 else -1.0
    near, far = (style.low, style.high) if move > 0 else (-style.high, -style.low)
    here, safe, unsafe, before, danger_before = far, -math.inf, far, math.nan, math.nan
    anchors, closing = 0, False
    for trial in range(_MOST_TRIALS):
        end = at + style.repeats + style.rests
        for ahead in range(at, end):
            track.sent[ahead] = sign * here if ahead < at + style.repeats else style.calm
        fired, danger = _send(machine, track, at, end, abs(move) == STRICT, end > at + 8)
        if not fired and (closing or trial == 0):
            return sign * here, slope
        if not math.isfinite(danger) or (danger < 0 if fired else danger > 0):
            danger = math.nan
        if trial > 1 or (trial == 1 and not slope > 0):
            slope = (danger - danger_before) / (here - before)
        inside = track.tolerance + 1e-9 * abs(here)
        room = -danger / slope if slope > 0 and 0 < trial < _SECANT_TRIALS else math.nan
        if not fired and inside / 4 < room < 4 * inside:
            return sign * here, slope
        if fired and here > safe:
            unsafe = here
        elif not fired:
            safe, unsafe = max(safe, here), unsafe if unsafe > here else far
        before, danger_before, here = here, danger, here + room - inside
        if closing:
            here = safe
        elif safe == -math.inf:
            if not near < here < far:
                here = min(far, max(near, sign * _anchor(track, style, at, guess, anchors)))
                anchors += 1
                if anchors > 20:
                    break
        elif unsafe - safe < 2 * inside or trial >= _MOST_TRIALS - 3:
            here, closing = max(near, safe - inside), True
        elif not max(near, safe - 2 * inside) < here < unsafe:
            here = min((safe + unsafe) / 2, safe + 7 * abs(safe - sign * guess) + 1e5 * inside)
    return math.nan, slope


@step
def _anchor(track: Track, style: Style, at: int, guess: float, number: int) -> float:
    """Values that may be safe: the likeliest first, and then a grid."""
    if number < 3:
        return guess if number == 0 else track.sent[at - 1] if number == 1 and at else style.calm
    if number < 5:
        return style.low if number == 3 else style.high
    return style.calm + (track.target - style.calm) * (number - 9) / 8
