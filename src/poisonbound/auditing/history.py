"""Costs in time, and from every earlier window."""

import math
from dataclasses import replace

import numpy as np

from poisonbound.auditing.costs import cost_of
from poisonbound.auditing.findings import Cost, History, Seconds
from poisonbound.auditing.subject import Subject
from poisonbound.terms.arrays import Vector

STRETCHES = 400
LONGEST_TIMED = 10**290


def seconds_of(floor: int | None, attack: int | None, interval: float | None) -> Seconds:
    """Two counts of records as time. A count too large for that is cut, or if an attack, left."""
    if interval is None:
        return Seconds(None, None)
    return Seconds(
        None if floor is None else min(floor, LONGEST_TIMED) * interval,
        None if attack is None or attack > LONGEST_TIMED else attack * interval,
    )


def history_of(subject: Subject, target: Vector, last: Cost, rounds: int | None) -> History | None:
    """The floors from each window, and an attack from the weakest. `last` is the last window's."""
    traffic, size = subject.traffic, subject.sphere.count
    if traffic.times is None or subject.lacks_history:
        return None
    floors = subject.floors(target[None], rounds)
    if last.floor is not None:
        floors[-1] = min(floors[-1], min(last.floor, LONGEST_TIMED))
    start = _latest_least(floors)
    weakest, attack = _count(floors[start]), last.attack
    if start < len(floors) - 1:
        sphere = subject.started_on(traffic.normal[start : start + size])
        attack = cost_of(replace(subject.fitted, sphere=sphere), target, rounds).attack
    stretches = np.unique(np.linspace(0, len(floors) - 1, STRETCHES).astype(int))
    return History(
        median=_count(np.quantile(floors, 0.5, method="lower")),
        weakest=weakest,
        unreachable=bool(np.isinf(floors).all()),
        row=int(traffic.normal_rows[start + size - 1]),
        time=float(traffic.times[start + size - 1]),
        attack=attack,
        seconds=seconds_of(weakest, attack, traffic.interval),
        times=traffic.times[size - 1 :][stretches],
        floors=np.minimum.reduceat(floors, stretches),
    )


def _latest_least(floors: Vector) -> int:
    """The weakest window. One with no theorem counts as weaker than any that needs poison."""
    known = np.where(np.isnan(floors), 0.5, floors)
    return len(floors) - 1 - int(np.argmin(known[::-1]))


def _count(floor: float) -> int | None:
    return int(floor) if math.isfinite(floor) else None
