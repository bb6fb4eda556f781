"""Costs in time, and from the weakest state in the file."""

import math
from dataclasses import replace

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.findings import Cost, History, Seconds
from poisonbound.families.costs import cost_of, silent_cost_of
from poisonbound.families.protocol import UNPROVED, Subject, WeakestState

STRETCHES = 400
LONGEST_TIMED = 10**290
UNPROVED_STATE = "no floor is proved for some of the states that the detector passes through"


def seconds_of(cost: Cost, interval: float | None) -> Seconds:
    """A cost as time. A count too large for that is cut or, if it is an attack's, left out."""
    if interval is None:
        return Seconds(None, None)
    arrivals = cost.trace.length if cost.trace and cost.replayed else cost.attack
    return Seconds(
        None if cost.floor is None else min(cost.floor, LONGEST_TIMED) * interval,
        None if arrivals is None or arrivals > LONGEST_TIMED else arrivals * interval,
    )


def history_of(subject: Subject, target: Vector, last: Cost, rounds: int | None) -> History | None:
    """The floors from each state, and an attack from the weakest. `last` is the last window's."""
    if not subject.has_history:
        return None
    traffic, weakest = subject.traffic, subject.weakest_state(target[None], rounds)
    is_last = (weakest.end + 1, weakest.window) == (len(traffic.normal), subject.window)
    is_known = is_last and not weakest.running and rounds is None
    cost = _at_most(last, weakest) if is_known else cost_from(weakest, target)
    if last.floor is not None and cost.floor is not None and last.floor < cost.floor:
        cost = replace(cost, floor=last.floor)
    silent = None
    if subject.current.silent():
        quietest = subject.weakest_state(target[None], rounds, silent=True)
        silent = silent_cost_of(quietest.detector(), target, None)
        silent = silent and _at_most(silent, quietest)
    ends = np.flatnonzero(~np.isnan(weakest.by_row))
    stretches = np.unique(np.linspace(0, len(ends) - 1, STRETCHES).astype(int))
    floors = np.minimum.reduceat(weakest.by_row[ends], stretches)
    return History(
        cost=cost,
        silent=silent,
        median=_count(np.quantile(weakest.by_row[ends], 0.5, method="lower")),
        row=int(traffic.normal_rows[weakest.end]),
        time=None if traffic.times is None else float(traffic.times[weakest.end]),
        running=weakest.running,
        window=weakest.window,
        seconds=seconds_of(cost, traffic.interval),
        times=(ends + 1.0 if traffic.times is None else traffic.times[ends])[stretches],
        floors=np.where(floors == UNPROVED, np.nan, floors),
    )


def cost_from(weakest: WeakestState, target: Vector) -> Cost:
    """The least floor, beside an attack from its state."""
    return _at_most(cost_of(weakest.detector(), target, None), weakest)


def _at_most(cost: Cost, weakest: WeakestState) -> Cost:
    """One state's cost, with the floor that holds from every state."""
    cost = replace(cost, start=weakest.start)
    if weakest.floor == UNPROVED:
        return replace(cost, floor=None, unreachable=False, reason=cost.reason or UNPROVED_STATE)
    floor = _count(weakest.floor)
    if floor is not None and cost.floor is not None:
        floor = min(floor, cost.floor)
    return replace(cost, floor=floor, unreachable=math.isinf(weakest.floor))


def _count(floor: float) -> int | None:
    return int(floor) if math.isfinite(floor) and floor != UNPROVED else None
