"""Costs in time, and from the weakest state in the file."""

import math
from dataclasses import replace

import numpy as np

from poisonbound.auditing.costs import cost_of
from poisonbound.core.arrays import Vector
from poisonbound.core.findings import Cost, History, Seconds
from poisonbound.families.sphere.audit.subject import AuditedSphere
from poisonbound.families.sphere.audit.weakest import UNPROVED, Weakest
from poisonbound.families.sphere.choices import Learns

STRETCHES = 400
LONGEST_TIMED = 10**290
UNPROVED_STATE = "no floor is proved for some of the states that the detector passes through"


def seconds_of(floor: int | None, attack: int | None, interval: float | None) -> Seconds:
    """Two counts of records as time. A count too large for that is cut, or if an attack, left."""
    if interval is None:
        return Seconds(None, None)
    return Seconds(
        None if floor is None else min(floor, LONGEST_TIMED) * interval,
        None if attack is None or attack > LONGEST_TIMED else attack * interval,
    )


def history_of(
    subject: AuditedSphere, target: Vector, last: Cost, rounds: int | None
) -> History | None:
    """The floors from each state, and an attack from the weakest. `last` is the last window's."""
    if not subject.has_history:
        return None
    traffic, weakest = subject.traffic, subject.weakest(target[None], rounds)
    cost = cost_from(subject, weakest, target, last if rounds is None else None)
    if last.floor is not None and cost.floor is not None and last.floor < cost.floor:
        cost = replace(cost, floor=last.floor)
    silent = None
    if subject.design.retraining.learns is Learns.ALL:
        quietest = subject.weakest(target[None], rounds, silent=True)
        silent = cost_from(subject, quietest, target, silent=True)
    ends = np.flatnonzero(~np.isnan(weakest.by_row))
    stretches = np.unique(np.linspace(0, len(ends) - 1, STRETCHES).astype(int))
    floors = np.minimum.reduceat(weakest.by_row[ends], stretches)
    return History(
        cost=cost,
        silent=silent,
        median=_count(np.quantile(weakest.by_row[ends], 0.5, method="lower")),
        row=int(traffic.normal_rows[weakest.end]),
        time=None if traffic.times is None else float(traffic.times[weakest.end]),
        running=not weakest.stretch.fresh,
        window=weakest.stretch.count,
        seconds=seconds_of(cost.floor, cost.attack, traffic.interval),
        times=(ends + 1.0 if traffic.times is None else traffic.times[ends])[stretches],
        floors=np.where(floors == UNPROVED, np.nan, floors),
    )


def cost_from(
    subject: AuditedSphere,
    weakest: Weakest,
    target: Vector,
    last: Cost | None = None,
    *,
    silent: bool = False,
) -> Cost:
    """The least floor, beside an attack from its state. `last` is the last window's, if known."""
    stretch = weakest.stretch
    is_last = (
        weakest.end == len(subject.traffic.normal) - 1 and stretch.count == subject.sphere.count
    )
    if last is None or not (stretch.fresh and is_last):
        sphere = weakest.detector().learning(Learns.ACCEPTED) if silent else weakest.detector()
        last = cost_of(replace(subject.fitted, sphere=sphere), target, None)
    if weakest.floor == UNPROVED:
        return replace(last, floor=None, unreachable=False, reason=last.reason or UNPROVED_STATE)
    floor = _count(weakest.floor)
    if floor is not None and last.floor is not None:
        floor = min(floor, last.floor)
    return replace(last, floor=floor, unreachable=math.isinf(weakest.floor))


def _count(floor: float) -> int | None:
    return int(floor) if math.isfinite(floor) and floor != UNPROVED else None
