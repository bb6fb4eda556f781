"""The limits that are worth trying for a goal. This only proposes them: the audit is the judge."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from poisonbound.families.rules.audit.series import Series
from poisonbound.families.rules.backtest import backtest
from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.hardening.goals import RISE, Goal, roundest
from poisonbound.families.rules.hardening.subjects import Subject
from poisonbound.families.rules.promql.labels import NAME
from poisonbound.families.rules.promql.resolving import resolve

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
_FACTORS = 1.02, 10.0
_MOST_STEPS = 4
"""With more, each factor is so small that ordinary change would fire the alert."""


class Growth(NamedTuple):
    """A limit gives way up to `factor` times the level in a `window` that ended a `lag` ago."""

    factor: float
    lag: int
    window: int


@dataclass(frozen=True)
class Remedy:
    """An alert on a level beyond `limit`: at once, or when it has lasted for `sustain`."""

    subject: Subject
    side: int
    sustain: int
    limit: float = 0.0
    growth: Growth | None = None

    @property
    def kind(self) -> str:
        """Its name in a table."""
        moving, noun = ("rising", "ceiling") if self.side == RISE else ("sinking", "floor")
        return f"{moving if self.growth else 'fixed'} {noun}"

    @property
    def expr(self) -> str:
        """The limit stands unless a baseline moves it, so a lack of data never loosens it."""
        beyond, within, scaled = (">", "<", "*") if self.side == RISE else ("<", ">", "/")
        subject, side = self.subject, self.side
        tested = (
            subject.sustained(side, self.sustain) if self.sustain else subject.each_sample(side)
        )
        fixed = f"{tested.text} {beyond} {number(self.limit)}"
        if not self.growth:
            return fixed
        baseline = self.baseline(self.growth.window, self.growth.lag)
        moved = f"{baseline} {scaled} {number(self.growth.factor)}"
        # However far a floor has sunk, zero is an outage.
        moved = moved if side == RISE else f"clamp_min({moved}, 0)"
        return f"{fixed} unless {tested.text} {within} {moved}"

    def baseline(self, window: int, lag: int = 0) -> str:
        """A quantile, so that a short incident does not move it.

        It learns only levels that were tested. With `sustain`, those lasted through an evaluation.
        """
        subject, length = self.subject, self.sustain + self.subject.gap
        learned = subject.sustained(self.side, length) if self.sustain else subject.level
        share = 0.95 if self.side == RISE else 0.05
        return f"quantile_over_time({share}, {learned.range(window, lag)})"


def number(value: float) -> str:
    """A number as PromQL writes it."""
    return repr(value).removesuffix(".0")


def remedies_for(goal: Goal, min_lead: int, hold: int) -> Iterator[Remedy]:
    """In order of preference: those that follow honest growth, and then the quicker to fire."""
    subject = goal.subject
    sustain = _rounded_up(max(hold // 3, subject.gap), MINUTE)
    fits = sustain + subject.rate_length + subject.evaluation <= hold
    plain = [Remedy(subject, goal.side, each) for each in (0, sustain)[: 1 + fits]]
    yield from filter(None, (_growing(goal, each, min_lead) for each in plain))
    yield from (replace(each, limit=_limit(goal)) for each in plain)


def _limit(goal: Goal, allowed: float = 1.0) -> float:
    """A round number just short of the nearest level, once it has grown by the factor `allowed`."""
    _, median, _, level = goal.nearest
    ends = ((level + (median - level) * share) / allowed**goal.side for share in (0.005, 0.05))
    return roundest(*ends)


def _growing(goal: Goal, plain: Remedy, min_lead: int) -> Remedy | None:
    """A silent intruder gains one factor in each lag, so the level must be `steps` factors away."""
    if goal.nearest.level <= 0 or not (timing := _timing(goal, plain, min_lead)):
        return None
    steps, lag, window = timing
    rooms = [_room(each.series, each.level, plain, window) for each in goal.guarded]
    most = min(min(rooms) ** (1 / steps), _FACTORS[1])
    if most < _FACTORS[0]:
        return None
    factor = roundest(1 + (most - 1) * 0.9, 1 + (most - 1) * 0.98)
    limit = _limit(goal, factor ** (steps - 1))
    return replace(plain, limit=limit, growth=Growth(factor, lag, window))


def _timing(goal: Goal, plain: Remedy, min_lead: int) -> tuple[int, int, int] | None:
    """The fewest lags that make up the lead and leave the history room for a window."""
    span = min(each.end - int(each.samples.times[0]) for each in goal.watched)
    delay = plain.sustain + goal.subject.rate_length + 2 * goal.subject.gap
    options = []
    for steps in range(1, _MOST_STEPS + 1):
        lag = -(-min_lead // steps) + delay
        lag = _rounded_up(lag, HOUR if lag > 6 * HOUR else MINUTE)
        room = min(span * 4 // 5 - lag, DAY)
        # Six days always hold a working day, and one day holds a daily peak.
        window = 6 * DAY if 2 * (lag + 6 * DAY) <= span else room - room % MINUTE
        if window >= max(min(lag, DAY) / 2, 10 * goal.subject.samples.interval):
            options.append((steps, lag, window))
    whole_days = [each for each in options if each[2] >= DAY]
    return next(iter(whole_days or options), None)


def _room(series: Series, level: float, plain: Remedy, window: int) -> float:
    """The factor between a level and the closest that the baseline has come to it."""
    subject, first = plain.subject, int(series.samples.times[0])
    stand_in = replace(subject, samples=replace(subject.samples, text="x"))
    rule = Rule("baseline", replace(plain, subject=stand_in).baseline(window), is_alert=True)
    groups = [Group("", (rule,), subject.evaluation)]
    graph = resolve(groups, [((NAME, "x"),)], series.graph.version).graph
    found = backtest(graph, {0: series.samples}, first, series.end).node(graph.alerts[0].node)
    values = found.values[(found.ticks >= first + window) & ~np.isnan(found.values)]
    if plain.side == RISE:
        peak = float(values.max(initial=0))
        return level / peak if peak else math.inf
    return max(float(values.min(initial=math.inf)), 0) / level


def _rounded_up(length: int, unit: int) -> int:
    return length + -length % unit
