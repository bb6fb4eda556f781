"""Fit rules and samples to promtool's clock.

promtool starts at time 0, evaluates every group at one interval, and takes samples on a grid. Where
that cannot be made exact, a note says what differs.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
from promql_parser import display_duration

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_PROMTOOL_SLOTS
from poisonbound.families.rules.graph import Graph, Labels, Op
from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.promql.parsing import parse, with_subquery_steps
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.promtool.cases import Case
from poisonbound.families.rules.timeline import Samples

_WEEK = 7 * 86_400_000


@dataclass(frozen=True, eq=False)
class Stage:
    """The rules as promtool runs them, all at one `interval`.

    Attributes
    ----------
    period
        Moving all times by a multiple of this leaves subquery steps and the calendar in place.
    lead_in
        The time in promtool of the first evaluation that counts.
    delay
        What was added to each ``query_offset``, so that the rules run at that time.
    """

    groups: tuple[Group, ...]
    interval: int
    period: int
    lead_in: int
    delay: int
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Placed:
    """A case on promtool's clock, which starts at `origin`. Samples lie at multiples of `grid`."""

    case: Case
    grid: int
    origin: int
    notes: tuple[str, ...]


def duration(milliseconds: int) -> str:
    return display_duration(timedelta(milliseconds=int(milliseconds)))


def staged(groups: Sequence[Group], cases: Sequence[Case], version: int) -> Stage:
    series = list(dict.fromkeys(labels for case in cases for labels in case.series))
    names = {name for case in cases for claim in case.expectations for name in claim.alerts}
    groups = _needed(groups, names, series, version)
    graph = resolve(groups, series, version).graph
    interval = math.gcd(*(group.interval for group in groups))
    steps = {n.clock.interval for n in graph.nodes if n.clock and n.clock.group is None}
    period = math.lcm(*steps, _WEEK if any(n.op is Op.TIME for n in graph.nodes) else 1)
    lead_in = _lead_in(cases[0].first, period, interval, version)
    delay, adapted, notes = -lead_in % interval, [], []
    for at, group in enumerate(groups):
        rules = [
            replace(r, expr=with_subquery_steps(r.expr, duration(group.default_step)))
            for r in group.rules
        ]
        if group.interval != interval and _can_pause(graph, group, at):
            rules = [_paused(rule, group, lead_in) for rule in rules]
        elif group.interval != interval:
            notes.append(
                f"promtool evaluates the group {group.name!r} every {duration(interval)}, "
                f"not every {duration(group.interval)}"
            )
        adapted.append(Group(group.name, tuple(rules), interval, group.query_offset + delay))
    return Stage(tuple(adapted), interval, period, lead_in, delay, tuple(notes))


def placed(case: Case, stage: Stage) -> Placed:
    origin, notes = case.first - stage.lead_in, []
    if origin % stage.period:
        notes.append("promtool starts at time 0, which moves subquery steps or the time of day")
    # promtool reads no sample after its last evaluation.
    end = max(claim.end for claim in case.expectations) - origin
    times = [samples.times - origin for samples in case.series.values()]
    if any(len(t) and t[0] < 0 for t in times):
        raise InputError("promtool cannot take samples from before its first evaluation")
    grid = math.gcd(stage.interval, *(int(np.gcd.reduce(t)) for t in times))
    if end // grid > MAX_PROMTOOL_SLOTS:
        # Each sample stays on its side of every whole second, and so in the same ranges.
        grid, times = 500, [t - t % 1000 + 500 * (t % 1000 > 0) for t in times]
        notes.append("sample times are rounded to half a second, as promtool needs a grid")
    if end // grid > MAX_PROMTOOL_SLOTS or any((np.diff(t) == 0).any() for t in times):
        raise InputError(
            "promtool needs samples on a regular grid, and these times are too uneven for a "
            "history this long; resample it or use a shorter one"
        )
    series = {
        labels: Samples(t[t <= end], samples.values[t <= end])
        for (labels, samples), t in zip(case.series.items(), times, strict=True)
    }
    shift = stage.delay - origin
    claims = [c._replace(begin=c.begin + shift, end=c.end + shift) for c in case.expectations]
    return Placed(Case(case.name, series, 0, claims), grid, origin, tuple(notes))


def _needed(
    groups: Sequence[Group], alerts: Collection[str], series: Sequence[Labels], version: int
) -> list[Group]:
    """The groups, with only these alerts and the recording rules on which they depend."""
    resolved = resolve(groups, series, version)
    waiting = [
        r for r in resolved.reads if r.is_alert and r.name in alerts and r not in resolved.skipped
    ]
    if missing := set(alerts) - {rule.name for rule in waiting}:
        raise InputError(f"cannot write a test of {min(missing)!r}: no such alert was audited")
    kept = set()
    while waiting:
        if (rule := waiting.pop()) not in kept:
            kept.add(rule)
            waiting += resolved.reads[rule]
    pruned = (replace(g, rules=tuple(rule for rule in g.rules if rule in kept)) for g in groups)
    return [group for group in pruned if group.rules]


def _lead_in(first: int, period: int, interval: int, version: int) -> int:
    """A time in promtool that lies in the period as `first` does, if there is one."""
    times = range(first % period, math.lcm(period, interval), period)
    if first % math.gcd(period, interval) == 0:
        return next(time for time in times if time % interval == 0)
    # Any other time takes a query_offset, which most releases of version 2 lack.
    return times[0] if version >= 3 else 0


def _can_pause(graph: Graph, group: Group, at: int) -> bool:
    """A pause resets ``for``, and makes series stale for instant selectors but not for ranges."""
    read = (graph.nodes[n.range.source].clock for n in graph.nodes if n.op is Op.LATEST and n.range)
    return not any(r.is_alert for r in group.rules) and all(not c or c.group != at for c in read)


def _paused(rule: Rule, group: Group, lead_in: int) -> Rule:
    """The recording rule, made to write nothing between the evaluations of its group."""
    phase = (lead_in - group.query_offset) % group.interval
    is_due = f"and on () round(vector(time()) * 1000) % {group.interval} == {phase}"
    paused = replace(rule, expr=f"(\n{rule.expr}\n) {is_due}")
    try:
        parse(paused)
    except InputError:  # Its value is a scalar.
        return replace(rule, expr=f"vector{paused.expr}")
    return paused
